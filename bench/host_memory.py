"""The peak host memory of the largest of four ranks beside that of one. Runs without a GPU too."""

import json
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from common import MPIRUN, Result, Settings, output_of, table
from jobs import data_of

# Runs its arguments, and prints their peak resident memory in KiB, in one write so that ranks share no line.
METER = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, close_fds=False);"
    "sys.stdout.write(f'{resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss}\\n')"
)


class Job(NamedTuple):
    data: Path
    factors: int
    placement: str = "auto"


def measure(settings: Settings, what: Job, device: str, ranks: int) -> Result:
    data, factors, placement = what
    with tempfile.TemporaryDirectory(dir=data.parent) as folder:
        job = [sys.executable, "-c", METER, settings.program, "train", data, "--output", f"{folder}/model", "--json"]
        flags = ["--factors", factors, "--iterations", 1, "--device", device, "--share-gpu", "--quiet"]
        lines = output_of(*MPIRUN, ranks, *job, *flags, "--placement", placement).splitlines()
    report = json.loads("".join(line for line in lines if not line.isdigit()))
    return {"bytes": 1024 * max(int(line) for line in lines if line.isdigit()), "merge": report["phases"]["merge"]}


def write_users(path: Path, users: int, digits: int) -> None:
    """Users of one entry each, whose ids come in no order."""
    with path.open("w") as file:
        file.write("user,item\n")
        file.writelines(f"u{user * 0x9E3779B97F4A7C15 % 2**64:0{digits}x},{user % 1000}\n" for user in range(users))


def compare(settings: Settings, job: Job, tiny: Path, device: str) -> Result:
    jobs = {"job": job, "tiny": job._replace(data=tiny)}
    return {name: [measure(settings, what, device, ranks) for ranks in (1, 4)] for name, what in jobs.items()}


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
        entries, ids, users, tiny = (folder / f"{name}.csv" for name in ("entries", "ids", "users", "tiny"))
        output_of(settings.program, "generate", "--shape", "netflix", "--entries", 40_000_000, "--output", entries)
        output_of(settings.program, "generate", "--output", tiny)
        write_users(ids, 4_000_000, 95)
        write_users(users, 1_000_000, 16)
        # Few factors keep the resident tables, which are whole on every rank, smaller than the ids.
        inputs = {
            "40M entries": Job(entries, 64),
            "4M long ids": Job(ids, 4),
            "1M users of 128 factors, sharded": Job(users, 128, "sharded"),
        }
        devices = ["cpu", "cuda"] if settings.gpus() else ["cpu"]
        if "uuid" in settings.job_shapes and "cuda" in devices:
            inputs["uuid"] = Job(data_of(settings, "uuid", settings.job_data or folder), 64)
        results = {
            f"{name}, {device}": compare(settings, job, tiny, device)
            for name, job in inputs.items()
            for device in devices
            if (name, device) != ("uuid", "cpu")
        }
    header = ["Input", "One rank, MB (tiny job)", "Largest of four", "Share", "Above the tiny job", "Merging, s"]
    return results, table(header, [[name, *cells_of(figures)] for name, figures in results.items()])
