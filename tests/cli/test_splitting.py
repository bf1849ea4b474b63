"""What `split` keeps of its input."""

import json
import uuid
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import bytes_of, refusal, rows_of, run, run_json
from shop import WEIGHTS_FLAG, shop_log, write_log

OUTPUTS = ["--train", "train.csv", "--test", "test.csv"]


def split_of(text, *flags):
    Path("data.csv").write_text(text)
    run("split", "data.csv", *OUTPUTS, *flags)
    return [rows_of(Path(name).read_text()) for name in ("train.csv", "test.csv")]


def pairs_of(rows):
    return [(row["user"], row["item"]) for row in rows]


@pytest.mark.parametrize("source", ["events.csv", "events.parquet", "events.jsonl"])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_split_at_a_date_keeps_every_column(source, suffix):
    log = shop_log()
    log["note"] = [f'said "{row}",\nand left' if row % 7 else "=1+1" for row in range(len(log))]
    write_log(log, "events.csv")
    log.to_parquet("events.parquet", row_group_size=1000)
    log.to_json("events.jsonl", orient="records", lines=True, date_format="iso")
    names = [f"train.{suffix}", f"test.{suffix}"]
    run("split", source, "--by", "time", "--at", "2026-11-24", "--train", names[0], "--test", names[1])
    late = log.timestamp >= "2026-11-24"
    log["timestamp"] = log.timestamp.dt.as_unit("s").astype("int64")
    log = log.rename(columns={"user_id": "user", "sku": "item"})
    for name, rows in zip(names, (log[~late], log[late]), strict=True):
        part = (pd.read_csv if suffix == "csv" else pd.read_parquet)(name).astype({"price": float})
        assert list(part) == ["user", "item", "timestamp", "event_type", "price", "note"]
        assert part.to_dict("list") == rows.to_dict("list")


def test_the_training_file_trains_as_the_window_does():
    write_log(shop_log(), "events.csv")
    flags = [*WEIGHTS_FLAG, "--factors", 2, "--iterations", 1, "--device", "cpu", "--output"]
    run("train", "events.csv", "--until", "2026-11-24", *flags, "expected")
    for steps in ([], WEIGHTS_FLAG):
        run("split", "events.csv", "--by", "time", "--at", "2026-11-24", *steps, *OUTPUTS)
        run("train", "train.csv", *flags, "model", "--overwrite")
        assert bytes_of("model") == bytes_of("expected")


def test_rows_that_are_dropped_take_their_cells_with_them():
    text = (
        "user,item,event,row\n1,a,view,r1\n1,b,ad,r2\n1,,view,r3\n1,c,view,r4\n2,a,view,r5\n3,a,view,r6\n3,b,view,r7\n"
    )
    train, test = split_of(text, "--skip-bad-rows", "--event-weights", "view=1,ad=0", "--min-user-entries", 2)
    kept = sorted((row["row"], row["user"], row["item"]) for row in train + test)
    assert kept == [("r1", "1", "a"), ("r4", "1", "c"), ("r6", "3", "a"), ("r7", "3", "b")]


def test_files_with_different_columns():
    Path("a.csv").write_text("user,item,shop\n1,a,north\n")
    pd.DataFrame({"user": [2], "item": ["b"], "till": ["t7"], "shop": [5]}).to_parquet("b.parquet")
    run("split", "a.csv", "b.parquet", *OUTPUTS, "--test-fraction", 0.0001)
    assert Path("train.csv").read_text() == "user,item,shop,till\n1,a,north,\n2,b,5,t7\n"


@pytest.mark.parametrize(
    ("header", "flags", "names"),
    [
        (
            "session,sku,user_id,item",
            "--user-column session --item-column sku --value-column none",
            "user,item,input_user_id,input_item",
        ),
        ("user,item,rating,dwell", "--value-column none", "user,item,input_rating,input_dwell"),
        ("user,item,stars,rating", "--value-column stars", "user,item,rating,input_rating"),
        ("user,item,rating,2024", "--header", "user,item,rating,column_2024"),
        ("5,5,5,5", "", "user,item,rating,column_4"),
    ],
)
def test_other_columns_do_not_change_how_the_parts_are_read(header, flags, names):
    train, _ = split_of(f"{header}\n1,10,3,7\n1,11,4,8\n2,10,5,9\n", *flags.split(), "--test-fraction", 0.0001)
    assert ",".join(train[0]) == names
    before, after = run_json("info", "data.csv", *flags.split()), run_json("info", "train.csv")
    for key in ("sample_users", "sample_items", "values"):
        assert before[key] == after[key]


def test_pairs_on_both_sides_are_counted():
    Path("data.csv").write_text("user,item,timestamp\n1,a,1\n1,b,2\n1,b,3\n2,a,1\n2,c,4\n2,c,5\n3,a,1\n3,b,2\n")
    done = run("split", "data.csv", "--by", "last", *OUTPUTS, "--json", "--quiet")
    assert json.loads(done.stdout) == {"train": 5, "test": 3, "seen_rows": 2}
    assert "2 of the 3 test rows" in done.stderr
    assert "--keep-seen" in done.stderr
    assert run("split", "data.csv", *OUTPUTS, "--quiet").stderr == ""


