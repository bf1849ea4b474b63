"""What a run says of its data, and `info DATA`."""

from pathlib import Path

import pytest
from conftest import refusal, run, run_json
from shop import WEIGHTS_FLAG, shop_log, write_log

SMALL = ["--factors", 2, "--iterations", 1, "--device", "cpu", "--output", "model"]


def write_rows(rows):
    Path("data.tsv").write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))


def test_info_counts_as_pandas_does():
    log = shop_log()
    write_log(log, "events.csv")
    info = run_json("info", "events.csv", *WEIGHTS_FLAG, "--since", "2026-01-01")
    lengths = log.groupby("user_id").sku.nunique()
    assert (info["rows"], info["users"], info["items"]) == (len(log), len(lengths), log.sku.nunique())
    assert info["user_entries"] == {"min": 1, "median": lengths.median(), "max": lengths.max()}
    assert (info["entries"], info["feedback"], info["warnings"]) == (lengths.sum(), "implicit", [])
    assert (info["values"]["min"], info["values"]["max"]) == (1, 10)
    assert info["times"]["last"] == log.timestamp.max().strftime("%Y-%m-%dT%H:%M:%SZ")
    assert set(info["sample_users"]) < set(log.user_id)
    assert info["sample_items"][0] == "SKU-00000"
    assert "SKU-00000" in run("info", "events.csv").stdout
    assert [path.name for path in Path().iterdir()] == ["events.csv"]


def test_a_shops_price_is_no_rating():
    write_log(shop_log(), "events.csv")
    said = run("train", "events.csv", *SMALL).stderr
    assert "implicit feedback, since there are no values" in said
    assert any("'event_type'" in line and "--event-weights" in line for line in said.splitlines())


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_sample_user_and_item_are_shown(ranks):
    write_rows([("B01", "A1", 5), ("B01", "A2", 3), ("B02", "A1", 2), ("B02", "A3", 5)])
    assert "a user is 'B01', and an item 'A1'" in run("train", "data.tsv", *SMALL, ranks=ranks).stderr


@pytest.mark.parametrize("ranks", [1, 3])
def test_equal_values_are_implicit(ranks):
    write_rows([(user, (user + step) % 12, 1) for user in range(9) for step in (0, 2)])
    assert "implicit feedback, since all values are equal" in run("train", "data.tsv", *SMALL, ranks=ranks).stderr
    assert run_json("train", "data.tsv", *SMALL, "--overwrite", "--feedback", "explicit")["feedback"] == "explicit"


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([(1, 10, 9120), (1, 11, 37), (2, 10, 412), (2, 12, 1), (3, 11, 15300), (3, 12, 88)], "--feedback implicit"),
        ([(row, row % 15, row % 5 + 1) for row in range(30)], "no user has two rows"),
        ([(row // 2, row % 5) for row in range(40)], "40 rows have only 5 items"),
    ],
)
def test_a_shape_that_cannot_be_meant_is_warned_of(rows, words):
    write_rows(rows)
    (warning,) = run_json("info", "data.tsv")["warnings"]
    assert words in warning
    assert run("train", "data.tsv", *SMALL, "--quiet", ranks=2).stderr.count(warning) == 1


@pytest.mark.parametrize("scale", [1, 20])
def test_ordinary_ratings_give_no_warning(scale):
    write_rows([(row // 4, row % 17, (row % 5 + 1) * scale) for row in range(200)])
    assert run("train", "data.tsv", *SMALL, "--quiet").stderr == ""


def test_an_unknown_id_suggests_its_float():
    Path("data.csv").write_text("CustomerID,StockCode\n101.0,A1\n101.0,B2\n102.0,A1\n102.0,C3\n")
    run("train", "data.csv", *SMALL)
    for ranks in (1, 2):
        assert "did you mean '101.0'?" in refusal("recommend", "model", "--user", 101, ranks=ranks)
    assert "did you mean" not in refusal("recommend", "model", "--user", 103)
