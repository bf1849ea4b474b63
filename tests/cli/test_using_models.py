"""Predicting, folding in, and exporting."""

import gzip
import json
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
import scipy.sparse
from conftest import ids_of, refusal, rows_of, run, run_json, scores_of, write_events


@pytest.fixture(params=["explicit", "implicit"])
def model(request, sample):
    run("train", sample, "--output", "model", "--factors", 8, "--feedback", request.param, "--device", "cpu")
    return Path("model")


def test_lists_of_several_batches_and_row_groups_keep_their_order(device):
    write_events("r.csv", rows=60_000, users=4500, items=1100)
    run("train", "r.csv", "--output", "model", "--factors", 4, "--feedback", "implicit", "--device", "cpu")
    run("recommend", "model", "--top", 1000, "--keep-seen", "--output", "lists.parquet", *device)
    file = pq.ParquetFile("lists.parquet")
    assert file.num_row_groups > 16
    lists = file.read(["user", "rank", "score"])
    assert lists["user"].take(np.arange(0, len(lists), 1000)).to_pylist() == ids_of("model", "user")
    assert (lists["rank"].to_numpy().reshape(-1, 1000) == np.arange(1, 1001)).all()
    assert np.allclose(lists["score"].to_numpy().reshape(-1, 1000), -np.sort(-scores_of("model"))[:, :1000], atol=1e-5)


def test_predict_scores_pairs_in_their_order(model):
    draw = random.Random(0)
    pairs = [(draw.randrange(2000), draw.randrange(1000)) for _ in range(50)] * 2
    Path("pairs.csv").write_text("".join(f"{user},{item}\n" for user, item in pairs))
    rows = rows_of(run("predict", model, "pairs.csv").stdout)
    assert [(int(row["user"]), int(row["item"])) for row in rows] == pairs
    assert [float(row["score"]) for row in rows] == pytest.approx(scores_of(model)[tuple(np.array(pairs).T)], abs=1e-5)
    run("predict", model, "pairs.csv", "--output", "scores.parquet")
    assert pd.read_parquet("scores.parquet").to_dict("records") == run_json("predict", model, "pairs.csv")["rows"]
    assert "is an input" in refusal("predict", model, "pairs.csv", "--output", "pairs.csv")
    Path("link.csv").symlink_to("pairs.csv")
    assert "is an input" in refusal("predict", model, "pairs.csv", "--output", "absent/../link.csv")

    Path("pairs.csv").write_text("user,item\n1,2\n1,zebra\n")
    assert "no item 'zebra'" in refusal("predict", model, "pairs.csv")
    done = run("predict", model, "pairs.csv", "--skip-unknown")
    assert len(rows_of(done.stdout)) == 1
    assert "skipped 1 pairs" in done.stderr


def test_histories_of_new_users(model, sample, device):
    own = [line.partition(",")[2] for line in sample.read_text().splitlines() if line.startswith("7,")]
    lines = ["user,item,rating", *(f"twin,{rest}" for rest in own), "twin,zebra,5", "stranger,zebra,5"]
    Path("new.csv").write_text("\n".join(lines))
    done = run("recommend", model, "--history", "new.csv", *device)
    listed = {user: [row for row in rows_of(done.stdout) if row["user"] == user] for user in ("twin", "stranger")}
    twins = [int(row["item"]) for row in listed["twin"]]
    assert len(twins) == 10
    assert not set(twins) & {int(rest.split(",")[0]) for rest in own}
    assert [float(row["score"]) for row in listed["twin"]] == pytest.approx(scores_of(model)[7, twins], abs=0.03)
    popular = np.argsort(-np.bincount(np.load(model / "seen_items.npy")), kind="stable")[:10]
    assert [int(row["item"]) for row in listed["stranger"]] == popular.tolist()
    assert "popular items are listed for 1 of the new users, such as 'stranger'" in done.stderr
    assert "skipped 2 of the history's rows" in done.stderr

    Path("new.csv.gz").write_bytes(gzip.compress(("\ufeff" + "\r\n".join(lines).replace(",", ";")).encode()))
    shared = run("recommend", model, "--history", "new.csv.gz", *device, ranks=2).stdout
    assert [row["item"] for row in rows_of(shared)] == [row["item"] for row in rows_of(done.stdout)]
    assert "no user '7'" in refusal("recommend", model, "--history", "new.csv", "--user", 7)


