"""Python does what the program does: files, other tables, splits, exports and stages, in its own words."""

import json
import os
import subprocess
import sys
import uuid
from pathlib import Path

import halfstep
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
import sklearn.base
from answers import ratings_table
from conftest import ROOT, bytes_of, run, run_json

SMALL = {"factors": 4, "iterations": 2, "device": "cpu"}
FLAGS = [word for name, value in SMALL.items() for word in (f"--{name}", value)]


@pytest.fixture
def data():
    table = ratings_table().assign(timestamp=lambda rows: 10**9 + 7 * rows.index % 1201, note="x")
    table.to_csv("data.csv", index=False)
    return table


@pytest.fixture
def model(data):
    run("train", "data.csv", "--output", "model", *FLAGS)
    return halfstep.ALS.load("model", device="cpu")


class Stream:
    """It has the interface and nothing else."""

    def __init__(self, table):
        self.__arrow_c_stream__ = pa.Table.from_pandas(table).__arrow_c_stream__


def test_every_form_of_the_data_gives_the_programs_model(data, model):
    data.to_parquet("data.parquet")
    data[:500].to_csv("first.csv.gz", index=False)
    data[500:].to_csv("second.tsv", sep="\t", index=False)
    table = pl.read_csv("data.csv")
    forms = [
        "data.csv",
        Path("data.parquet"),
        ["first.csv.gz", Path("second.tsv")],
        table,
        table.with_columns(pl.col("user").cast(pl.Categorical), pl.from_epoch("timestamp")),
        Stream(data),
        pa.Table.from_pandas(data).to_reader(100),
    ]
    for form in forms:
        assert (halfstep.ALS(**SMALL).fit(form).item_factors == model.item_factors).all()
    assert model.evaluate("data.csv", keep_seen=True) == run_json(
        "evaluate", "model", "data.csv", "--keep-seen", "--device", "cpu"
    )


def test_a_job_on_files_records_them_and_names_their_faults(data):
    halfstep.ALS(**SMALL).fit("data.csv", output="model")
    assert json.loads(Path("model/model.json").read_text())["provenance"]["files"][0]["path"] == str(
        Path("data.csv").resolve()
    )
    run("train", "--config", "model/job.toml", "--output", "again", "--device", "cpu")
    assert bytes_of("again") == bytes_of("model")
    with Path("data.csv").open("a") as file:
        file.write("u1,100,many,1,x\n")
    with pytest.raises(ValueError, match=r"1202.*skip_bad_rows"):
        halfstep.ALS(**SMALL).fit("data.csv")
    with pytest.warns(UserWarning, match="1202"):
        halfstep.ALS(**SMALL, skip_bad_rows=True).fit("data.csv")


def test_arrow_is_loaded_for_files_alone(data):
    script = """
import sys, halfstep, polars
loaded = lambda: "libarrow" in open("/proc/self/maps").read()
model = halfstep.ALS(2, device="cpu").fit(polars.read_csv("data.csv"))
model.export("model.npz", "implicit")
assert not loaded()
model.fit("data.csv")
assert loaded()
"""
    subprocess.run(
        [sys.executable, "-c", script], env=os.environ | {"PYTHONPATH": str(ROOT / "build/python")}, check=True
    )


@pytest.mark.filterwarnings("ignore:.*in the training rows too")
@pytest.mark.parametrize("keywords", [{"seed": 3}, {"by": "last"}, {"by": "time", "at": 10**9 + 900}], ids=str)
def test_split_holds_out_what_the_program_does(data, keywords):
    flags = [word for name, value in keywords.items() for word in (f"--{name}", value)]
    counts = run_json("split", "data.csv", "--train", "train.csv", "--test", "test.csv", *flags)
    assert halfstep.split("data.csv", train="a.csv", test="b.csv", **keywords) == counts
    assert Path("b.csv").read_text() == Path("test.csv").read_text()
    for form in (data, pl.read_csv("data.csv"), pa.Table.from_pandas(data), dict(data)):
        for part, name in zip(halfstep.split(form, **keywords), ("train.csv", "test.csv"), strict=True):
            assert type(part) is type(form)
            assert np.asarray(part["timestamp"]).tolist() == pd.read_csv(name)["timestamp"].tolist()


def test_a_matrix_is_split_into_matrices():
    matrix = scipy.sparse.random_array((40, 30), density=0.3, format="csr", random_state=0)
    train, test = halfstep.split(matrix, test_fraction=0.5)
    assert (train.format, train.multiply(test).nnz, (train + test != matrix).nnz) == ("csr", 0, 0)
    assert 140 < test.nnz < 220