@pytest.mark.parametrize("source", ["data.csv", "data.parquet"])
@pytest.mark.parametrize("flags", ["--by last", "--by time --test-fraction 0.3"])
def test_nanoseconds_keep_their_order_and_their_digits(source, flags):
    times = [1700000000123456791, 1700000000123456789, 1700000000123456790]
    rows = pd.DataFrame({"user": 1, "item": list("cab"), "timestamp": times})
    rows.to_csv("data.csv", index=False)
    rows.to_parquet("data.parquet")
    run("split", source, *flags.split(), *OUTPUTS)
    assert Path("test.csv").read_text() == "user,item,timestamp\n1,c,1700000000123456791\n"
    assert pd.read_csv("train.csv").timestamp.tolist() == times[1:]


@pytest.mark.parametrize("zone", [None, "UTC"])
@pytest.mark.parametrize("as_text", [False, True])
def test_dates_keep_their_nanoseconds(zone, as_text):
    times = pa.array([1700000000123456791, 1700000000123456789, 1700000000123456790], pa.timestamp("ns", zone))
    columns = {"user": [1, 1, 1], "item": ["c", "a", "b"], "time": times.cast(pa.string()) if as_text else times}
    pq.write_table(pa.table(columns), "data.parquet")
    run("split", "data.parquet", "--by", "last", *OUTPUTS)
    assert Path("test.csv").read_text() == "user,item,timestamp\n1,c,1700000000123456791\n"


def test_bytes_are_written_as_text():
    order = uuid.UUID(int=10)
    columns = {"order": pa.array([order.bytes], pa.uuid()), "digest": [b"\xff\x00"], "note": [b"late"]}
    pq.write_table(pa.table({"user": [1], "item": [2], **columns}), "data.parquet")
    run("split", "data.parquet", "--test-fraction", 0.0001, *OUTPUTS)
    assert Path("train.csv").read_text() == f"user,item,order,digest,note\n1,2,{order},FF00,late\n"


def test_every_field_of_json_is_kept():
    rows = [{"user": 1, "item": n} for n in range(600)]
    rows[1] |= {"tags": ["NaN", {"a": 1}], "price": float("nan")}
    rows[599] |= {"gift": True}
    Path("data.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    run("split", "data.jsonl", "--test-fraction", 0.000001, *OUTPUTS)
    train = rows_of(Path("train.csv").read_text())
    assert (train[1]["tags"], train[1]["price"], train[1]["gift"]) == ('["NaN",{"a":1}]', "NaN", "")
    assert train[599]["gift"] == "true"
    for nest in ("[" * 30000, "[\n" * 30000):
        Path("data.jsonl").write_text(f'{{"user":1,"item":2}}\n{{"user":1,"item":3,"x":{nest}{"]" * 30000}}}\n')
        assert "line 2" in refusal("split", "data.jsonl", *OUTPUTS)


def test_decayed_ratings_are_written_as_weights():
    train, _ = split_of("user,item,rating,time\n1,a,4,0\n1,b,4,1\n", "--half-life", 1, "--test-fraction", 0.0001)
    assert [(row["count"], row["input_rating"]) for row in train] == [("2", "4"), ("4", "4")]


def test_day_first_dates():
    text = "Member,Date,Product\n1,27-04-2021,tea\n1,03-05-2021,jam\n2,14-02-2021,tea\n2,30-01-2021,rye\n"
    assert sum(map(len, split_of(text))) == 4
    assert pairs_of(split_of(text, "--by", "last")[1]) == [("1", "jam"), ("2", "tea")]


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [("01/02/2021", "03/01/2021", "--date-order"), ("last week", "2021-01-03", "'last week'")],
)
def test_a_random_split_needs_no_dates(first, second, words):
    train, _ = split_of(f"user,item,date\n1,a,{first}\n1,b,{second}\n", "--test-fraction", 0.0001)
    assert [row["date"] for row in train] == [first, second]
    assert words in refusal("split", "data.csv", *OUTPUTS, "--by", "last")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--at 2026-11-24", "needs --by time"),
        ("--by time --at yesterday", "needs a date"),
        ("--by time --at 2027-01-01", "leaves no rows to test"),
        ("--by time --at 2026-01-01", "leaves no rows to train on"),
    ],
)
def test_a_date_that_splits_nothing_is_refused(flags, words):
    write_log(shop_log(users=20), "events.csv")
    assert words in refusal("split", "events.csv", *flags.split(), *OUTPUTS)
    assert not Path("train.csv").exists()


def test_flags_that_are_not_to_be_repeated_are_named():
    Path("log.csv").write_text("who,what,time\n1,a,2026-03-01\n1,b,2026-03-02\n")
    split = ["split", "log.csv", "--by", "last", "--train", "train.csv", "--test", "test.csv"]
    assert "read them without" not in run(*split).stderr
    assert "without the flags that chose those" in run(*split, "--user-column", "who").stderr
    assert "without --half-life" in run(*split, "--half-life", "1d").stderr
