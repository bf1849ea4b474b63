"""Each rank's shard timed alone on one GPU, projections from that, and real runs where there are several GPUs."""

import json
import statistics
import tempfile
from typing import NamedTuple

from common import MPIRUN, Result, Settings, output_of, table

JOBS = {
    "netflix:explicit:100": (2, 4, 8, 16, 32, 64),
    "netflix:biases:64": (8,),
    "netflix:implicit:128": (8,),
    "longtail:explicit:100": (2, 4, 8, 16, 32, 64),
    "longtail:implicit:128": (8,),
}


class Link(NamedTuple):
    """An all-gather is taken to cost a latency for each other rank, and the bytes received over the bandwidth."""

    gigabytes_per_second: float
    microseconds_per_rank: float


# Assumed, not measured: 80% of Hopper's 450 GB/s, and 90% of a 400 Gb/s port for each GPU.
LINKS = {"NVLink": Link(360, 1), "InfiniBand": Link(45, 3)}


def waiting_ms(timeline: list[tuple[float, int]], link: Link, ranks: int, overlap: bool) -> float:
    """The timeline has when each all-gather could start with its bytes, and each wait for them with 0 bytes."""
    waited = link_free = 0.0
    for ms, size in timeline:
        if size == 0:
            waited = max(waited, link_free - ms)
            continue
        cost = link.microseconds_per_rank * (ranks - 1) / 1e3 + size / link.gigabytes_per_second / 1e6
        if overlap:
            link_free = max(link_free, ms + waited) + cost
        else:
            waited += cost
    return waited


def cells(whole_ms: float, shards: list[Result]) -> list[object]:
    slowest = max(shards, key=lambda shard: shard["ms"])
    own, timeline = slowest["ms"], slowest["timeline"]
    row: list[object] = [
        len(shards),
        f"{own:.2f}",
        f"{own / statistics.mean(shard['ms'] for shard in shards):.2f}",
        f"{whole_ms / own:.1f}",
        f"{sum(size for _, size in timeline) / 1e6:.0f}",
    ]
    for link in LINKS.values():
        overlapped, plain = (own + waiting_ms(timeline, link, len(shards), overlap) for overlap in (True, False))
        row.append(f"{overlapped:.2f} ({plain:.2f})")
    return row


def real_runs(settings: Settings) -> dict[int, float]:
    """Milliseconds an iteration of netflix:explicit:100 under mpirun."""
    most = 2 if settings.share_gpu else len(settings.gpus())
    if most < 2:
        return {}
    flags = ["--factors", 100, "--no-bias", "--regularization", 0.048, "--cg-tolerance", 0, "--json", "--quiet"]
    flags += ["--device", "cuda", "--overwrite", *["--share-gpu"] * settings.share_gpu]
    times = {}
    with tempfile.TemporaryDirectory() as folder:
        output_of(settings.program, "generate", "--shape", "netflix", "--output", f"{folder}/netflix.csv")
        for ranks in sorted({most, *(2**power for power in range(most.bit_length()))}):
            job = [settings.program, "train", f"{folder}/netflix.csv", "--output", f"{folder}/model", *flags]
            times[ranks] = json.loads(output_of(*MPIRUN, ranks, *job))["seconds_per_iteration"] * 1e3
    return times


def run(settings: Settings) -> tuple[Result, str]:
    requests = [f"shards:{job}:{ranks}" if ranks else f"als:{job}" for job in JOBS for ranks in (0, *JOBS[job])]
    results = {result["request"]: result for result in settings.measure(requests)}
    header = ["Job", "Ranks", "Slowest, ms", "/ mean", "Whole / slowest", "MB received"]
    header += [f"{name}, projected ms" for name in LINKS]
    rows = [
        [job.replace(":", " "), *cells(results[f"als:{job}"]["ms"], results[f"shards:{job}:{ranks}"]["shards"])]
        for job in JOBS
        for ranks in JOBS[job]
    ]
    text = table(header, rows)
    if real := real_runs(settings):
        text += "\n" + table(["Ranks", "Measured ms"], [[ranks, f"{ms:.2f}"] for ranks, ms in real.items()])
    return {"shards": results, "real": real}, text
