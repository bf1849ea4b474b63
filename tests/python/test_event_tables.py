"""Preparing events in memory, and what Python says of its data."""

import pickle
import uuid
import warnings
from datetime import date, timedelta
from decimal import Decimal

import halfstep
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
from conftest import run_json
from shop import ALL_STEPS, WEIGHTS, prepared, shop_log


def small(**keywords):
    return halfstep.ALS(4, iterations=2, device="cpu", **keywords)


@pytest.mark.parametrize("form", [pd.DataFrame, pa.table, lambda log: log.astype({"event_type": "category"})])
def test_steps_give_the_model_that_pandas_does(form):
    log = shop_log()
    model = small(**ALL_STEPS | {"since": date(2026, 9, 8)}).fit(form(log))
    expected = small().fit(prepared(log, **ALL_STEPS))
    assert model.user_ids.tolist() == expected.user_ids.tolist()
    assert (model.item_factors == expected.item_factors).all()


def test_a_stored_model_weighs_a_history():
    log = shop_log()
    model = small(event_weights=WEIGHTS, min_user_entries=9).fit(log)
    history = log[:40].assign(user_id="new")
    expected = small().fit(prepared(log, event_weights=WEIGHTS, min_user_entries=9))
    scores = expected.recommend(history=prepared(history, event_weights=WEIGHTS))["score"]
    model.save("model")
    for stored in (halfstep.ALS.load("model"), pickle.loads(pickle.dumps(model))):
        assert stored.min_user_entries == 9
        assert (stored.recommend(history=history)["score"] == scores).all()


def test_tuning_on_the_last_week():
    log = shop_log()
    late = log.timestamp > log.timestamp.max() - pd.Timedelta(days=7)
    tuned = small(event_weights=WEIGHTS).tune(log, validation_last="7d", trials=1)
    expected = small(event_weights=WEIGHTS).tune(log[~late], validation=log[late], trials=1)
    assert tuned.summary["best"]["ndcg"] == expected.summary["best"]["ndcg"] > 0


def test_a_matrix_takes_counts_and_keeps_its_rows():
    matrix = scipy.sparse.csr_array([[1, 2, 0], [0, 0, 3], [4, 5, 0]])
    model = small(min_user_entries=2, feedback="implicit").fit(matrix)
    assert np.abs(model.user_factors).any(axis=1).tolist() == [True, False, True]
    with pytest.raises(ValueError, match="this is a matrix"):
        small(half_life="1d").fit(matrix)


def test_feedback_says_what_each_fit_chose():
    ones = scipy.sparse.csr_array(np.tri(5))
    model = small()
    assert model.feedback is None
    assert model.fit(ones).feedback == "implicit"
    assert model.fit(ones.multiply(np.arange(1, 6))).feedback == "explicit"
    assert pickle.loads(pickle.dumps(model)).fit(ones).feedback == "implicit"
    assert small(feedback="explicit").fit(ones).fit(ones).feedback == "explicit"


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"user": range(12), "item": range(12)}, "no user has two rows"),
        ({"user": [1, 1, 2], "item": [1, 2, 1], "dwell": [1.5, 2, 3]}, "by a guess"),
        ({"user": [1, 1, 2, 2], "item": [1, 2, 1, 2], "rating": [1, 2, 3, 9000]}, "look like counts"),
        ({"user": [1, 1, 2], "item": [1, 2, 1], "event_type": ["view", "cart", "view"]}, 'as in event_weights="view=1'),
    ],
)
def test_the_programs_warnings_are_raised(columns, words):
    with pytest.warns(UserWarning, match=words):
        small().fit(pd.DataFrame(columns))


def test_a_weighed_log_raises_none():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert small(event_weights=WEIGHTS).fit(shop_log()).feedback == "implicit"


def test_ids_of_other_types():
    def users_of(column):
        return small().fit({"user": column, "item": [1, 2, 1]}).user_ids.tolist()

    assert users_of(np.array([101.0, 101.0, 7.0])) == [7, 101]
    assert users_of([Decimal("0E-9"), Decimal("7.000000000"), Decimal(7)]) == [0, 7]
    assert users_of([uuid.UUID(int=5)] * 3) == [str(uuid.UUID(int=5))]
    for wrong in (0.5, 2.0**53):
        with pytest.raises(ValueError, match="may have lost digits"):
            users_of(np.array([1, 1, wrong]))


def test_rows_without_events_are_taken_as_they_are():
    log = shop_log().assign(user_id=lambda rows: rows.user_id.factorize()[0], sku=lambda rows: rows.sku.factorize()[0])
    model = small(event_weights=WEIGHTS).fit(log)
    pairs = log[["user_id", "sku"]].drop_duplicates()[:60]
    matrix = scipy.sparse.coo_array(([1.0] * 60, (pairs.user_id, pairs.sku)))
    assert model.evaluate(matrix, keep_seen=True)["ndcg"] == model.evaluate(pairs, keep_seen=True)["ndcg"] > 0
    own = pairs[pairs.user_id == 0]
    row = scipy.sparse.coo_array(([1.0] * len(own), (own.user_id, own.sku)))
    assert model.recommend(history=row)["item"].tolist() == model.recommend(history=own)["item"].tolist()


def test_the_program_weighs_test_events_as_python_does():
    log = shop_log()
    model = small(event_weights=WEIGHTS | {"view": 0}).fit(log)
    model.save("model")
    log.to_parquet("test.parquet")
    scored = run_json("evaluate", "model", "test.parquet", "--keep-seen")
    assert scored["ndcg"] == model.evaluate(log, keep_seen=True)["ndcg"]
    assert (
        scored["ndcg"]
        != run_json("evaluate", "model", "test.parquet", "--keep-seen", "--event-weights", "none")["ndcg"]
    )


def test_a_wide_table_is_refused():
    table = pd.DataFrame({"user": [1, 2, 3], "tea": [4, 0, 5], "jam": [0, 2, 0], "rye": [1, 0, 0]})
    with pytest.raises(ValueError, match="a column for each item"):
        small().fit(table)


def test_a_span_may_be_a_timedelta():
    models = [small(event_weights=WEIGHTS, half_life=span).fit(shop_log()) for span in ("9d", timedelta(days=9))]
    assert (models[0].item_factors == models[1].item_factors).all()


@pytest.mark.parametrize("column", ["user_id", "timestamp"])
def test_a_missing_cell_is_named(column):
    log = shop_log()
    log.loc[5, column] = None
    with pytest.raises(ValueError, match="is missing"):
        small(event_weights=WEIGHTS, half_life="9d").fit(log)
