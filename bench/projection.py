"""A projection of 100 billion entries with sharded tables, from the plan's counted bytes. Needs no GPU."""

import json
import math
from itertools import accumulate
from statistics import NormalDist
from typing import NamedTuple

from common import Result, Settings, output_of, table
from scaling import LINKS

GROUPS = 2000


class Side(NamedTuple):
    """As in `halfstep generate`, the rows' shares of the entries are log-normal."""

    rows: int
    sigma: float

    def touched_by(self, entries: float) -> list[float]:
        """For each group of its rows, the longest first: how many are expected among so many entries."""
        quantiles = (-NormalDist().inv_cdf((group + 0.5) / GROUPS) for group in range(GROUPS))
        shares = (math.exp(self.sigma * z - self.sigma**2 / 2) / self.rows for z in quantiles)
        return [self.rows / GROUPS * -math.expm1(-entries * share) for share in shares]


class Job(NamedTuple):
    users: Side
    items: Side
    entries: int
    feedback: str
    factors: int


# The shape billion, with 20 times the users and the items and 100 times the entries.
HUGE = Job(Side(10**9, 1), Side(40 * 10**6, 2), 10**11, "implicit", 64)
# The placement part counts this one's traffic from real batches, which checks the method.
LONGTAIL = Job(Side(5 * 10**6, 1), Side(10**6, 2), 10**8, "explicit", 100)
# What an H200 has free.
GPU_BYTES = 138 * 2**30
# The placement part's resident iteration on billion, on an H200.
SECONDS_AN_ENTRY = 0.20 / 999e6
LINK = LINKS["InfiniBand"]


def half_step(plan: Result, entries: float, own_rows: float, fixed: Side) -> tuple[int, float]:
    """A rank's batches, and the rows that it fetches for them."""
    batches = math.ceil((entries * plan["entry_bytes"] + own_rows * plan["row_bytes"]) / plan["batch_bytes"])
    touched = fixed.touched_by(entries)
    if sum(touched) <= plan["fetched_rows"]:
        return batches, sum(touched)
    groups = sum(rows <= plan["common_rows"] for rows in accumulate(touched))
    common = sum(touched[:groups])
    while common + (others := sum(fixed.touched_by(entries / batches)[groups:])) > plan["fetched_rows"]:
        batches += 1
    return batches, common + batches * others


def project(settings: Settings, job: Job, ranks: int) -> Result:
    size = (job.users.rows, job.items.rows, job.entries, job.feedback, job.factors, ranks, GPU_BYTES)
    plan: Result = json.loads(output_of(settings.binaries / "halfstep_plan", *size))
    if plan["device_bytes"] * 8 / 7 > GPU_BYTES:
        raise ValueError(f"on {ranks} ranks the entries would lie on the host, which this does not project")
    halves = [
        half_step(plan, job.entries / ranks, own.rows / ranks, fixed)
        for own, fixed in ((job.users, job.items), (job.items, job.users))
    ]
    batches = sum(count for count, _ in halves)
    received = sum(rows for _, rows in halves) * plan["fetched_row_bytes"] * (ranks - 1) / ranks
    latency = batches * (ranks - 1) * LINK.microseconds_per_rank / 1e6
    return plan | {
        "ranks": ranks,
        "batches": batches,
        "received_bytes": received,
        "solving_seconds": job.entries / ranks * SECONDS_AN_ENTRY,
        "fetching_seconds": received / LINK.gigabytes_per_second / 1e9 + latency,
    }


def run(settings: Settings) -> tuple[Result, str]:
    projections = [project(settings, HUGE, ranks) for ranks in (64, 256)]
    check = project(settings, LONGTAIL, 64)
    header = ["GPUs", "GPU, GB", "If resident", "Host, GB", "Batches", "GB received"]
    header += ["Solving, s", "Fetching, s", "Iteration, projected s"]
    rows: list[list[object]] = [
        [
            one["ranks"],
            *(f"{one[key] / 1e9:.0f}" for key in ("device_bytes", "resident_bytes", "host_bytes")),
            one["batches"],
            f"{one['received_bytes'] / 1e9:.0f}",
            f"{one['solving_seconds']:.2f}",
            f"{one['fetching_seconds']:.2f}",
            f"**{one['solving_seconds'] + one['fetching_seconds']:.1f}**",
        ]
        for one in projections
    ]
    note = f"\nThe same method gives {check['received_bytes'] / 1e6:.0f} MB for longtail on 64 ranks.\n"
    return {"projections": projections, "longtail": check}, table(header, rows) + note
