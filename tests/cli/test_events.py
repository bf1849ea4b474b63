"""Preparing a log of events."""

import json
from pathlib import Path

import pandas as pd
import pytest
from conftest import ROOT, bytes_of, refusal, rows_of, run, run_json
from shop import ALL_STEPS, WEIGHTS, WEIGHTS_FLAG, flags_of, prepared, shop_log, write_log

SMALL = ["--factors", 4, "--iterations", 2, "--device", "cpu"]


@pytest.fixture
def log():
    events = shop_log()
    write_log(events, "events.csv")
    return events


def model_of(rows, *flags):
    rows.to_parquet("prepared.parquet", index=False)
    run("train", "prepared.parquet", *flags, "--output", "expected", "--overwrite")
    return bytes_of("expected")


@pytest.mark.parametrize(
    "steps",
    [
        {"since": "2026-10-01", "until": "2026-11-01"},
        {"event_weights": WEIGHTS | {"view": 0.5}},
        {"half_life": "10d"},
        {"half_life": "10d", "decay_from": "user"},
        {"max_user_entries": 12},
        {"min_user_entries": 6, "min_item_entries": 6},
        ALL_STEPS,
        ALL_STEPS | {"decay_from": "user"},
    ],
    ids=" ".join,
)
def test_steps_give_the_model_that_pandas_does(log, steps):
    expected = model_of(prepared(log, **steps), *SMALL)
    for ranks in (1, 3):
        run("train", "events.csv", *flags_of(steps), *SMALL, "--output", "model", "--overwrite", ranks=ranks)
        assert bytes_of("model") == expected


def test_counts_are_limited_alike_among_many_users_and_in_long_histories():
    log = shop_log(users=12_000, shelves=200)
    regular = log[log.sku < "SKU-03000"].assign(user_id="regular")
    log = pd.concat([log, regular]).sort_values("timestamp", ignore_index=True)
    log.to_parquet("events.parquet", index=False)
    steps = {"max_user_entries": regular.sku.nunique(), "min_user_entries": 7, "min_item_entries": 9}
    rows = prepared(log, event_weights=WEIGHTS, **steps)
    assert len(log) > len(rows) > 100_000 and "regular" in set(rows.user)
    expected = model_of(rows, *SMALL)
    for ranks in (1, 3):
        run("train", "events.parquet", *WEIGHTS_FLAG, *flags_of(steps), *SMALL, "--output", ranks, ranks=ranks)
        assert bytes_of(str(ranks)) == expected


@pytest.mark.parametrize("form", ["s", "ms", "us", "ns", "parquet", "zoned", "zone apart", "compact"])
def test_times_may_be_in_any_usual_form(log, form):
    expected = model_of(prepared(log, **ALL_STEPS), *SMALL)
    if form == "zoned":
        log["timestamp"] = log.timestamp.dt.tz_convert("Etc/GMT-9").map(pd.Timestamp.isoformat)
    elif form == "zone apart":
        log["timestamp"] = log.timestamp.dt.tz_convert("Etc/GMT+5").dt.strftime("%Y-%m-%d %H:%M:%S %z")
    elif form == "compact":
        log["timestamp"] = log.timestamp.dt.strftime("%Y%m%d%H%M%S").astype(int)
    elif form != "parquet":
        log["timestamp"] = log.timestamp.dt.as_unit(form).astype("int64")
    log.astype({"event_type": "category"}).to_parquet("events.parquet", index=False)
    run("train", "events.parquet", *flags_of(ALL_STEPS), *SMALL, "--output", "model")
    assert bytes_of("model") == expected


@pytest.mark.parametrize(
    "stored",
    [
        {"row_group_size": 3000},
        {"dictionary_pagesize_limit": 1},
        *(
            {"use_dictionary": False, "column_encoding": {"event_type": encoding}}
            for encoding in ("PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY")
        ),
    ],
    ids=str,
)
def test_kinds_of_event_may_be_in_any_encoding_of_parquet(log, stored):
    log.to_parquet("events.parquet", index=False, **stored)
    run("train", "events.parquet", *WEIGHTS_FLAG, *SMALL, "--output", "model")
    assert bytes_of("model") == model_of(prepared(log, event_weights=WEIGHTS), *SMALL)


