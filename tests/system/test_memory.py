"""The CPU's memory plans against the peak resident memory that the kernel reports, and their refusals."""

import re
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import ENVIRONMENT, command, refusal, run

GB = 10**9
ONE_CPU = ["--device", "cpu", "--threads", 1, "--quiet"]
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


def test_repeated_pairs_count_only_until_they_are_merged():
    rows = np.arange(4_000_000)
    pq.write_table(pa.table({"user": rows % 100, "item": rows % 101}), "log.parquet", row_group_size=100_000)
    pq.write_table(pa.table({"user": rows[:100], "item": rows[:100]}), "tiny.parquet")
    flags = ["--output", "model", "--overwrite", "--iterations", 1, *ONE_CPU]
    planned = needed_in(refusal("train", "log.parquet", *flags, "--memory-limit", "1K"))
    assert planned < 21 * len(rows)
    large = peak_of(["train", "log.parquet", *flags, "--memory-limit", planned], 1)
    measured = large - peak_of(["train", "tiny.parquet", *flags], 1)
    print(f"{measured / 1e6:.0f} MB of {planned / 1e6:.0f} MB")
    assert 0.95 * planned <= measured <= 1.25 * planned


@pytest.mark.parametrize("ranks", [1, 2])
def test_the_plan_counts_the_text_of_long_ids(ranks):
    for name, items in (("tiny", 100), ("large", 200_000)):
        rows = (f"{row % 5000},{row % items:0300}x\n" for row in range(2 * items))
        Path(f"{name}.csv").write_text("user,item\n" + "".join(rows))
    jobs = [
        ["train", f"{name}.csv", "--output", name, "--factors", 8, "--iterations", 1, *ONE_CPU]
        for name in ("large", "tiny")
    ]
    planned = needed_in(refusal(*jobs[0], "--memory-limit", "1K", ranks=ranks))
    measured = peak_of(jobs[0], ranks) - peak_of(jobs[1], ranks)
    print(f"{measured / 1e6:.0f} MB of {planned / 1e6:.0f} MB")
    # Text on one rank is the lightest of the cases that the plan has to cover.
    assert 0.5 * planned <= measured <= planned


def test_files_of_one_row_group_are_dealt_to_all_ranks():
    rows = np.arange(4_000_000)
    for folder, group in (("whole", len(rows)), ("cut", 250_000)):
        Path(folder).mkdir()
        for part in range(4):
            table = pa.table({"user": rows % 1000, "item": rows % 7 + 7 * part})
            pq.write_table(table, f"{folder}/{part}.parquet", row_group_size=group)
    flags = ["--output", "model", "--overwrite", "--iterations", 1, *ONE_CPU]
    whole, cut = (peak_of(["train", folder, *flags], 4) for folder in ("whole", "cut"))
    print(f"{whole / 1e6:.0f} MB and {cut / 1e6:.0f} MB")
    assert whole < 1.2 * cut


def within(limit):
    """As after ulimit -v. Each thread's stack and heap would count, so the runs have one."""
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (limit, limit))}


def needed_in(message):
    return int(re.search(r"needs (?:at least )?(\d+) bytes", message)[1])


def write_sparse(path, rows, columns):
    Path(path).write_text(f"%%MatrixMarket matrix coordinate real general\n{rows} {columns} 2\n1 1 1\n2 2 1\n")


def write_zeros(path, rows, columns):
    """The file has a hole where its numbers are, and so takes no room."""
    np.lib.format.open_memmap(path, "w+", np.float32, (rows, columns))


