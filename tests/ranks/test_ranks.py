"""Real mpirun jobs. On a GPU the ranks share the card, and exchange their factors through NCCL."""

import gzip
import random
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import bytes_of, distance, refusal, run, run_json, scores_of


def bar(device):
    return 1e-2 if "cuda" in device else 1e-3


@pytest.mark.parametrize("feedback", ["explicit", "implicit"])
def test_any_number_of_ranks_gives_the_same_scores(sample, device, feedback):
    for ranks in (1, 2, 3):
        result = run_json("train", sample, "--output", ranks, "--feedback", feedback, *device, ranks=ranks)
        assert (result["ranks"], result["entries"], result["device"]) == (ranks, 120000, device[1])
    for ranks in ("2", "3"):
        print(f"{feedback} {device[1]} {ranks} ranks: {distance(scores_of(ranks), scores_of('1')):.1e}")
        assert distance(scores_of(ranks), scores_of("1")) < bar(device)
        for name in ("user_ids.txt", "item_ids.txt", "seen_items.npy", "seen_offsets.npy"):
            assert bytes_of(ranks)[name] == bytes_of("1")[name]


@pytest.mark.parametrize(("feedback", "users"), [("explicit", 530_001), ("implicit", 40_001)])
def test_overlapping_the_exchange_changes_no_byte(device, feedback, users):
    """So many users are exchanged in four chunks, and in two."""
    draw = np.random.default_rng(0)
    who = np.concatenate([np.arange(users), draw.zipf(1.2, 200_000) % users])
    pq.write_table(pa.table({"user": who, "item": draw.integers(0, 300, len(who)), "rating": who % 5 + 1}), "a.parquet")
    job = ["train", "a.parquet", "--feedback", feedback, "--factors", 8, "--iterations", 4, *device]
    run(*job, "--output", "one")
    run(*job, "--output", "overlapped", ranks=2)
    run(*job, "--output", "plain", "--no-overlap", ranks=2)
    assert bytes_of("overlapped") == bytes_of("plain")
    for name in ("user_factors.npy", "item_factors.npy"):
        assert distance(np.load(f"overlapped/{name}"), np.load(f"one/{name}")) < bar(device)


def test_neither_line_order_nor_compression_changes_the_bytes(sample, device):
    header, *lines = sample.read_text().splitlines(keepends=True)
    random.Random(0).shuffle(lines)
    Path("shuffled.csv.gz").write_bytes(gzip.compress("".join([header, *lines]).encode(), 1))
    for name, data in (("a", sample), ("b", "shuffled.csv.gz")):
        run("train", data, "--output", name, "--feedback", "implicit", "--iterations", 3, *device, ranks=3)
    assert bytes_of("a") == bytes_of("b")


@pytest.mark.parametrize("feedback", ["explicit", "implicit"])
def test_more_ranks_than_users(device, feedback):
    Path("two.csv").write_text("ann,x,5\nbob,x,2\nbob,y,4\n")
    for ranks in (1, 3):
        run("train", "two.csv", "--output", ranks, "--feedback", feedback, *device, ranks=ranks)
    assert distance(scores_of("3"), scores_of("1")) < bar(device)


def test_a_pair_in_files_of_two_ranks_is_one_entry():
    Path("parts").mkdir()
    for part in range(9):
        Path(f"parts/{part}.csv").write_text(f"user,item,rating\nann,x,{part}\nu{part},y,3\n")
    result = run_json("train", "parts", "--output", "model", "--device", "cpu", ranks=2)
    assert (result["entries"], result["duplicates"]) == (10, 8)


@pytest.mark.parametrize("name", ["bad.csv", "bad.csv.gz"])
def test_a_bad_row_on_one_rank_ends_the_job_with_its_line(sample, name):
    lines = sample.read_text().splitlines(keepends=True)
    lines[110000] = "7,8,oops\n"
    lines[119000] = "7,8\n"
    text = "".join(lines).encode()
    Path(name).write_bytes(gzip.compress(text, 1) if name.endswith("gz") else text)
    message = refusal("train", name, "--output", "model", "--device", "cpu", ranks=3)
    assert f"{name}, line 110001: the value 'oops' is not a number" in message
    assert not Path("model").exists()


def test_a_bad_option_is_reported_once(sample):
    assert "--factors" in refusal("train", sample, "--output", "model", "--factors", "many", ranks=3)


def test_ranks_do_not_share_a_gpu_unasked(sample, no_gpu_reason):
    ranks = len(run_json("info")["gpus"]) + 1 if not no_gpu_reason else 2
    message = refusal("train", sample, "--output", "model", "--device", "cuda", ranks=ranks)
    assert (no_gpu_reason or "would share a GPU") in message


def test_recommending_across_ranks_gives_the_same_table(sample, device):
    run("train", sample, "--output", "model", "--iterations", 2, "--device", "cpu")
    tables = [run("recommend", "model", "--top", 3, *device, ranks=ranks).stdout for ranks in (1, 3)]
    assert tables[0].count("\n") == 1 + 3 * 2000
    listed = [[line.rpartition(",")[0] for line in table.splitlines()] for table in tables]
    assert listed[0] == listed[1]