def test_one_job_file_prepares_tunes_trains_and_reports(log):
    result = run_json("tune", "--config", ROOT / "configs/shop.toml", "--trials", 3, "--factors", 8, "--device", "cpu")
    searched = "factors", "regularization", "alpha", "user_power", "item_power", "popularity_power"
    best = [word for key in searched for word in (f"--{key.replace('_', '-')}", result["best"][key])]
    rows = prepared(log, event_weights=WEIGHTS, max_user_entries=500, min_user_entries=2, min_item_entries=3)
    assert bytes_of("model") == model_of(rows, *best, "--device", "cpu")
    assert result["dropped"]["heavy_users"] == 1
    assert result["best"]["ndcg"] > 2 * result["baseline"]["ndcg"]
    report = Path("model/report.html").read_text()
    assert all(words in report for words in ("95% interval", "Training entries", f"{result['best']['ndcg']:.4g}"))
    run("train", "--config", "model/job.toml", "--output", "again")
    assert bytes_of("again") == bytes_of("model")


@pytest.mark.parametrize("ranks", [1, 3])
def test_tuning_on_the_last_week_scores_as_a_split_there_does(log, ranks):
    late = log.timestamp > log.timestamp.max() - pd.Timedelta(days=7)
    write_log(log[~late], "before.csv")
    write_log(log[late], "after.csv")
    flags = [*WEIGHTS_FLAG, *SMALL, "--trials", 2, "--overwrite", "--output", "model"]
    expected = run_json("tune", "before.csv", "--validation", "after.csv", *flags)
    result = run_json("tune", "events.csv", "--validation-last", "7d", *flags, ranks=ranks)
    assert [trial["ndcg"] for trial in result["trials"]] == [trial["ndcg"] for trial in expected["trials"]]
    assert result["entries"] > expected["entries"]


def test_every_dropped_row_is_counted_and_the_model_records_the_steps(log):
    done = run("train", "events.csv", *flags_of(ALL_STEPS), *SMALL, "--output", "model", "--json", ranks=2)
    dropped = json.loads(done.stdout)["dropped"]
    order = {
        "outside_window": ["since", "until"],
        "weightless": ["event_weights"],
        "rows_of_heavy_users": ["max_user_entries"],
        "rows_of_light_ids": ["min_user_entries", "min_item_entries"],
    }
    left, steps = len(log), {}
    for count, keys in order.items():
        steps |= {key: ALL_STEPS[key] for key in keys}
        left -= dropped[count]
        assert left == len(prepared(log, **steps))
        assert f" {dropped[count]} rows" in done.stderr
    manifest = run_json("info", "model")
    assert (manifest["dropped"], manifest["preparation"]["half_life"]) == (dropped, "30d")


def test_a_history_takes_the_models_weights_and_decay_alone(log):
    run("train", "events.csv", *flags_of(ALL_STEPS), *SMALL, "--output", "model")
    history = log[log.timestamp < "2026-09-05"].assign(user_id=lambda rows: "new-" + rows.user_id.str[-1])
    write_log(history, "history.csv")
    prepared(history, event_weights=ALL_STEPS["event_weights"], half_life="30d").to_csv("weighed.csv", index=False)
    lists = run("recommend", "model", "--history", "history.csv").stdout
    plainly = ["--event-weights", "none", "--half-life", "none"]
    assert len(rows_of(lists)) == 160
    assert lists == run("recommend", "model", "--history", "weighed.csv", *plainly).stdout
    assert lists != run("recommend", "model", "--history", "history.csv", *plainly).stdout


