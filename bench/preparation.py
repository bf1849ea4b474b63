"""Reading the uuid shape with times and events, plainly and with each step of preparation."""

import json
import subprocess
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from common import Result, Settings, table
from jobs import data_of

DAYS = 92
FIRST_SECOND = 1_788_220_800  # 2026-09-01
REPEATS = 5
WINDOW = ["--since", "2026-09-02"]
WEIGHTS = ["--event-weights", "view=1,cart=3,purchase=10"]
DECAY = ["--half-life", "30d"]
COUNTS = ["--max-user-entries", "500", "--min-user-entries", "3", "--min-item-entries", "3"]
STEPS = {
    "none": [],
    "window and weights": WINDOW + WEIGHTS,
    "those and decay": WINDOW + WEIGHTS + DECAY,
    "those and counts": WINDOW + WEIGHTS + DECAY + COUNTS,
}


def log_of(settings: Settings, folder: Path) -> Path:
    """The shape's parts with two more columns: a rising time, and a kind of event."""
    log = folder / "uuid-log"
    if log.exists():
        return log
    parts = sorted(data_of(settings, "uuid", folder).iterdir())
    log.mkdir()
    random = np.random.default_rng(0)
    for number, part in enumerate(parts):
        rows = pq.read_table(part)
        seconds = FIRST_SECOND + np.linspace(number, number + 1, len(rows)) / len(parts) * DAYS * 86400
        kinds = pa.array(["view", "cart", "purchase"]).take(random.choice(3, len(rows), p=[0.86, 0.09, 0.05]))
        rows = rows.append_column("timestamp", pa.array((seconds * 1000).astype("datetime64[ms]")))
        pq.write_table(rows.append_column("event_type", kinds), log / part.name)
    return log


def seconds_to_read(settings: Settings, log: Path, flags: list[str]) -> float:
    """Of a job that is ended as soon as it has read and prepared its data."""
    with tempfile.TemporaryDirectory() as folder:
        command = [str(settings.program), "train", str(log), "--output", f"{folder}/model", *flags]
        with subprocess.Popen([*command, "--quiet", "--log", "/dev/stdout"], stdout=subprocess.PIPE) as job:
            for event in map(json.loads, job.stdout or ()):
                if event.get("phase") == "read":
                    job.kill()
                    return float(event["seconds"])
    raise subprocess.CalledProcessError(job.returncode, command)


def run(settings: Settings) -> tuple[Result, str]:
    runs: dict[str, list[float]] = {name: [] for name in STEPS}
    with tempfile.TemporaryDirectory() as temporary:
        log = log_of(settings, settings.job_data or Path(temporary))
        for _ in range(REPEATS):
            for name, flags in STEPS.items():
                runs[name].append(seconds_to_read(settings, log, flags))
    rows: list[list[object]] = [
        [name, *(f"{of(taken):.1f} ({of(taken) / of(runs['none']):.2f}x)" for of in (min, median))]
        for name, taken in runs.items()
    ]
    return {"runs": runs}, table(["Steps", "Fastest, s", "Median, s"], rows)
