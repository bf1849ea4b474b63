"""Files as people keep them, which a careless reader would take for another table."""

import csv
import io
import json
import uuid
import zipfile
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse
from conftest import ids_of, refusal, rows_of, run

TRAIN = ["--output", "model", "--factors", 2, "--iterations", 1, "--device", "cpu", "--overwrite"]


def written(content, name="data.txt"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def parquet(name, **columns):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), name)
    return name


def said(*data, **options):
    return run("train", *data, *TRAIN, **options).stderr


def refused(*data, **options):
    return refusal("train", *data, *TRAIN, **options)


def read(*data):
    """The users, the items, the number of entries, and their mean, which is 0 for implicit feedback."""
    entries = json.loads(run("train", *data, *TRAIN, "--json").stdout)["entries"]
    mean = json.loads(Path("model/model.json").read_text())["mean"]
    return " ".join(ids_of("model", "user")), " ".join(ids_of("model", "item")), entries, round(mean, 4)


def held_out(*data, by="last"):
    run("split", *data, "--by", by, "--train", "train.csv", "--test", "test.csv")
    return [tuple(row[:2]) for row in csv.reader(io.StringIO(Path("test.csv").read_text()))][1:]


BLOCKS = "11:\n501,4,2021-03-01\n502,2,2021-03-02\n503,4,2021-03-05\n12:\n501,5,2021-04-01\n504,4,2021-04-09\n"
REVIEWS = "".join(
    json.dumps({"review_id": f"r{n}", "user_id": user, "business_id": item, "stars": stars, "text": "Cold, late"})
    + "\n"
    for n, (user, item, stars) in enumerate(
        [("u1", "b1", 5.0), ("u1", "b2", 2.0), ("u2", "b1", 4.0), ("u3", "b3", 1.0)]
    )
)
ADJACENCY = "0 10 11 12\n1 10 13\n2 11 12 13\n3 14\n4 10 12 14\n"
WIDE = "user,red kite,blue tit,stars,wren\n1,0,1,0,1\n2,1,0,0,1\n3,0,0,1,0\n4,1,1,0,0\n"
TEXTS = {
    "blocks": (BLOCKS, ("501 502 503 504", "11 12", 5, 3.8)),
    "blocks of users alone": ("1:\n7\n8\n10:\n7\n", ("7 8", "1 10", 3, 0)),
    "a year as a title": ("2024:\n1,2,3\n1,3,5\n", ("1", "2 3", 2, 4)),
    "JSON lines": (REVIEWS, ("u1 u2 u3", "b1 b2 b3", 4, 3)),
    "JSON numbers as written": (
        '{"user": 18446744073709551617, "item": 1.50}\n',
        ("18446744073709551617", "1.50", 1, 0),
    ),
    "JSON lines under a comment": ("# exported, in March\n" + REVIEWS, ("u1 u2 u3", "b1 b2 b3", 4, 3)),
    "pandas with trailing separators": (",0,1,2,\n0,7,30,4,\n1,8,31,2,\n2,8,30,3,\n", ("7 8", "30 31", 3, 3)),
    "ids in braces": ("{a},{b}\n{a},{c}\n", ("{a}", "{b} {c}", 2, 0)),
    "unsigned Matrix Market": (
        "%%MatrixMarket matrix coordinate unsigned-integer general\n%\n2 2 3\n1 1 4\n2 1 2\n2 2 3\n",
        ("1 2", "1 2", 3, 3),
    ),
    "pandas without names": (",0,1,2\n0,7,30,4.0\n1,7,31,2.0\n2,8,30,5.0\n3,9,32,1.0\n", ("7 8 9", "30 31 32", 4, 3)),
    "two of those joined": (",0,1,2\n0,0,1,2\n,0,1,2\n0,0,30,4\n", ("0", "1 30", 2, 3)),
    "spaces and then a tab": ("1 10 4\t71\n1 11 2.5\t72\n2 10 3\t73\n3 12 5\t71\n", ("1 2 3", "10 11 12", 4, 3.625)),
    "names between tabs": ("Ann Lee\tred kite\t4\nBo Li\tblue tit\t2\n", ("Bo Li Ann Lee", "blue tit red kite", 2, 3)),
    "a review's id first": (
        "ReviewID,Rating,ProductID,CustomerEmail\nr1,4,p1,a@x\nr2,2,p2,a@x\nr3,5,p1,b@x\nr4,3,p3,b@x\n",
        ("a@x b@x", "p1 p2 p3", 4, 3.5),
    ),
    "a track's name and number": ("user,track_name,track_number\n1,a,7\n1,b,7\n", ("1", "a b", 2, 0)),
    "codes for both sides": ("shift,customer_email,product_code\nam,a@x,p1\npm,a@x,p2\n", ("a@x", "p1 p2", 2, 0)),
    "inputs and outputs": ("input_id,output_id,score\n1,a,2\n1,b,4\n", ("1", "a b", 2, 3)),
    "minutes of a session": ("user,item,session_minutes\n1,a,2\n1,b,4\n", ("1", "a b", 2, 3)),
    "times a week": ("user,item,times_per_week\n1,a,2\n1,b,4\n", ("1", "a b", 2, 3)),
    "one row for each user": ("1,310,4,7\n2,311,2,7\n3,310,3,8\n", ("1 2 3", "310 311", 3, 3)),
    "floats in text": ("CustomerID,StockCode,Quantity\n101.0,A1,6\n102.0,B2,2\n", ("101.0 102.0", "A1 B2", 2, 0)),
}