def test_implicit_loads_an_export_and_gives_the_same_lists(model):
    from implicit.cpu.als import AlternatingLeastSquares

    run("export", model, "--format", "implicit", "--output", "model.npz")
    loaded = AlternatingLeastSquares.load("model.npz")
    assert (loaded.user_factors.dtype, loaded.factors) == (np.float32, loaded.item_factors.shape[1])
    assert [name.decode() for name in loaded.item_ids] == ids_of(model, "item")
    items = np.load(model / "seen_items.npy")
    seen = scipy.sparse.csr_matrix((np.ones(len(items)), items, np.load(model / "seen_offsets.npy")))
    theirs, scores = loaded.recommend(np.arange(100), seen[:100])
    run("recommend", model, "--output", "lists.parquet", "--device", "cpu")
    ours = pd.read_parquet("lists.parquet")[:1000]
    assert ours["item"].astype(int).tolist() == theirs.ravel().tolist()
    assert ours["score"].tolist() == pytest.approx(scores.ravel(), abs=1e-5)


def test_pandas_reads_an_export_in_sparks_layout(model):
    run("export", model, "--format", "parquet", "--output", "factors")
    users, items = (pd.read_parquet(f"factors/{side}Factors") for side in ("user", "item"))
    assert (list(users), users["id"].tolist()) == (["id", "features"], ids_of(model, "user"))
    assert np.abs(np.stack(users["features"]) @ np.stack(items["features"]).T - scores_of(model)).max() < 1e-5
    assert "cannot write" in refusal("export", model, "--format", "implicit", "--output", "absent/model.npz")
    assert "is an input" in refusal("export", model, "--format", "implicit", "--output", model / "user_factors.npy")


def test_an_npz_does_not_grow_with_the_longest_id(sample):
    sizes = []
    for name in ("short", "x" * 4000):
        Path("data.csv").write_text(sample.read_text() + f"{name},1,5\n")
        run("train", "data.csv", "--output", "model", "--overwrite", "--iterations", 1, "--device", "cpu")
        run("export", "model", "--format", "implicit", "--output", "model.npz")
        assert np.load("model.npz")["user_ids"].astype(str).tolist() == ids_of("model", "user")
        sizes.append(Path("model.npz").stat().st_size)
    assert sizes[1] < 1.02 * sizes[0]


def test_an_export_for_spark_has_integer_ids_and_their_originals():
    """tests/system/spark_check.sh has Spark itself load one."""
    Path("data.csv").write_text("user,item,rating\nann,70,5\nann,-3,1\n007,70,2\n007,2147483647,4\n")
    run("train", "data.csv", "--output", "model", "--factors", 2)
    for _ in range(2):
        run("export", "model", "--format", "spark", "--output", "spark")
    factors = {}
    for side, numbers in (("user", [0, 1]), ("item", [-3, 70, 2147483647])):
        ids, table = pd.read_parquet(f"spark/{side}Ids"), pd.read_parquet(f"spark/{side}Factors")
        assert ids["id"].tolist() == table["id"].tolist() == numbers
        assert (ids["original"].tolist(), table["id"].dtype) == (ids_of("model", side), np.int32)
        factors[side] = np.stack(table["features"])
    assert np.abs(factors["user"] @ factors["item"].T - scores_of("model")).max() < 1e-5
    assert json.loads(Path("spark/metadata/part-00000").read_text())["rank"] == 4
    assert "export for Spark" in refusal("export", "model", "--format", "parquet", "--output", "spark")