@pytest.mark.parametrize("form", ["implicit", "parquet", "spark"])
def test_exports_are_the_programs(model, form):
    def contents(path):
        return [file.read_bytes() for file in sorted([Path(path), *Path(path).rglob("*")]) if file.is_file()]

    model.export("ours", form)
    run("export", "model", "--format", form, "--output", "theirs")
    assert contents("ours") == contents("theirs") != []


def test_extend_align_and_sequence_are_the_programs(data, model):
    ratings_table(90, 80, seed=1).to_csv("more.csv", index=False)
    run("train", "data.csv", "--output", "older", "--seed", 1, *FLAGS)
    for made, command in (
        (model.extend("more.csv"), ["extend", "model", "more.csv"]),
        (model.align(halfstep.ALS.load("older")), ["align", "model", "--to", "older"]),
        (model.sequence(data, epochs=1, hidden=4), ["sequence", "model", "data.csv", "--epochs", 1, "--hidden", 4]),
    ):
        made.save("ours", overwrite=True)
        run(*command, "--output", "theirs", "--overwrite", "--device", "cpu")
        assert bytes_of("ours") == bytes_of("theirs")


def test_keywords_are_got_set_and_shown(data):
    model = halfstep.ALS(4, user_column="<b>")
    assert repr(model) == "ALS(factors=4, user_column='<b>')"
    assert "&lt;b&gt;" in model._repr_html_()
    assert model.set_params(user_column=None, iterations=1).fit(data) is model
    assert "<td>80</td>" in model._repr_html_()
    twin = sklearn.base.clone(model)
    assert twin.get_params() == model.get_params()
    assert "Not fitted" in twin._repr_html_()
    with pytest.raises(ValueError, match="no keyword rank"):
        model.set_params(rank=3)


def test_messages_name_keywords_and_leave_ids_alone(data, model):
    with pytest.raises(ValueError, match=r'^alpha and confidence weigh .* add feedback="implicit"$'):
        halfstep.ALS(alpha=2).fit(data)
    with pytest.raises(KeyError, match="no user 'try --keep-seen'"):
        model.recommend("try --keep-seen")
    with pytest.warns(UserWarning, match="add keep_seen") as caught:
        model.evaluate(data)
    assert {warning.filename for warning in caught} == {__file__}


@pytest.mark.parametrize(
    "call",
    [
        "halfstep.ALS('4').fit(data)",
        "halfstep.ALS(feedback=1).fit(data)",
        "halfstep.ALS(user_column=['user']).fit(data)",
        "halfstep.ALS().fit(7)",
        "halfstep.ALS().fit(data, callback=3)",
        "halfstep.ALS().fit(data, warm_start='model')",
        "halfstep.NMF().fit([['a']])",
        "halfstep.Recommender(3)",
        "model.recommend('u1', top='3')",
        "model.recommend('u1', top=2.5)",
        "model.recommend([None])",
        "model.recommend('u1', keep_seen='no')",
        "model.recommend('u1', allow={'u1': [100]})",
        "model.recommend('u1', filter=[100])",
        "model.similar_items(100, block={100: [101]})",
        "model.evaluate(data, block={'u1': [100]})",
        "model.evaluate(data, k='10')",
        "model.save(None)",
    ],
)
def test_an_argument_of_the_wrong_type_is_a_type_error(data, call):
    model = halfstep.ALS(**SMALL).fit(data)
    with pytest.raises(TypeError) as caught:
        eval(call, {"halfstep": halfstep, "data": data, "model": model})
    assert isinstance(caught.value, ValueError)


def test_a_table_is_split_into_files_with_all_its_columns(data):
    for form, names in ((data[::-1][::-1], ("a.csv", "b.csv")), ("data.csv", ("c.csv", "d.csv"))):
        halfstep.split(form, train=names[0], test=names[1])
    assert Path("b.csv").read_text() == Path("d.csv").read_text()
    assert "note" in pd.read_csv("b.csv")


def test_arrows_uuids_are_their_usual_text():
    ids = [uuid.UUID(int=10 + number << 64) for number in range(3)]
    table = pa.table({"user": pa.array([one.bytes for one in ids * 2], pa.uuid()), "item": range(6)})
    model = halfstep.ALS(2).fit(table)
    assert model.user_ids.tolist() == model.recommend(table["user"][:3], 1)["user"].tolist() == list(map(str, ids))


def test_a_history_can_be_read_without_the_models_decay(data):
    halfstep.ALS(**SMALL, feedback="implicit", half_life="100s").fit(data).save("model")
    data[:9].drop(columns="timestamp").to_csv("today.csv", index=False)
    expected = run_json("recommend", "model", "--history", "today.csv", "--half-life", "none", "--device", "cpu")[
        "rows"
    ]
    for model in (
        halfstep.Recommender("model", half_life="none"),
        halfstep.ALS.load("model").set_params(half_life="none"),
    ):
        assert model.recommend(history="today.csv")["score"].tolist() == [row["score"] for row in expected]
