"""The CPU's memory plan against the peak resident memory that the kernel reports."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import ENVIRONMENT, command, refusal

# A child's peak starts from its parent's, so the job is started by a small process and not by pytest.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
"""


def peak_of(arguments, ranks):
    """Of the largest rank."""
    measured = [sys.executable, "-c", MEASURE, *command(*arguments, ranks=ranks)]
    return int(subprocess.run(measured, env=ENVIRONMENT, check=True, stdout=subprocess.PIPE).stdout)


@pytest.mark.parametrize(("ranks", "placement"), [(1, "resident"), (3, "resident"), (3, "sharded")])
@pytest.mark.parametrize(
    ("users", "entries", "feedback"), [(20_000, 12_000_000, "explicit"), (600_000, 1_500_000, "implicit")]
)
def test_a_job_stays_within_its_plan_and_comes_near_it(users, entries, feedback, ranks, placement):
    draw = np.random.default_rng(0)
    for name, rows in (("tiny", 100), ("large", entries)):
        columns = {"user": np.arange(rows) % users, "item": draw.integers(0, 10_000, rows), "rating": np.ones(rows)}
        pq.write_table(pa.table(columns), Path(f"{name}.parquet"), row_group_size=100_000)

    def job(name):
        flags = ["--feedback", feedback, "--iterations", 1, "--cg-steps", 1, "--device", "cpu", "--threads", 2]
        return ["train", f"{name}.parquet", "--output", name, "--quiet", "--placement", placement, *flags]

    planned = int(re.search(r"needs (\d+) bytes", refusal(*job("large"), "--memory-limit", "1K", ranks=ranks))[1])
    measured = peak_of(job("large"), ranks) - peak_of(job("tiny"), ranks)
    print(f"{measured / 1e6:.0f} MB of {planned / 1e6:.0f} MB")
    assert 0.6 * planned <= measured <= planned