@pytest.mark.parametrize(
    ("name", "write", "shape"),
    [
        ("nmf", write_sparse, (2_000_000, 2_000_000)),
        ("nmf", write_zeros, (20_000, 20_000)),
        ("polar", write_sparse, (10_000, 10_000)),
        ("polar", write_zeros, (20_000, 10_000)),
        ("polar", write_zeros, (2, 40_000)),
    ],
)
def test_a_matrix_is_refused_from_its_header(name, write, shape):
    write("x", *shape)
    message = refusal(name, "x", "--output", "out", *ONE_CPU, **within(2 * GB))
    assert f"{shape[0]} x {shape[1]}" in message
    assert "2000000000 bytes (2 GB) are allowed by ulimit -v" in message
    assert not Path("out").exists()


@pytest.mark.parametrize("name", ["nmf", "polar"])
def test_a_matrix_beyond_any_host_is_refused_without_a_limit(device, name):
    write_sparse("x", 2**28, 2**28)
    flags = ["--factors", 2048] if name == "nmf" else []
    assert "a rank's share of the memory there" in refusal(name, "x", "--output", "out", *flags, *device)


def write_events(users, items):
    """And a model of them."""
    rows = np.arange(max(3 * users, items))
    pq.write_table(pa.table({"user": rows % users, "item": rows % items, "time": rows}), "events.parquet")
    run("train", "events.parquet", "--output", "base", "--factors", 8, "--iterations", 1, "--overwrite", *ONE_CPU)


def test_ratings_are_refused_for_nmf_from_their_counts():
    write_events(100_000, 10)
    message = refusal("nmf", "events.parquet", "--output", "out", "--factors", 2048, *ONE_CPU, **within(2 * GB))
    assert "NMF of 100000 x 10 with 2048 factors needs" in message


def test_a_network_is_refused_before_its_events_are_read():
    write_events(10, 20_000)
    flags = ["--output", "out", "--batch", 65536, *ONE_CPU]
    assert needed_in(refusal("sequence", "base", "absent.csv", *flags, **within(2 * GB))) > 4 * 65536 * 20_000


def dense_nmf(size):
    write_zeros("x.npy", size, 1000)
    return ["nmf", "x.npy", "--factors", 4, "--iterations", 1]


def sparse_nmf(size):
    write_sparse("x", 50 * size, 50 * size)
    return ["nmf", "x", "--factors", 8, "--iterations", 1]


def tall_polar(size):
    write_sparse("x", 100 * size, 2)
    return ["polar", "x"]


def network(size):
    write_events(20, size)
    pq.write_table(pq.read_table("events.parquet")[:1600], "few.parquet")
    return ["sequence", "base", "few.parquet", "--batch", 1024, "--epochs", 1]


@pytest.mark.parametrize("job_of", [dense_nmf, sparse_nmf, tall_polar, network])
def test_what_a_stage_asks_for_is_near_what_it_takes(job_of):
    """Thirty times the size is refused, and asks for thirty times as much."""
    flags = ["--output", "out", "--overwrite", *ONE_CPU]
    tiny, large = (peak_of([*job_of(size), *flags], 1) for size in (10, 20_000))
    planned = needed_in(refusal(*job_of(600_000), *flags, **within(2 * GB))) / 30
    print(f"{(large - tiny) / 1e6:.0f} MB of {planned / 1e6:.0f} MB")
    assert 0.8 * planned <= large - tiny <= 1.2 * planned


def test_training_that_is_let_in_under_ulimit_v_ends_with_a_model():
    run("generate", "--shape", "uuid", "--entries", 100_000, "--output", "events.csv")
    job = ["train", "events.csv", "--output", "model", "--overwrite", "--factors", 256, "--iterations", 0, *ONE_CPU]
    outcomes = [run(*job, status=None, **within(megabytes * 10**6)) for megabytes in (1000, 1200, 1400, 1600, 2600)]
    # A build without CUDA maps so much less that it is refused only lower down.
    for megabytes in (800, 600, 400):
        if outcomes[0].returncode == 0:
            outcomes.insert(0, run(*job, status=None, **within(megabytes * 10**6)))
    assert {done.returncode for done in outcomes} == {0, 2}
    assert "are left for data by ulimit -v" in outcomes[0].stderr
