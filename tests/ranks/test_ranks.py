"""Real mpirun jobs. On a GPU the ranks share the card, and exchange their factors through NCCL."""

import gzip
import json
import random
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import bytes_of, history_of, refusal, run, run_json


def outcome_of(model):
    """All that is stored, but for the times and the provenance."""
    manifest = json.loads(Path(model, "model.json").read_text())
    del manifest["crc32"], manifest["provenance"], manifest["files"]["history.jsonl"]
    return bytes_of(model), manifest, [line | {"seconds": 0} for line in history_of(model)]


@pytest.mark.parametrize("feedback", ["explicit", "implicit"])
def test_any_number_of_ranks_gives_the_same_bytes(sample, device, feedback):
    for ranks in (1, 2, 3, 5):
        result = run_json("train", sample, "--output", ranks, "--feedback", feedback, *device, ranks=ranks)
        assert (result["ranks"], result["entries"], result["device"]) == (ranks, 120000, device[1])
        assert outcome_of(str(ranks)) == outcome_of("1")


@pytest.mark.parametrize("feedback", ["explicit", "implicit"])
def test_so_do_many_factors_with_validation_patience_and_alignment(sample, device, feedback):
    run("split", sample, "--train", "train.csv", "--test", "test.csv")
    job = ["train", "train.csv", "--feedback", feedback, "--factors", 256, "--iterations", 3, *device]
    run(*job, "--output", "older", "--seed", 1)
    guidance = ["--validation", "test.csv", "--patience", 1, "--align-to", "older"]
    run(*job, *guidance, "--output", "one", "--threads", 2)
    run(*job, *guidance, "--output", "three", "--threads", 1, ranks=3)
    assert outcome_of("three") == outcome_of("one")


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
    assert bytes_of("overlapped") == bytes_of("plain") == bytes_of("one")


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
    assert bytes_of("3") == bytes_of("1")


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
    assert tables[0] == tables[1]
