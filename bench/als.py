"""Every ALS row, the top 10 of every user, and a whole job. Needs a GPU with 30 GB."""

import json
import os
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from common import Result, Settings, output_of, table


class Row(NamedTuple):
    shape: str
    feedback: str
    factors: int
    # cumf_als for explicit feedback and implicit 0.7.3 for implicit, as measured on an H200.
    peer_ms: float | None = None


ROWS = [
    Row("netflix", "explicit", 100, 137),
    Row("netflix", "biases", 64),
    Row("netflix", "biases", 128),
    Row("netflix", "biases", 256),
    Row("netflix", "implicit", 64, 464),
    Row("netflix", "implicit", 128, 594),
    Row("netflix", "implicit", 256, 956),
    Row("netflix", "implicit", 512),
    Row("netflix", "implicit", 1024),
    Row("netflix/10", "biases", 128),
    Row("ml20m", "explicit", 100, 31.4),
    Row("ml20m", "implicit", 128, 136),
    Row("longtail", "explicit", 100, 448),
    Row("longtail", "implicit", 128, 773),
]


def als_cells(row: Row, result: Result) -> list[object]:
    return [
        *row[:3],
        f"**{result['ms']:.1f}**",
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


def many_factors(program: Path, data: Path) -> Result:
    """With default options, on data that has few rows beside its factors."""
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--output", f"{folder}/model", "--factors", 512, "--device", "cuda", "--json", "--quiet"]
        result: Result = json.loads(output_of(program, "train", data, *flags))
    return result


def run(settings: Settings) -> tuple[Result, str]:
    requests = ["top:netflix:explicit:128"] + [f"check:{row.shape}:{row.feedback}:{row.factors}" for row in ROWS]
    top, *als = settings.measure(requests)
    job = whole_job(settings.program)
    header = ["Shape", "Feedback", "Factors", "ms", "Peer", "Unfused", "Floor", "GB", "Loss", "vs. plain CG"]
    phases = ", ".join(f"{name} {seconds:.2f}" for name, seconds in job["phases"].items())
    other: list[list[object]] = [
        [f"netflix, CSV to a saved model ({phases})", f"**{job['seconds']:.2f} s**"],
        ["netflix, top 10 of every user at 128 factors", f"**{top['ms']:.0f} ms**"],
    ]
    wide = many_factors(settings.program, settings.cpu_data) if settings.cpu_data else None
    if wide:
        other.append(["--cpu-data, an iteration at 512 factors", f"**{wide['seconds_per_iteration'] * 1e3:.1f} ms**"])
    text = table(header, [als_cells(row, result) for row, result in zip(ROWS, als, strict=True)])
    text += "\n" + table(["Work", "Time"], other)
    return {"als": als, "top": top, "job": job, "wide": wide}, text