@pytest.mark.parametrize("name", TEXTS)
def test_text_is_read_as_it_is_meant(name):
    content, expected = TEXTS[name]
    assert read(written(content)) == expected


def test_a_guessed_value_is_warned_of():
    bands = written("u1\tk1\tfirst band\t210\nu1\tk2\tsecond band\t35\nu2\tk1\tfirst band\t7\n")
    assert read(bands, "--feedback", "explicit") == ("u1 u2", "k1 k2", 3, 84)
    assert "column 4 is taken for the value by a guess" in said(bands)
    loved = written("user,item,love\n1,a,2\n1,b,4\n")
    assert "'love' is taken for the value by a guess" in said(loved)
    assert "is taken for the value by a guess" not in said(loved, "--value-column", "love")


@pytest.mark.parametrize("name", ["price", "UnitPrice", "total_amount", "zip_code", "store"])
def test_prices_and_codes_are_values_only_if_asked(name):
    data = written(f"user,item,event_type,{name}\n1,a,view,20\n1,b,cart,40\n")
    notes = said(data)
    assert f"'{name}' is not taken for the value" in notes
    assert "in 'event_type' counts alike; --event-weights" in notes
    assert read(data)[3] == 0
    assert read(data, "--value-column", name, "--feedback", "explicit")[3] == 30


def test_weighed_events_take_a_value_only_if_it_is_named():
    weights = ["--event-weights", "view=1,cart=3"]
    columns = {"user": [1, 1], "item": ["a", "b"], "rating": [2, 4], "action": ["view", "cart"]}
    for data in (parquet("data.parquet", **columns), written("user,item,rating,action\n1,a,2,view\n1,b,4,cart\n")):
        assert "no value, event is 'action'" in said(data, *weights)
        assert "value is 'rating', event is 'action'" in said(data, *weights, "--value-column", "rating")
    assert "--event-column names one" in refused(written("user,item\n1,a\n"), *weights)


def test_what_another_rank_finds_is_told():
    for part in range(30):
        written("user,item,love\n1,a,2\n" if part == 1 else f"user,item,rating\n{part},b,3\n", f"parts/{part:02}.csv")
    written("# nothing\n", "parts/02.csv")
    notes = said("parts", ranks=3)
    assert "01.csv: 'love' is taken for the value by a guess" in notes
    assert "02.csv: no rows, only lines that start with #" in notes


@pytest.mark.parametrize(
    ("content", "layout"),
    [
        (ADJACENCY, "adjacency"),
        (ADJACENCY.replace(" ", ","), "adjacency"),
        ("0\t10 11 12\n1\t10 13\n3\t14\n", "adjacency"),
        (WIDE, "wide"),
        ("4,1.5,-2.25,99,7,3.5,99\n3,99,4.75,-8,99,0.5,99\n5,6.25,99,2,-1.5,9,4\n", "wide"),
        ("user,10,11,12\n1,40,,7\n2,15,300,\n3,17,,1\n", "wide"),
        (",tea,jam,rye\n0,True,False,True\n1,False,True,True\n", "wide"),
    ],
)
def test_other_layouts_are_refused_by_name(content, layout):
    for flags in ([], ["--skip-bad-rows"]):
        message = refused(written(content), *flags)
        assert f"--layout {layout}" in message
        assert "--skip-bad-rows" not in message


