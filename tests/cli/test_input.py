"""Every form of a file gives the model of the clean file, and every bad one a message that says where."""

import bz2
import gzip
import random
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import bytes_of, ids_of, refusal, rows_of, run, run_json

ROWS = [(user, item, 0.5 + (user * item) % 9 / 2) for user in range(1, 9) for item in range(1, 7) if (user + item) % 3]
TIME = 1424380312


def lines(pattern, end="\n"):
    return "".join(
        pattern.format(u=u, i=i, r=r, comma=str(r).replace(".", ","), t=TIME + n, n=n) + end
        for n, (u, i, r) in enumerate(ROWS)
    )


CLEAN = "user,item,rating\n" + lines("{u},{i},{r}")
QUICK = ["--factors", 2, "--iterations", 1, "--device", "cpu", "--overwrite"]


def trained(*arguments, **options):
    run("train", *arguments, "--output", "model", *QUICK, **options)
    return bytes_of("model")


def written(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


@pytest.fixture
def clean():
    return trained(written("clean.csv", CLEAN))


FORMS = {
    "no header": lines("{u},{i},{r}"),
    "tabs": "user\titem\trating\n" + lines("{u}\t{i}\t{r}"),
    "semicolons and decimal commas": "user;item;rating\n" + lines("{u};{i};{comma}"),
    "decimal commas without a header": lines("{u};{i};{comma}"),
    "semicolons and decimal points": lines("{u};{i};{r}"),
    "pipes": lines("{u}|{i}|{r}"),
    "runs of spaces": lines("  {u}   {i} {r} "),
    "MovieLens": lines("{u}::{i}::{r}::{t}"),
    "a title": "Ratings, exported in March\n\n" + CLEAN,
    "a padded title": "Ratings,,\n,,\n" + CLEAN + ",,\n",
    "comments": "# source: shop\n% two, three, four\n" + lines("{u},{i},{r}"),
    "many comments": 600 * "# licence text\n" + lines("{u},{i},{r}"),
    "a title and many comments": "Ratings\n" + 600 * "% licence\n" + "item,user,rating\n" + lines("{i},{u},{r}"),
    "many comments and a commented header": 200 * "# licence\n" + "# item user rating\n" + lines("{i} {u} {r}"),
    "a commented header": "# item user rating\n" + lines("{i} {u} {r}"),
    "quotes": '"user","item","rating"\n' + lines('"{u}", "{i}" ,"{r}"'),
    "backslash quotes": "user,item,rating,title\n" + lines(r'{u},{i},{r},"a \"b\", c"'),
    "line breaks in a review": "user,review,item,rating\n" + lines('{u},"good,\n""very"" good",{i},{r}'),
    "a BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "lone CRs": CLEAN.replace("\n", "\r"),
    "blank lines": CLEAN.replace("\n", "\n\n  \n"),
    "no final newline": CLEAN.rstrip(),
    "padded cells": "user , item , rating\n" + lines(" {u} , {i} , {r} "),
    "trailing separators": "user,item,rating\n" + lines("{u},{i},{r},"),
    "joined files": CLEAN.replace("\n5,2,", "\nuser,item,rating\n5,2,"),
    "names in any case and order": "Timestamp,RATING,movieId,userId\n" + lines("{t},{r},{i},{u}"),
    "typed names": "user_id:token\titem_id:token\trating:float\n" + lines("{u}\t{i}\t{r}"),
    "unknown names": "who,what,how\n" + lines("{u},{i},{r}"),
    "a pandas index": ",who,what,rating\n" + lines("{n},{u},{i},{r}"),
    "a time before the rating": lines("{u},{i},{t},{r}"),
    "ISO dates": lines("{u},{i},2024-01-31 10:00:00,{r}"),
    "Matrix Market": f"%%MatrixMarket matrix coordinate real general\n%\n9 7 {len(ROWS)}\n" + lines("{u} {i} {r}"),
    "Matrix Market with remarks and odd sizes": (
        f'\ufeff%%MatrixMarket Matrix COORDINATE real general (shop)\r\n\r\n % a\r\n1e+01 "7" +{len(ROWS)} % b\r\n'
        + lines("{u} {i} {r}", "\r\n")
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_text_forms(clean, form):
    assert trained(written("data.txt", FORMS[form])) == clean


@pytest.mark.parametrize("form", ["a BOM and CRLF", "line breaks in a review", "Matrix Market", "lone CRs"])
def test_text_forms_in_shares(form):
    assert trained(written("data.txt", FORMS[form]), ranks=3) == trained(written("clean.csv", CLEAN), ranks=3)


def test_no_file_is_left_out_without_a_word(clean):
    first, *rest = lines("{u},{i},{r}").splitlines(keepends=True)
    written("first.csv", first)
    assert trained("first.csv", written("rest.csv", 500 * "# licence\n" + "".join(rest))) == clean
    job = ["train", "clean.csv", "other.csv", "--output", "model", *QUICK]
    written("other.csv", "#tag,1,2\n")
    assert "other.csv: no rows, only lines that start with #" in run(*job).stderr
    written("other.csv", 200_000 * "# licence\n" + first)
    assert "other.csv: it starts with more than the limit of 1048576 bytes of comments" in refusal(*job)


def test_compressed_files_and_pipes(clean):
    assert trained(written("data.csv.gz", gzip.compress(CLEAN.encode()))) == clean
    assert trained(written("data.csv.bz2", bz2.compress(CLEAN.encode()))) == clean
    assert trained(written("data.csv.zst", pa.compress(CLEAN.encode(), "zstd", asbytes=True))) == clean
    assert trained("/dev/stdin", input=CLEAN) == clean


def test_flags_name_the_columns(clean):
    data = written("data.txt", "a~b~c~d\n" + lines("{comma}~{n}~{i}~{u}"))
    flags = ["--separator", "~", "--decimal-comma", "--user-column", "D", "--item-column", 3, "--value-column", "a"]
    assert trained(data, *flags) == clean
    assert trained(written("data.txt", lines("{u};{i};{r:.3f}").replace("0.500", "5e-1")), "--decimal-point") == clean


def table(rows, id_type=None):
    users, items, ratings = (pa.array(column) for column in zip(*rows, strict=True))
    return pa.table({"rating": ratings, "item_id": items, "user_id": users.cast(id_type or pa.int64())})


def test_parquet_files_and_spark_folders(clean):
    for id_type in (pa.int16(), pa.uint64(), pa.string()):
        pq.write_table(table(ROWS, id_type), "data.parquet", row_group_size=7)
        assert trained("data.parquet") == clean
    Path("parts").mkdir()
    for part in range(5):
        pq.write_table(table(ROWS[part::5]), f"parts/part-{part}.snappy.parquet")
        written(f"parts/.part-{part}.snappy.parquet.crc", b"\0\1")
    written("parts/_SUCCESS", "")
    assert trained("parts") == clean


def test_several_paths_of_different_forms(clean):
    pq.write_table(table(ROWS[:10]), "first.parquet")
    assert trained("first.parquet", written("rest.tsv", "".join(lines("{u}\t{i}\t{r}").splitlines(True)[10:]))) == clean


@pytest.mark.parametrize(
    ("content", "feedback"),
    [
        (lines("{u},{i}"), "implicit"),
        (lines("{u},{i},{t}"), "implicit"),
        ("user,item,when\n" + lines("{u},{i},{t}"), "implicit"),
        ("user,item,plays\n" + lines("{u},{i},{r}"), "implicit"),
        ("user,item,category_id\n" + lines("{u},{i},{n}"), "implicit"),
        (CLEAN, "explicit"),
    ],
)
def test_the_values_decide_the_feedback(content, feedback):
    done = run("train", written("data.csv", content), "--output", "model", *QUICK)
    assert f"{feedback} feedback, since" in done.stderr
    assert "user is" in done.stderr


def test_symmetric_matrices_are_expanded():
    data = written("data.mtx", "%%MatrixMarket matrix coordinate pattern symmetric\n5 5 3\n2 1\n5 5\n5 2\n")
    assert run_json("train", data, "--output", "model", *QUICK)["entries"] == 5
    assert ids_of("model", "user") == ids_of("model", "item") == ["1", "2", "5"]


def test_ids_are_opaque_bytes():
    ids = [b"7", b"007", b"7.0", b"18446744073709551615", b"18446744073709551614", b"caf\xe9", b"a\\b", b"NA", b"#1"]
    trained(written("data.csv", b"user,item\n" + b"".join(user + b",x\n" for user in ids)))
    assert sorted(Path("model/user_ids.txt").read_bytes().splitlines()) == sorted(ids)


@pytest.mark.parametrize("seed", range(4))
def test_tables_read_back_as_written(seed):
    """Odd ids, over several blocks, survive `split` into each kind of file."""
    draw = random.Random(seed)
    names = [str(n) + "".join(draw.choices('ab ,;|:=\\\t"é<', k=draw.randrange(8))) + "." for n in range(300)]
    pairs = {(draw.choice(names), draw.choice(names)): draw.uniform(-5, 5) for _ in range(30000)}
    pq.write_table(table([(*pair, value) for pair, value in pairs.items()], pa.string()), "data.parquet")
    suffix = ["csv", "csv.gz", "csv.zst", "parquet"][seed]
    run("split", "data.parquet", "--train", f"a.{suffix}", "--test", f"b.{suffix}")
    assert trained(f"a.{suffix}", f"b.{suffix}") == trained("data.parquet")
    assert set(ids_of("model", "user")) == set(names)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (CLEAN + "\n9,9\n", f"line {len(ROWS) + 3}: it has 2 fields where 3 are expected"),
        ("1,2\n" + lines("{u},{i},{r}"), "line 1: it has 2 fields"),
        ("user,item,rating\n1,2,3\n1,3,nan\n", "line 3: the value 'nan' is not finite"),
        ("user,item,rating\r\n1,2,3\r\n1,3,-inf\r\n", "line 3: the value '-inf' is not finite"),
        ("user,item,rating\n1,2,1e20\n", "line 2: the value '1e20' is larger than the limit"),
        ("user,item,rating\n1,2,\n", "line 2: the value is missing"),
        ("user,item,rating\n,2,3\n", "line 2: the user id is empty"),
        ('user,item\n1,"a\nb"\n', "line 2: the item id holds a line break"),
        ('user,item\n1,"a\n2,b\n', "line 2: a quote is not closed"),
        ("user,item\n1," + "x" * 5000, "line 2: the item id is longer than 4096 bytes"),
        ("user\titem\trating\n1\t2\t1,234\n", "--decimal-comma"),
        ("user;item;rating\n1;2;3,5\n1;3;1.234\n", "line 3: the value '1.234' has a point"),
        ("user;item;plays\n1;2;35\n1;3;1.200\n", "line 3: the point in '1.200' may mark thousands"),
        ("user,item,rating,plays\n1,2,3,4\n", "either 'rating' or 'plays' could be meant; choose with --value-column"),
        ("1,2,good\n1,3,bad\n", "--value-column"),
        ("user,item,rating\n", "holds no rows"),
        ("", "holds no rows"),
        ("1\n2\n3\n", "one field"),
        ("x" * 3_000_000, "longer than the limit"),
        (CLEAN.encode("utf-16"), "not plain text"),
        ("%%MatrixMarket matrix coordinate real general\n9 9 1000000000000\n1 1 1\n", "claims 1000000000000 entries"),
        ("%%MatrixMarket matrix coordinate real general\n9 9 2\n1 1 1\n", "claims 2 entries, and it holds 1"),
        ("%%MatrixMarket matrix coordinate real general\n9 9 1\n1 10 1\n", "line 3: the index '10' is not from 1 to 9"),
        ("%%MatrixMarket matrix coordinate real general\n9 9\n1 1 1\n", "no line of rows, columns and entries"),
        ("%%MatrixMarket matrix coordinate real general\n9 9.5 1\n1 1 1\n", "columns, '9.5', is not a whole number"),
        ("%%MatrixMarket matrix array real general\n1 1\n1\n", "must be a coordinate matrix"),
    ],
    ids=lambda value: str(value)[-40:],
)
def test_bad_input_is_refused_and_nothing_is_written(content, words, tmp_path):
    message = refusal("train", written("bad.csv", content), "--output", "model", *QUICK)
    assert "bad.csv" in message
    assert words in message
    assert [path.name for path in tmp_path.iterdir()] == ["bad.csv"]


def test_damaged_and_missing_files():
    pq.write_table(table([(1, 2, 3.0), (1, 3, None)]), "null.parquet")
    assert "null.parquet, row 2: the value is missing" in refusal("train", "null.parquet", "--output", "model")
    written("cut.parquet", Path("null.parquet").read_bytes()[:-9])
    written("cut.csv.gz", gzip.compress(CLEAN.encode())[:-20])
    for name in ("cut.parquet", "cut.csv.gz", "absent.csv"):
        assert f"cannot read {name}" in refusal("train", name, "--output", "model")


def test_skipping_bad_rows_is_counted(clean):
    data = written("data.csv", CLEAN.replace("\n5,2,", "\n1,1,x\n2\n5,2,") + ",,3\n")
    assert "skipped 3 bad rows" in run("train", data, "--output", "model", "--skip-bad-rows", *QUICK).stderr
    assert bytes_of("model") == clean


def predicted_pairs(*data, **options):
    """The pairs as they were read, in their order."""
    return [(row["user"], row["item"]) for row in rows_of(run("predict", "model", *data, **options).stdout)]


def test_integer_ids_of_any_size_are_the_ids_of_their_text():
    signed = [7, 0, -5, 99999999, 2**30, 2**63 - 1, -(2**63)]
    unsigned = [7, 2**63, 2**64 - 1]
    texts = ["7", "007", "-5", "-0", str(2**63), str(2**64)]
    columns = [pa.array(signed), pa.array(unsigned, pa.uint64()), pa.array([-5, 3], pa.int8()), pa.array(texts)]
    columns += [column.dictionary_encode() for column in columns]
    Path("parts").mkdir()
    for part, column in enumerate(columns):
        pq.write_table(pa.table({"user": column, "item": column[::-1]}), f"parts/{part}.parquet")
    pairs = [
        (str(u), str(i))
        for column in columns
        for u, i in zip(column.to_pylist(), column[::-1].to_pylist(), strict=True)
    ]
    assert trained(written("data.csv", "user,item\n" + "".join(f"{u},{i}\n" for u, i in pairs))) == trained("parts")
    assert ids_of("model", "user") == sorted({user for user, _ in pairs}, key=lambda text: (len(text), text))
    assert predicted_pairs("parts") == pairs


@pytest.mark.parametrize("threads", [1, 5])
def test_row_groups_of_many_files_keep_their_order(threads):
    draw = random.Random(threads)
    Path("parts").mkdir()
    pairs = []
    for part, (count, group) in enumerate([(300, 7), (40000, 20000), (1, 1), (500, 100), (900, 11)]):
        rows = [(draw.randrange(2**40), f"i{draw.randrange(50)}", 1.0) for _ in range(count)]
        pq.write_table(table(rows), f"parts/{part}.parquet", row_group_size=group)
        pairs += [(str(user), item) for user, item, _ in rows]
    trained("parts")
    assert predicted_pairs("parts", "--threads", threads) == pairs


@pytest.mark.parametrize("ranks", [1, 3])
def test_bad_rows_of_parquet_are_found_in_any_row_group(ranks):
    rows = [(n % 50, f"i{n % 70}", 1.0 + n % 5) for n in range(50000)]
    bad = {19999: (None, "i", None), 20003: (1, " ", 1.0), 20004: (1, None, 1.0), 49000: (-9, "lost", float("inf"))}
    Path("parts").mkdir()
    pq.write_table(table(rows[:10]), "parts/a.parquet")
    pq.write_table(table([bad.get(n, row) for n, row in enumerate(rows)]), "parts/b.parquet", row_group_size=20000)
    pq.write_table(table([(1, "a\nb", 1.0), rows[0]]), "parts/c.parquet")
    assert "b.parquet, row 20000: the user id is empty" in refusal("train", "parts", "--output", "model", ranks=ranks)
    warnings = run("train", "parts", "--output", "model", "--skip-bad-rows", *QUICK, ranks=ranks).stderr
    assert "b.parquet: skipped 4 bad rows; the first is row 20000" in warnings
    assert "c.parquet: skipped 1 bad row; the first is row 1: the item id holds a line break" in warnings
    assert (len(ids_of("model", "user")), len(ids_of("model", "item"))) == (50, 70)


def test_the_first_unreadable_file_is_named():
    Path("parts").mkdir()
    for part in range(8):
        pq.write_table(
            table([([1], 2, 3.0)], pa.list_(pa.int64())) if part == 2 else table(ROWS), f"parts/{part}.parquet"
        )
    written("parts/5.parquet", "PAR1")
    assert "2.parquet: its column 'user_id' is nested" in refusal("train", "parts", "--output", "model")


@pytest.mark.parametrize(("shape", "id_type"), [("uuid", pa.string()), ("catalogue", pa.int64())])
def test_generated_parts_hold_the_events_of_one_file(shape, id_type):
    flags = ["generate", "--shape", shape, "--entries", 5000, "--output"]
    made = run_json(*flags, "parts/")
    assert run_json(*flags, "events.csv") == made
    parts = pq.read_table("parts")
    assert parts.schema.types == [id_type, id_type]
    assert made == {"users": len(parts["user"].unique()), "items": len(parts["item"].unique()), "entries": 5000}
    assert rows_of(Path("events.csv").read_text()) == [{k: str(v) for k, v in row.items()} for row in parts.to_pylist()]
    assert "need a new or empty folder" in refusal(*flags, "parts")
    assert "cannot write events.csv/parts: Not a directory" in refusal(*flags, "events.csv/parts")
