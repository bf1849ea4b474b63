"""Reading the uuid shape with times and events, plainly and with each step of preparation."""

import tempfile
from pathlib import Path
from statistics import median

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from common import Result, Settings, table
from jobs import data_of, time_job

DAYS = 92
FIRST_SECOND = 1_788_220_800  # 2026-09-01
REPEATS = 3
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


def run(settings: Settings) -> tuple[Result, str]:
    least = ["--factors", "1", "--iterations", "0"]
    runs: dict[str, list[Result]] = {name: [] for name in STEPS}
    with tempfile.TemporaryDirectory() as temporary:
        log = log_of(settings, settings.job_data or Path(temporary))
        for _ in range(REPEATS):
            for name, flags in STEPS.items():
                runs[name].append(time_job(settings, log, *least, *flags))
    seconds = {name: median(job["phases"]["read"] for job in jobs) for name, jobs in runs.items()}
    rows: list[list[object]] = [
        [name, f"{runs[name][0]['entries'] / 1e6:.1f}M", f"{taken:.1f}", f"{taken / seconds['none']:.2f}"]
        for name, taken in seconds.items()
    ]
    return {"runs": runs}, table(["Steps", "Entries", "Seconds to read and prepare", "Of plain reading"], rows)
