"""The peak host memory of the largest of four ranks beside that of one. Runs without a GPU too."""

import json
import sys
import tempfile
from pathlib import Path

from common import MPIRUN, Result, Settings, output_of, table
from jobs import data_of

# Runs its arguments, and prints their peak resident memory in KiB, in one write so that ranks share no line.
METER = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, close_fds=False);"
    "sys.stdout.write(f'{resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss}\\n')"
)


def measure(settings: Settings, data: Path, factors: int, device: str, ranks: int) -> Result:
    with tempfile.TemporaryDirectory(dir=data.parent) as folder:
        job = [sys.executable, "-c", METER, settings.program, "train", data, "--output", f"{folder}/model", "--json"]
        flags = ["--factors", factors, "--iterations", 1, "--device", device, "--share-gpu", "--quiet"]
        lines = output_of(*MPIRUN, ranks, *job, *flags).splitlines()
    report = json.loads("".join(line for line in lines if not line.isdigit()))
    return {"bytes": 1024 * max(int(line) for line in lines if line.isdigit()), "merge": report["phases"]["merge"]}


def write_long_ids(path: Path) -> None:
    """Four million users of one entry each, whose ids have 96 digits and come in no order."""
    with path.open("w") as file:
        file.write("user,item\n")
        file.writelines(f"u{user * 0x9E3779B97F4A7C15 % 2**64:095x},{user % 1000}\n" for user in range(4_000_000))


def compare(settings: Settings, data: Path, tiny: Path, factors: int, device: str) -> Result:
    files = {"job": data, "tiny": tiny}
    return {name: [measure(settings, file, factors, device, ranks) for ranks in (1, 4)] for name, file in files.items()}


def cells_of(figures: Result) -> list[object]:
    one, four, idle_one, idle_four = (job["bytes"] for job in figures["job"] + figures["tiny"])
    return [
        f"{one / 1e6:.0f} ({idle_one / 1e6:.0f})",
        f"{four / 1e6:.0f} ({idle_four / 1e6:.0f})",
        f"**{four / one:.0%}**",
        f"{(four - idle_four) / (one - idle_one):.0%}",
        ", ".join(f"{job['merge']:.1f}" for job in figures["job"]),
    ]


def run(settings: Settings) -> tuple[Result, str]:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        entries, ids, tiny = (folder / f"{name}.csv" for name in ("entries", "ids", "tiny"))
        output_of(settings.program, "generate", "--shape", "netflix", "--entries", 40_000_000, "--output", entries)
        output_of(settings.program, "generate", "--output", tiny)
        write_long_ids(ids)
        # Few factors keep the resident tables, which are whole on every rank, smaller than the ids.
        inputs = {"40M entries": (entries, 64), "4M long ids": (ids, 4)}
        devices = ["cpu", "cuda"] if settings.gpus() else ["cpu"]
        if "uuid" in settings.job_shapes and "cuda" in devices:
            inputs["uuid"] = (data_of(settings, "uuid", settings.job_data or folder), 64)
        results = {
            f"{name}, {device}": compare(settings, data, tiny, factors, device)
            for name, (data, factors) in inputs.items()
            for device in devices
            if (name, device) != ("uuid", "cpu")
        }
    header = ["Input", "One rank, MB (tiny job)", "Largest of four", "Share", "Above the tiny job", "Merging, s"]
    return results, table(header, [[name, *cells_of(figures)] for name, figures in results.items()])