def test_layouts_are_read_when_they_are_named():
    assert read(written(ADJACENCY + "5\n"), "--layout", "adjacency") == ("0 1 2 3 4", "10 11 12 13 14", 12, 0)
    assert read(written("user,items\nann,tea,jam\nbo,tea,\n"), "--layout", "adjacency") == ("bo ann", "jam tea", 3, 0)
    assert read(written(WIDE), "--layout", "wide")[:3] == ("1 2 3 4", "wren stars blue tit red kite", 7)
    assert read(written("1,1.5,2,3\n2,2.5,4,3\n"), "--layout", "rows") == ("1 2", "1.5 2.5", 2, 3)
    assert "line 6: the value 'x' is not a number" in refused(written(WIDE + "5,x,0,0,0\n"), "--layout", "wide")
    assert "line 6: it has 2 fields where 5" in refused(written(WIDE + "5,1\n"), "--layout", "wide")
    assert "does not go with --layout wide" in refused(written(WIDE), "--layout", "wide", "--item-column", 2)
    assert "are for delimited text" in refused(parquet("data.parquet", user=[1], item=[2]), "--layout", "wide")


@pytest.mark.parametrize("ranks", [1, 3])
def test_skipping_is_advised_only_for_a_few_bad_rows(ranks):
    good = [f"{n},{n % 7},3\n" for n in range(600)]
    assert "--skip-bad-rows leaves" in refused(written("".join([*good[:3], "1,2,x\n", "1\n", *good])), ranks=ranks)
    data = written("user,item,rating\n" + "".join(row + 2 * row.replace(",", ";") for row in good))
    message = refused(data, ranks=ranks)
    assert "line 3: it has 1 field" in message
    assert "likely cause" in message
    assert "--skip-bad-rows" not in message
    warning = said(data, "--skip-bad-rows", ranks=ranks)
    assert "skipped 1200 bad rows, which is most of the file" in warning
    assert "not as it was taken to be: comma-separated" in warning


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_bad_row_far_down_a_block_has_its_line(ranks):
    data = written("1:\n" + 70_000 * "501,4,2021-03-01\n" + "2:\n501,4,2021-03-01\n502,x,2021-03-01\n")
    assert "line 70004: the value 'x'" in refused(data, ranks=ranks)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("]", "it is not one JSON object"),
        ("{} {}", "it is not one JSON object"),
        ('{"user_id": "u1", "busi', "it is not one JSON object"),
        ('{"user_id": u1}', "JSON parse error"),
        ('{"user_id": "u1", "stars": 3}', "the item id is empty"),
        ('{"user_id": "u1", "business_id": "b3", "stars": null}', "the value is missing"),
        ('{"user_id": ["u1"], "business_id": "b3", "stars": 3}', "JSON parse error: Column(/user_id)"),
    ],
)
def test_a_bad_line_of_json_loses_no_other(line, words):
    data = written(REVIEWS.replace("\n", f"\n\n{line}\n", 1))
    assert f"line 3: {words}" in refused(data)
    assert read(data, "--skip-bad-rows") == TEXTS["JSON lines"][1]


@pytest.mark.parametrize(
    "content",
    ['[{"user": 1, "item": 2}]', '{\n "user": 1,\n "item": 2\n}\n', '{"user": {"0": 1}, "item": {"0": 2}}'],
)
def test_other_json_is_refused_with_how_to_write_lines(content):
    assert "lines=True" in refused(written(content))


@pytest.mark.parametrize(
    ("kind", "log", "inner"),
    [
        ("Delta", "_delta_log/0.json", "day=1"),
        ("Iceberg", "metadata/v1.metadata.json", "data"),
        ("Hudi", ".hoodie/hoodie.properties", "day=1"),
    ],
)
def test_versioned_tables_are_refused_by_name(kind, log, inner):
    parquet(f"lake/table/{inner}/part-0.parquet", user=[1], item=[2])
    written("{}", f"lake/table/{log}")
    for path in ("lake", "lake/table/", f"lake/table/{inner}"):
        message = refused(path)
        assert f"{kind} table" in message
        assert "Export its present rows" in message


