"""One job under lower and lower --memory-limit, and the traffic of sharded tables. Needs 100 GB on the host."""

import subprocess
import sys
import tempfile
from pathlib import Path

from common import Result, Settings, table
from jobs import data_of, time_job

LIMITS = [None, "16G", "4G"]
FETCHES = ["longtail:explicit:100:64"]


def watched_job(settings: Settings, data: Path, limit: str | None) -> Result:
    """With the most that the driver saw in use on the whole card, every 100 ms."""
    watch = ["nvidia-smi", "--id=0", "--query-gpu=memory.used", "--format=csv,noheader,nounits", "--loop-ms=100"]
    with tempfile.TemporaryFile("w+") as log, subprocess.Popen(watch, stdout=log) as watcher:
        try:
            job = time_job(settings, data, *(["--memory-limit", limit] if limit else []))
        finally:
            watcher.terminate()
        print(f"limit {limit}: {job['seconds_per_iteration']:.2f} s an iteration, {job['phases']}", file=sys.stderr)
        watcher.wait()
        log.seek(0)
        return {**job, "limit": limit, "peak_card_bytes": max(map(int, log.read().split())) << 20}


def run(settings: Settings) -> tuple[Result, str]:
    with tempfile.TemporaryDirectory() as temporary:
        data = data_of(settings, settings.job_shapes[-1], settings.job_data or Path(temporary))
        jobs = [watched_job(settings, data, limit) for limit in LIMITS]
    fetches = settings.measure([f"fetches:{request}" for request in FETCHES])
    rows: list[list[object]] = [
        [
            job["limit"] or "none",
            job["placement"],
            f"**{job['seconds_per_iteration']:.2f}**",
            f"{job['seconds_per_iteration'] / jobs[0]['seconds_per_iteration']:.1f}x",
            f"{job['wall_seconds']:.0f}",
            f"{job['peak_card_bytes'] / 2**30:.2f}",
            f"{job['peak_host_bytes'] / 1e9:.0f}",
            "yes" if job["digest"] == jobs[0]["digest"] else "NO",
        ]
        for job in jobs
    ]
    header = ["Limit", "Placement", "Iteration, s", "Ratio", "Whole job, s", "Card, GiB", "Host, GB", "Same bytes"]
    traffic: list[list[object]] = [[row["request"], f"{row['received_bytes'] / 1e6:.0f}"] for row in fetches]
    return {"jobs": jobs, "fetches": fetches}, table(header, rows) + "\n" + table(["Job", "MB received"], traffic)
