"""The peak host memory of each of four ranks beside that of one, with 40 million entries. Runs without a GPU too."""

import sys
import tempfile

from common import MPIRUN, Result, Settings, output_of, table

# Runs its arguments, and prints their peak resident memory in KiB.
METER = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, close_fds=False);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def run(settings: Settings) -> tuple[Result, str]:
    peaks: dict[str, list[int]] = {}
    with tempfile.TemporaryDirectory() as folder:
        data = f"{folder}/ratings.csv"
        output_of(settings.program, "generate", "--shape", "netflix", "--entries", 40_000_000, "--output", data)
        for device in ["cpu", "cuda"] if settings.gpus() else ["cpu"]:
            job = [sys.executable, "-c", METER, settings.program, "train", data, "--output", f"{folder}/model"]
            job += ["--iterations", "1", "--device", device, "--share-gpu", "--overwrite", "--quiet"]
            peaks[device] = [1024 * max(map(int, output_of(*MPIRUN, ranks, *job).split())) for ranks in (1, 4)]
    rows: list[list[object]] = [
        [device, f"{one / 1e6:.0f}", f"{four / 1e6:.0f}", f"**{four / one:.0%}**", "40%"]
        for device, (one, four) in peaks.items()
    ]
    return {"peak_bytes": peaks}, table(["Device", "One rank, MB", "Largest of four, MB", "Share", "Target"], rows)