def test_the_keys_of_folders_are_columns():
    parquet("by-rating/rating=1/part-0.parquet", user=[1, 2], item=[10, 11])
    parquet("by-rating/rating=5/part-0.parquet", user=[1, 2], item=[11, 12])
    assert read("by-rating") == ("1 2", "10 11 12", 4, 3)
    parquet("by-date/date=2024-01-02 10%3A30%3A00/app=web/part-0.parquet", user=[1, 2], item=[11, 12])
    parquet("by-date/date=2024-01-02 09%3A30%3A00/app=web/part-1.parquet", user=[1, 2], item=[12, 13])
    assert held_out("by-date") == [("1", "11"), ("2", "12")]
    parquet("by-rating/rating=__HIVE_DEFAULT_PARTITION__/part-0.parquet", user=[1], item=[13])
    assert "row 1: the value is missing" in refused("by-rating")


@pytest.mark.parametrize(
    ("folder", "text"),
    [
        ("client_id=7", "1,a\n2,b\n"),
        ("app_id=web", "user,page\n1,a\n2,b\n"),
        ("frequency=daily", "user,item\n1,a\n2,b\n"),
    ],
)
def test_a_folder_does_not_displace_the_files_own_columns(folder, text):
    written(text, f"data/{folder}/part.csv")
    assert read("data") == ("1 2", "a b", 2, 0)
    assert ("by its place" in said("data")) == ("_id" in folder)


def test_a_folder_gives_the_side_that_its_files_lack():
    for movie in (11, 12):
        written("user,rating\n1,2\n2,4\n" if movie == 11 else "user,rating\n1,3\n", f"data/movie_id={movie}/part.csv")
    assert read("data") == ("1 2", "11 12", 3, 3)


def test_typed_ids_are_their_usual_text():
    uuids = [uuid.UUID(int=10), uuid.UUID(int=2**127 + 13)]
    decimals = [Decimal(0), Decimal(7), Decimal("7.5"), Decimal(10**25)]
    for column, texts in (
        (pa.array([value.bytes for value in uuids], pa.uuid()), f"{uuids[0]} {uuids[1]}"),
        (pa.array(decimals[:2], pa.decimal128(38, 9)), "0 7"),
        (pa.array(decimals, pa.decimal128(38, 9)), f"0 7 7.500000000 {10**25}"),
        (pa.array([101.0, -3.0, 2.0**53 - 1]), f"-3 101 {2**53 - 1}"),
    ):
        pq.write_table(pa.table({"user": column, "item": column}), "data.parquet", store_schema=False)
        assert read("data.parquet")[:2] == (texts, texts)
    for column, words in (
        (pa.array([1.0, 1.5]), "1.5 is not a whole number"),
        (pa.array([1.0, float("nan")]), "is empty"),
        (pa.array([1.0, 2.0**53]), "9007199254740992 is a floating-point number from 2^53 up"),
        (pa.array([1.0, 2.0**24], pa.float32()), "16777216 is a floating-point number from 2^24 up"),
    ):
        assert f"row 2: the user id {words}" in refused(parquet("data.parquet", user=column, item=[1, 2]))


def test_arrow_files_with_views_and_with_damage():
    views = pa.array(["tea", "jam"], pa.string_view())
    table = pa.table({"user": views, "item": pa.DictionaryArray.from_arrays(pa.array([1, 0], pa.uint32()), views)})
    with pa.ipc.new_file("data.arrow", table.schema) as writer:
        writer.write_table(table)
    assert read("data.arrow") == ("jam tea", "jam tea", 2, 0)
    assert "cannot read cut.arrow" in refused(written(Path("data.arrow").read_bytes()[:-20], "cut.arrow"))


def test_archives_that_are_not_a_usable_matrix():
    matrix = scipy.sparse.csr_array([[1, 0, 2], [0, 3, 0], [4, 0, 5.0]])
    scipy.sparse.save_npz("data.npz", matrix, compressed=False)
    assert read("data.npz") == ("0 1 2", "0 1 2", 5, 3)
    whole = Path("data.npz").read_bytes()
    assert "damaged or cut short" in refused(written(whole[:-30], "data.npz"))
    assert "damaged" in refused(written(whole.replace(np.float64(5).tobytes(), np.float64(6).tobytes()), "data.npz"))
    scipy.sparse.save_npz("data.npz", matrix.todia())
    assert "save matrix.tocsr()" in refused("data.npz")
    np.savez("data.npz", ratings=matrix.toarray())
    assert "not a sparse matrix" in refused("data.npz")
    np.savez("data.npz", format="csr", shape=[2, 2], data=[1, 2], indices=[0, 2], indptr=[0, 1, 2])
    assert "its index 2 lies outside its shape" in refused("data.npz")
    matrix.data[3] = np.inf
    scipy.sparse.save_npz("data.npz", matrix)
    assert "entry 4: the value inf is not finite" in refused("data.npz")
    with zipfile.ZipFile("data.zip", "w") as archive:
        archive.writestr("data.csv", "user,item\n1,2\n")
    assert "Save it as UTF-8 CSV" in refused("data.zip")


