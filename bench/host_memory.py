"""The peak host memory of each of four ranks beside that of one, with 40 million entries. Runs without a GPU too."""

import sys
import tempfile

from common import MPIRUN, Result, Settings, output_of, table

# Runs its arguments, and prints their peak resident memory in KiB.
METER = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, close_fds=False);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def peak_bytes(settings: Settings, data: str, device: str, ranks: int) -> int:
    job = [sys.executable, "-c", METER, settings.program, "train", data, "--output", f"{data}.model", "--overwrite"]
    flags = ["--iterations", 1, "--device", device, "--share-gpu", "--quiet"]
    return 1024 * max(map(int, output_of(*MPIRUN, ranks, *job, *flags).split()))


def run(settings: Settings) -> tuple[Result, str]:
    peaks = {}
    with tempfile.TemporaryDirectory() as folder:
        large, small = f"{folder}/large.csv", f"{folder}/small.csv"
        output_of(settings.program, "generate", "--shape", "netflix", "--entries", 40_000_000, "--output", large)
        output_of(settings.program, "generate", "--output", small)
        for device in ["cpu", "cuda"] if settings.gpus() else ["cpu"]:
            peaks[device] = [peak_bytes(settings, data, device, ranks) for data in (large, small) for ranks in (1, 4)]
    rows: list[list[object]] = [
        [
            device,
            f"{one / 1e6:.0f} ({idle_one / 1e6:.0f})",
            f"{four / 1e6:.0f} ({idle_four / 1e6:.0f})",
            f"**{four / one:.0%}**",
            f"{(four - idle_four) / (one - idle_one):.0%}",
        ]
        for device, (one, four, idle_one, idle_four) in peaks.items()
    ]
    header = ["Device", "One rank, MB (tiny job)", "Largest of four", "Share", "Above the tiny job"]
    return {"peak_bytes": peaks}, table(header, rows)
