"""Evaluation from Python, and users who had no entries."""

import json
import warnings
from pathlib import Path

import halfstep
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from conftest import rows_of, run, run_json, write_events
from halfstep._messages import in_keywords


@pytest.fixture
def frames():
    write_events("train.csv")
    write_events("test.csv", rows=100, users=35, items=22, seed=1)
    return pd.read_csv("train.csv"), pd.read_csv("test.csv")


def test_evaluate_gives_what_the_program_does(frames):
    train, test = frames
    own, other = (halfstep.ALS(factors, iterations=2).fit(train) for factors in (4, 2))
    own.save("own")
    other.save("other")
    Path("allow").write_text("".join(f"{item}\n" for item in range(15)))
    Path("block").write_text("3\n")
    with pytest.warns(UserWarning) as heard:
        result = own.evaluate(test, (3, 7), allow=range(15), block=[3], unknown="popular", against=other, per_user=True)
    flags = ["--k", "3,7", "--allow", "allow", "--block", "block", "--unknown", "popular", "--against", "other"]
    done = run("evaluate", "own", "test.csv", *flags, "--per-user", "users.csv", "--json")
    pd.testing.assert_frame_equal(pd.DataFrame(result.pop("per_user")), pd.read_csv("users.csv"), check_dtype=False)
    assert result == json.loads(done.stdout)
    assert [str(warning.message) in in_keywords(done.stderr) for warning in heard] == [True, True]
    assert own.evaluate(test, np.int64(4), keep_seen=True) == run_json(
        "evaluate", "own", "test.csv", "--k", 4, "--keep-seen"
    )
    for keywords, cause in [
        ({"k": []}, "needs a number"),
        ({"k": 0}, "at least 1"),
        ({"unknown": "x"}, "skip, popular"),
    ]:
        with pytest.raises(ValueError, match=cause):
            own.evaluate(test, **keywords)


def test_validation_may_keep_seen_items(frames):
    train, test = frames
    model = halfstep.ALS(4, feedback="implicit", iterations=2).fit(train, validation=test, keep_seen=True)
    assert model.history[-1]["ndcg"] == model.evaluate(test, keep_seen=True)["ndcg"]
    model.tune(train, validation=test, keep_seen=True, trials=2)
    assert model.summary["best"]["ndcg"] == model.evaluate(test, keep_seen=True)["ndcg"]


@pytest.mark.parametrize("kind", [bool, float])
def test_an_empty_row_gets_the_most_popular_items(kind):
    matrix = scipy.sparse.csr_array(np.array([[0, 0, 1], [0, 2, 3], [0, 1, 4], [5, 0, 0], [0, 0, 0]], kind))
    model = halfstep.ALS(2).fit(matrix)
    with pytest.warns(UserWarning, match="popular items are listed for 1 of the users"):
        listed = model.recommend(4)
    assert (listed["item"].tolist(), listed["score"].tolist()) == ([2, 1, 0], [3, 2, 1])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert model.recommend(1)["item"].tolist() == [0]

    model.save("m")
    Path("test.csv").write_text("user,item\n4,2\n")
    for ranks in (1, 3):
        done = run("recommend", "m", "--user", 4, "--device", "cpu", ranks=ranks)
        assert [(row["item"], float(row["score"])) for row in rows_of(done.stdout)] == [("2", 3), ("1", 2), ("0", 1)]
        assert "popular items are listed for 1 of the users" in done.stderr
        assert run_json("evaluate", "m", "test.csv", "--k", 1, "--device", "cpu", ranks=ranks)["recall"] == 1
