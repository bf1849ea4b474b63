"""The Python package, from build/python."""

import os
import pickle
import re
import signal
import subprocess
import sys
import threading
from dataclasses import fields
from pathlib import Path

import halfstep
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.linalg
import scipy.sparse
from conftest import ROOT, bytes_of, distance, refusal, run, run_json
from halfstep._messages import in_keywords
from sklearn.base import clone
from sklearn.pipeline import make_pipeline


@pytest.fixture(scope="module")
def frame(sample):
    return pd.read_csv(sample)


def matrix_of(frame):
    return scipy.sparse.csr_matrix((frame["rating"], (frame["user"], frame["item"])))


def test_every_kind_of_data_gives_the_programs_model(sample, frame, device):
    run("train", sample, "--output", "program", "--factors", 8, *device)
    wide = scipy.sparse.csc_array(matrix_of(frame))
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    renamed = frame.assign(timestamp=10**9).rename(columns={"user": "userId", "item": "movieId"}).iloc[::-1, ::-1]
    texts = frame.astype({"user": str, "item": "category"})
    for data in (matrix_of(frame), wide, renamed, texts, pa.Table.from_pandas(texts), frame.set_axis(range(3), axis=1)):
        halfstep.ALS(8, device=device[1]).fit(data).save("model", overwrite=True)
        assert bytes_of("model") == bytes_of("program")
    assert run_json("info", "model")["options"] == run_json("info", "program")["options"]


def test_a_loaded_model_answers_as_the_program_does(sample, frame, device):
    run("train", sample, "--output", "model", "--factors", 8, *device)
    model = halfstep.ALS.load("model", device=device[1])
    assert (model.factors, model.feedback, model.no_bias, len(model.history)) == (8, "explicit", False, 10)

    def printed(*arguments):
        table = pd.DataFrame(run_json(*arguments, *device)["rows"])
        return table.astype({name: int for name in table if name != "score"}).values.tolist()

    def rows(table):
        return pd.DataFrame(table).values.tolist()

    assert rows(model.recommend([7, "3"], 4)) == printed("recommend", "model", "--user", 7, "--user", 3, "--top", 4)
    assert rows(pickle.loads(pickle.dumps(model)).recommend(b"17")) == rows(model.recommend(17))
    assert rows(model.similar_items(5)) == printed("similar", "model", "--item", 5)
    frame[:200].to_csv("new.csv", index=False)
    assert rows(model.recommend(history=frame[:200])) == printed("recommend", "model", "--history", "new.csv")
    assert model.evaluate(frame[:200], k=3) == run_json("evaluate", "model", "new.csv", "--k", 3, *device)
    assert set(model.similar_items(5, allow=[1, 2, 5, "zebra"], block=2)["similar"]) == {1}
    score = model.user_factors[7] @ model.item_factors[9] + model.user_bias[7] + model.item_bias[9] + model.mean
    assert model.predict(np.array([7, 7]), ["9", 9]) == pytest.approx([score, score])


def test_a_matrix_keeps_its_empty_rows_and_ids_stay_text():
    matrix = scipy.sparse.coo_array(([1, 0, 2], ([0, 1, 3], [0, 1, 2])), (5, 4))
    model = halfstep.ALS(2, feedback="implicit").fit(matrix)
    factors = model.user_factors
    assert (model.user_ids.tolist(), model.item_factors.shape) == ([0, 1, 2, 3, 4], (4, 2))
    model.fit({"user": ["007", "7", "é\udcff"], "item": np.array([2**64 - 1, 1, 1], np.uint64)})
    assert (model.user_ids.tolist(), model.item_ids.tolist()) == (["7", "007", "é\udcff"], ["1", str(2**64 - 1)])
    assert (np.abs(factors).sum(1) > 1e-3).tolist() == [True, False, False, True, False]


def test_bad_input_raises_the_programs_message(sample, frame):
    for keyword, value in [("factors", 0), ("ridge", "steep"), ("alpha", 3), ("cg_steps", 0), ("user_column", "x")]:
        with pytest.raises(ValueError, match=keyword) as raised:
            halfstep.ALS(**{keyword: value}).fit(frame)
        message = refusal("train", sample, "--output", "m", f"--{keyword.replace('_', '-')}", value)
        assert str(raised.value) in in_keywords(message)
    model = halfstep.ALS(2, iterations=1).fit(frame)
    for call in (lambda: model.recommend("nobody"), lambda: model.predict(["nobody"], [1])):
        with pytest.raises(KeyError, match="the model has no user 'nobody'"):
            call()
    for data, words in [
        (frame.assign(rating=np.nan), "is not finite"),
        (frame.assign(user=1.5), "user ids must be integers or text"),
        ({"user": ["a", None], "item": [1, 2]}, "one is None"),
        ({"user": [1], "item": [1, 2]}, "must be as many"),
        (frame.astype("Int64").shift(), "the user id of row 0 .* is missing"),
        (frame.pivot(index="user", columns="item", values="rating"), "a row for each user and item"),
        (frame[:0], "nothing to train on"),
        (np.ones((2, 2)), "a SciPy sparse matrix"),
    ]:
        with pytest.raises(ValueError, match=words):
            model.fit(data)
    with pytest.warns(UserWarning, match="popular items|skipped 1") as caught:
        model.recommend(history={"user": ["new"], "item": ["zebra"], "rating": [5]})
    assert len(caught) == 2