def test_a_named_value_multiplies_the_weight(log):
    run("train", "events.csv", *WEIGHTS_FLAG, "--value-column", "price", *SMALL, "--output", "model")
    rows = prepared(log, event_weights=WEIGHTS)
    assert bytes_of("model") == model_of(rows.assign(count=rows["count"] * log.price.astype("float32")), *SMALL)


def test_a_validation_file_needs_no_events(log):
    log[["user_id", "sku"]].assign(sku=log.sku[::-1].to_numpy()).to_csv("pairs.csv", index=False)
    result = run_json("train", "events.csv", *flags_of(ALL_STEPS), *SMALL, "--validation", "pairs.csv", "--output", "m")
    assert result["validation"]["ndcg"] > 0


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--event-weights view=1", "of the kind 'cart', 'purchase'"),
        ("--event-weights view=0,cart=0,purchase=0", "every event has the weight 0"),
        ("--event-weights view:1", "a list such as"),
        ("--event-weights view=1,view=2", "twice"),
        ("--event-weights view=1,cart=3,purchase=10 --feedback explicit", "weigh implicit feedback"),
        ("--event-column event_type", "needs --event-weights"),
        ("--since 2027-01-01", "the times run from 2026-09-01T"),
        ("--since 2026-02-30", "needs a date"),
        ("--since 2026-10-02 --until 2026-10-01", "is not before"),
        ("--since 2026-10-02 --time-column none", "--time-column"),
        ("--half-life 30", "needs a unit, as in 30d"),
        ("--until 2027", "needs one such as 2026-01-31"),
        ("--half-life 1w", "with s, m, h or d"),
        ("--decay-from user", "needs --half-life"),
        ("--min-user-entries 1000", "no row is left"),
    ],
)
@pytest.mark.parametrize("ranks", [1, 2])
def test_steps_that_cannot_be_meant_are_refused(log, flags, words, ranks):
    assert words in refusal("train", "events.csv", *flags.split(), *SMALL, "--output", "model", ranks=ranks)
    assert not Path("model").exists()


def test_test_rows_of_no_value_are_counted():
    Path("train.csv").write_text("user,item\n1,a\n2,b\n2,c\n")
    Path("test.csv").write_text("user,item,quantity\n1,b,0\n1,c,2\n2,a,0\n")
    run("train", "train.csv", "--factors", 2, "--output", "model")
    done = run("evaluate", "model", "test.csv", "--json")
    assert json.loads(done.stdout)["unwanted_rows"] == 2
    assert "2 of the test rows have a value of 0 or less" in done.stderr


def test_times_of_several_kinds_are_aged_alike():
    rows = "user,item,time\n1,a,{}\n1,b,{}\n2,a,{}\n"
    Path("mixed.csv").write_text(rows.format(1772323200000, 202603020000, 1772496000))
    Path("dates.csv").write_text(rows.format("2026-03-01", "2026-03-02", "2026-03-03"))
    for name in ("mixed", "dates"):
        run("train", f"{name}.csv", "--half-life", "1d", *SMALL, "--output", name)
    assert bytes_of("mixed") == bytes_of("dates")


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_time_far_in_the_future_is_named(ranks):
    Path("log.csv").write_text("user,item,time\n1,a,2026-03-01\n1,b,2026-03-02\n2,a,9999-12-31\n")
    said = run("train", "log.csv", "--half-life", "30d", *SMALL, "--output", "model", ranks=ranks).stderr
    assert "leaves 2 of 3 rows less than a millionth of their value. The latest time is 9999-12-31" in said


def test_a_history_without_times_is_told_of_the_models_decay(log):
    run("train", "events.csv", "--half-life", "30d", *SMALL, "--output", "model")
    log[["user_id", "sku"]].to_csv("history.csv", index=False)
    assert "--half-life none" in refusal("recommend", "model", "--history", "history.csv")


def test_resuming_names_the_step_that_changed(log):
    job = ["train", "events.csv", *SMALL, "--output", "model", "--resume"]
    run(*job, "--half-life", "30d")
    assert "--half-life was 30d and is now 7d" in refusal(*job, "--half-life", "7d")
