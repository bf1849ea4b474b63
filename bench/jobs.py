"""Whole `train` jobs, from Parquet parts to a saved model: each phase, peak host memory, and one list after."""

import json
import os
import statistics
import subprocess
import tempfile
import time
import timeit
from pathlib import Path

from common import Result, Settings, output_of, table


def data_of(settings: Settings, shape: str, folder: Path) -> Path:
    """Parts that are there already are kept, so that a build which cannot generate them is timed on the same files."""
    data = folder / shape
    if not data.exists():
        folder.mkdir(parents=True, exist_ok=True)
        output_of(settings.program, "generate", "--shape", shape, "--output", data)
    return data


def seconds_for_one_list(settings: Settings, model: Path) -> float:
    """The whole command, at its median of three, with the files in the page cache as saving left them."""
    with (model / "user_ids.txt").open() as ids:
        ids.seek((model / "user_ids.txt").stat().st_size // 3)
        ids.readline()
        command = settings.program, "recommend", model, "--user", ids.readline().strip(), "--quiet"
    return statistics.median(timeit.repeat(lambda: output_of(*command), number=1, repeat=3))


def time_job(settings: Settings, data: Path, *flags: str) -> Result:
    """With `digest`, the checksums of the model's arrays and ids."""
    with tempfile.TemporaryDirectory(dir=data.parent) as folder:
        command = [str(settings.program), "train", str(data), "--output", f"{folder}/model", "--json", "--quiet"]
        command += flags
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as job:
            assert job.stdout is not None
            report = job.stdout.read()
            # Unlike getrusage, this gives the peak of one child, and not of all so far.
            _, status, usage = os.wait4(job.pid, 0)
            job.returncode = os.waitstatus_to_exitcode(status)
        seconds = time.perf_counter() - start
        if job.returncode != 0:
            raise subprocess.CalledProcessError(job.returncode, command)
        files = json.loads(Path(folder, "model/model.json").read_text())["files"]
        one_list = seconds_for_one_list(settings, Path(folder, "model"))
    digest = [file["crc32"] for name, file in files.items() if name != "history.jsonl"]
    return {
        **json.loads(report),
        "wall_seconds": seconds,
        "peak_host_bytes": 1024 * usage.ru_maxrss,
        "digest": digest,
        "one_list_seconds": one_list,
    }


def run(settings: Settings) -> tuple[Result, str]:
    with tempfile.TemporaryDirectory() as temporary:
        folder = settings.job_data or Path(temporary)
        jobs = {shape: time_job(settings, data_of(settings, shape, folder)) for shape in settings.job_shapes}
    phases = list(dict.fromkeys(phase for job in jobs.values() for phase in job["phases"]))
    rows: list[list[object]] = [
        [
            shape,
            f"{job['users'] / 1e6:.1f}M x {job['items'] / 1e6:.1f}M, {job['entries'] / 1e6:,.0f}M",
            f"**{job['wall_seconds']:.1f}**",
            *(f"{job['phases'].get(phase, 0):.1f}" for phase in phases),
            f"{job['peak_host_bytes'] / 1e9:.1f}",
            f"{job['one_list_seconds']:.2f}",
        ]
        for shape, job in jobs.items()
    ]
    header = ["Shape", "Users x items, entries", "Seconds", *map(str.capitalize, phases), "Host, GB", "One list"]
    return {"jobs": jobs}, table(header, rows)