def test_the_callback_hears_each_iteration(frame):
    heard = []
    model = halfstep.ALS(4, iterations=3).fit(frame[::2], validation=frame[1::2], callback=heard.append)
    assert heard == model.history
    assert [line["iteration"] for line in heard if line["rmse"] > 0] == [1, 2, 3]
    later = halfstep.ALS(4, iterations=0).fit(frame[::2], warm_start=model)
    assert np.array_equal(later.item_factors, model.item_factors)


@pytest.mark.parametrize("make", [halfstep.ALS, lambda **given: halfstep.NMF(tolerance=0, **given)])
def test_another_thread_runs_meanwhile_and_ctrl_c_interrupts(frame, make):
    model, matrix = make(factors=4, iterations=20_000), matrix_of(frame)
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(matrix)
    with pytest.raises(ValueError, match="not been fitted"):
        model.transform(matrix) if hasattr(model, "transform") else model.recommend()


def test_importing_loads_neither_mpi_nor_arrow_nor_cuda():
    code = "import halfstep; print(halfstep.__version__, open('/proc/self/maps').read())"
    folder = Path(halfstep.__file__).parent.parent
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=folder, text=True)
    assert printed.split()[0] == run("--version").stdout.split()[1]
    assert not re.search("libmpi|libarrow|libcuda|libcublas|libnccl", printed)


def test_the_flags_of_the_migration_page_give_implicits_iteration(frame, device):
    from implicit.cpu.als import AlternatingLeastSquares

    flags = re.search(r"`(--feedback implicit --confidence raw[^`]*)`", (ROOT / "docs/migrating.md").read_text())[1]
    keywords = dict(re.findall(r"--(\w+) (\w+)", flags)) | {"factors": 16, "alpha": 2.5, "regularization": 0.3}
    matrix = matrix_of(frame).astype(np.float32)
    start, ours = (halfstep.ALS(**keywords, solver="exact", iterations=n, device=device[1]).fit(matrix) for n in (0, 1))
    theirs = AlternatingLeastSquares(16, regularization=0.3, alpha=2.5, use_cg=False, iterations=1)
    theirs.user_factors, theirs.item_factors = start.user_factors.copy(), start.item_factors.copy()
    theirs.fit(matrix, show_progress=False)
    errors = distance(ours.user_factors, theirs.user_factors), distance(ours.item_factors, theirs.item_factors)
    print("against implicit: {:.1e} and {:.1e}".format(*errors))
    assert max(errors) < 1e-4


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_nmf_and_polar(device, dtype):
    draw = np.random.default_rng(0)
    x = (draw.random((60, 3)) @ draw.random((3, 40))).astype(dtype)
    np.save("x", x)
    run("nmf", "x.npy", "--output", "out", "--factors", 3, *device)
    model = clone(halfstep.NMF(3, device=device[1]))
    assert np.array_equal(model.fit_transform(x), np.load("out/W.npy"))
    assert np.array_equal(model.components_, np.load("out/H.npy"))
    h = model.set_params(solver="hals").fit(scipy.sparse.csc_array(x[:50])).components_.copy()
    assert distance(model.transform(x[50:]) @ h, x[50:]) < 0.02
    assert make_pipeline(model.set_params(start="nndsvd")).fit(x).transform(x[:1]).shape == (1, 3)
    with pytest.raises(ValueError, match="row 0, column 0"):
        model.fit(-x)

    a = draw.normal(size=(9, 5)).astype(dtype)
    for ours, theirs in zip(halfstep.polar(a, device=device[1]), scipy.linalg.polar(a), strict=True):
        assert (ours.dtype, distance(ours, theirs) < 1e-5) == (dtype, True)


@pytest.mark.parametrize(("model", "command"), [(halfstep.ALS, "train"), (halfstep.NMF, "nmf")])
def test_every_keyword_is_a_flag_with_the_same_default(model, command):
    flags = dict(re.findall(r"^  --([\w-]+)(?: \S+?(?:=| \[)([^\s\]]+))?", run(command, "--help-all").stdout, re.M))
    for keyword in (keyword for keyword in fields(model) if keyword.init):
        default = flags[keyword.name.replace("_", "-")]
        assert type(keyword.default)(default) == keyword.default if default else not keyword.default
