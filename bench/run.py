#!/usr/bin/env python3
"""Runs the tables of docs/performance.md, and writes results.json and results.md.

gpu   every ALS row, the top-10 row and the whole job. Needs a GPU with 30 GB and takes about three minutes
cpu   the CPU back end beside `implicit` (pip install implicit), on a user,item CSV such as Gowalla's
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

Result = dict[str, Any]


class Row(NamedTuple):
    shape: str
    feedback: str
    factors: int
    bar_ms: float | None = None
    # cumf_als for explicit feedback and implicit 0.7.3 for implicit, as measured on an H200.
    peer_ms: float | None = None


ROWS = [
    Row("netflix", "explicit", 100, 15, 137),
    Row("netflix", "biases", 64, 12),
    Row("netflix", "biases", 128, 22),
    Row("netflix", "implicit", 64, 12, 464),
    Row("netflix", "implicit", 128, 20, 594),
    Row("netflix", "implicit", 256, 90, 956),
    Row("netflix/10", "biases", 128),
    Row("ml20m", "explicit", 100, 4, 31.4),
    Row("ml20m", "implicit", 128, 6, 136),
    Row("longtail", "explicit", 100, 45, 448),
    Row("longtail", "implicit", 128, 55, 773),
]


def output_of(*command: object) -> str:
    return subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE, text=True).stdout


def table(header: list[str], rows: list[list[object]]) -> str:
    lines: list[list[Any]] = [header, ["---"] * len(header), *rows]
    return "".join("| " + " | ".join(map(str, line)) + " |\n" for line in lines)


def als_cells(row: Row, result: Result) -> list[object]:
    return [
        *row[:3],
        f"**{result['ms']:.1f}**",
        row.bar_ms or "",
        f"{row.peer_ms:g} ({row.peer_ms / result['ms']:.1f}x)" if row.peer_ms else "",
        f"{result['unfused_ms']:.0f} ({result['unfused_ms'] / result['ms']:.1f}x)",
        f"{result['floor_ms']:.1f} ({result['ms'] / result['floor_ms']:.1f}x)",
        f"{result['peak_bytes'] / 1e9:.2f}",
        f"{result['loss']:.5g}",
        f"{result['loss'] / result['unfused_loss'] - 1:+.3%}",
    ]


def whole_job(program: Path) -> Result:
    """The median of three runs, by the wall clock, with the file in the page cache."""
    with tempfile.TemporaryDirectory() as folder:
        output_of(program, "generate", "--shape", "netflix", "--output", f"{folder}/netflix.csv")
        os.sync()
        runs = []
        for run in range(3):
            start = time.perf_counter()
            flags = ["--output", f"{folder}/{run}", "--factors", 100, "--device", "cuda", "--json", "--quiet"]
            phases = json.loads(output_of(program, "train", f"{folder}/netflix.csv", *flags))["phases"]
            runs.append({"seconds": time.perf_counter() - start, "phases": phases})
    return sorted(runs, key=lambda run: run["seconds"])[1]


def on_gpu(binaries: Path) -> tuple[Result, str]:
    requests = ["top:netflix:explicit:128"] + [f"check:{row.shape}:{row.feedback}:{row.factors}" for row in ROWS]
    top, *als = map(json.loads, output_of(binaries / "halfstep_bench", *requests).splitlines())
    job = whole_job(binaries / "halfstep")
    card = json.loads(output_of(binaries / "halfstep", "info", "--json"))["gpus"][0]["name"]
    header = ["Shape", "Feedback", "Factors", "ms", "Target", "Peer", "Unfused", "Floor", "GB", "Loss", "vs. plain CG"]
    phases = ", ".join(f"{name} {seconds:.2f}" for name, seconds in job["phases"].items())
    other: list[list[object]] = [
        [f"netflix, CSV to a saved model ({phases})", f"**{job['seconds']:.2f} s**", "5 s"],
        ["netflix, top 10 of every user at 128 factors", f"**{top['ms']:.0f} ms**", "100 ms"],
    ]
    text = f"{card}, {os.cpu_count()} cores\n\n"
    text += table(header, [als_cells(row, result) for row, result in zip(ROWS, als, strict=True)])
    text += "\n" + table(["Work", "Time", "Target"], other)
    return {"gpu": card, "als": als, "top": top, "job": job}, text


def seconds_of_implicit(data: Path, threads: int) -> float:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as `implicit` asks, and before NumPy loads
    import implicit
    import numpy as np
    import scipy.sparse

    users, items = np.loadtxt(data, np.int32, delimiter=",", skiprows=1, usecols=(0, 1)).T
    matrix = scipy.sparse.csr_matrix((np.ones(len(users), np.float32), (users, items)))
    seconds: list[float] = []
    model = implicit.als.AlternatingLeastSquares(64, alpha=27, iterations=10, use_gpu=False, num_threads=threads)
    model.fit(matrix, show_progress=False, callback=lambda _iteration, elapsed, _loss: seconds.append(elapsed))
    return statistics.median(seconds)


def on_cpu(binaries: Path, data: Path) -> tuple[Result, str]:
    threads = len(os.sched_getaffinity(0))
    seconds = {"implicit (3 CG steps)": seconds_of_implicit(data, threads)}
    for steps in (3, 6):
        with tempfile.TemporaryDirectory() as folder:
            flags = ["--output", folder, "--device", "cpu", "--threads", threads, "--cg-steps", steps, "--json"]
            result = json.loads(output_of(binaries / "halfstep", "train", data, *flags, "--quiet"))
            seconds[f"halfstep ({steps} CG steps)"] = result["seconds_per_iteration"]
    peer = next(iter(seconds.values()))
    rows: list[list[object]] = [[name, f"{own * 1e3:.0f}", f"{own / peer:.2f}x"] for name, own in seconds.items()]
    return {"threads": threads, "seconds": seconds}, table([f"64 factors, {threads} threads", "ms", "Ratio"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=["gpu", "cpu"])
    parser.add_argument("--cpu-data", type=Path, help="the CSV of the CPU table; without it that table is left out")
    parser.add_argument("--bin", type=Path, default=Path(__file__).parent.parent / "build/bin")
    parser.add_argument("--output", type=Path, default=Path("build/bench-results"))
    options = parser.parse_args()
    if options.only == "cpu" and not options.cpu_data:
        parser.error("--only cpu needs --cpu-data")

    parts = {}
    if options.only != "cpu":
        parts["gpu"] = on_gpu(options.bin)
    if options.only != "gpu" and options.cpu_data:
        parts["cpu"] = on_cpu(options.bin, options.cpu_data)
    text = "\n".join(text for _, text in parts.values())
    options.output.mkdir(parents=True, exist_ok=True)
    (options.output / "results.json").write_text(json.dumps({name: part[0] for name, part in parts.items()}, indent=2))
    (options.output / "results.md").write_text(text)
    print(text)


if __name__ == "__main__":
    main()