@pytest.mark.parametrize(
    "dates",
    [
        ["27-04-2021", "03-05-2021", "14-02-2021", "30-01-2021"],
        ["4/27/21", "5/3/21", "2/14/21", "1/30/21"],
        ["27.04.2021 9:05", "27.04.2021 10:00:30", "01.01.2022", "31.12.2021"],
        ['"4/27/2021, 12:05 AM"', "4/27/2021 1:00 AM", "4/27/2021 1:00 PM", "4/27/2021 12:30 PM"],
        ["2021/4/27", "2021/5/3", "2021/2/14", "2021/1/30"],
    ],
)
def test_dates_that_settle_their_order(dates):
    data = written("Member,Date,Product\n1,{},tea\n1,{},jam\n2,{},tea\n2,{},rye\n".format(*dates))
    assert held_out(data) == [("1", "jam"), ("2", "tea")]


def test_dates_that_could_be_either_way_round():
    rows = "user,item,date\n1,tea,03/04/2021\n1,jam,04/03/2021\n"
    split = ["--by", "last", "--train", "a.csv", "--test", "b.csv"]
    for data in (written(rows), parquet("data.parquet", user=[1, 1], item=["tea", "jam"], date=["3/4/21", "4/3/21"])):
        assert "--date-order day-first or month-first" in refusal("split", data, *split, "--skip-bad-rows")
        assert held_out(data, "--date-order", "day-first") == [("1", "tea")]
        assert held_out(data, "--date-order", "month-first") == [("1", "jam")]
        assert read(data)[2] == 2
    late = written(rows + 600 * "2,rye,05/03/2021\n" + "2,tea,13/03/2021\n")
    assert held_out(late) == [("1", "tea"), ("2", "tea")]
    assert "line 604: the time '13/03/2021' is not a month-first date" in refusal(
        "split", late, *split, "--date-order", "month-first"
    )


def test_ids_that_are_not_utf8_never_reach_parquet():
    data = written(b"user,item\n" + b"".join(b"caf\xe9,%d\n" % item for item in range(9)))
    assert "is not UTF-8" in refusal("split", data, "--train", "a.parquet", "--test", "b.parquet")
    said(data)
    assert "is not UTF-8" in refusal("predict", "model", data, "--output", "c.parquet")
    assert not list(Path().glob("*.parquet"))
    assert rows_of(run("predict", "model", data).stdout)[0]["user"] == "caf\udce9"


@pytest.mark.parametrize(
    ("header", "first"), [("order_date", "2026-03-01"), ("seen_at", "1772323200"), ("event_type", "view")]
)
def test_times_and_kinds_of_event_are_not_users_by_their_place(header, first):
    data = written(f"{header},who,what\n{first},ann,tea\n{first},ann,jam\n{first},bo,tea\n")
    assert read(data, "--header")[:3] == ("bo ann", "jam tea", 3)
    assert "'who' is taken for the user by its place" in said(data, "--header")


def test_a_header_of_unknown_names_above_text_is_asked_about():
    assert "pass --header if the first line names" in refused(written("who,what,where\nann,tea,home\nbo,jam,work\n"))


def test_users_that_cannot_be_meant_are_warned_of():
    data = written("shelf,what\n" + "".join(f"{row % 3},{row % 401}\n" for row in range(1000)))
    assert "1000 rows have only 3 users" in said(data)
    assert "columns count from 1" in said(written("item,user\na,1\nb,1\n"), "--user-column", 1)


def test_a_wide_table_after_its_index():
    data = written(",user,tea,jam,rye\n0,ann,4,,1\n1,bo,,2,\n2,cy,5,,\n")
    assert "--layout wide" in refused(data)
    assert read(data, "--layout", "wide") == ("bo cy ann", "jam rye tea", 4, 3)


def test_a_versioned_tables_files_are_refused_when_they_are_listed():
    written("{}", "table/_delta_log/0.json")
    parts = [parquet(f"table/part-{part}.parquet", user=[1, 2], item=[part, 3]) for part in (0, 1)]
    assert "a Delta table" in refused(*parts)
    assert read(parts[0])[2] == 2
