"""Side features, weights by degree and non-negative factors, from the program."""

import gzip
import json
from pathlib import Path

import halfstep
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pytest
from conftest import bytes_of, ids_of, refusal, run, run_json, write_events

SMALL = ["--factors", 4, "--iterations", 3]
POWERS = ["--feedback", "implicit", "--user-power", 0.3, "--item-power", 0.4, "--popularity-power", 0.1]
BOTH = ["--item-features", "items.csv", "--user-features", "users.csv"]


@pytest.fixture(autouse=True)
def items():
    """Items 20 to 23 and users 30 to 32 have no events, and item 0 and user 0 no features."""
    write_events("events.csv")
    draw = np.random.default_rng(0)
    ids = np.arange(1, 24)
    table = pd.DataFrame(
        {
            "title": [f'The "{item}", again' for item in ids],
            "item": ids,
            "tags": [["new", "café", "on sale"][: item % 4] for item in ids],
            "price": np.where(ids % 5 == 0, np.nan, draw.lognormal(2, 1, 23).round(2)),
            "brand_id": np.where(ids == 3, np.nan, 100 + ids % 3),
            "in_stock": ids % 2 == 0,
            "vector": draw.normal(size=(23, 3)).round(3).tolist(),
        }
    )
    table.to_csv("items.csv", index=False)
    pd.DataFrame({"user": range(1, 33), "age": draw.integers(18, 70, 32)}).to_csv("users.csv", index=False)
    return table


def trained(*flags, output="model", **options):
    run("train", "events.csv", "--output", output, "--overwrite", *SMALL, *flags, **options)
    return bytes_of(output)


def test_it_says_what_each_column_was_taken_for():
    said = run("train", "events.csv", "--output", "model", *SMALL, *BOTH).stderr
    for line in [
        "item features: 23 ids in the column 'item', of which 4 are new; 1 with entries have no row",
        "'brand_id' is a category of 3 values",
        "'in_stock' is a category of 2 values",
        "'price' is a number",
        "'tags' is a category of 3 values",
        "'title' is left out, since it is nearly unique",
        "'vector' is an embedding of 3 numbers",
        "user features: 'age' is a number",
    ]:
        assert line in said
    assert ids_of("model", "item") == [str(item) for item in range(24)]
    assert len(run_json("recommend", "model", "--user", 32, "--top", 30)["rows"]) == 24
    described = run_json("info", "model")
    assert {"name": "vector", "kind": "embedding", "features": 3} in described["item_features"]["columns"]
    assert [file["role"] for file in described["provenance"]["files"]] == ["user-features", "item-features", "data"]
    run("train", "--config", "model/job.toml", "--output", "again")
    assert bytes_of("again") == bytes_of("model")


def test_every_form_of_a_catalogue_gives_the_same_model(items):
    expected = trained("--item-features", "items.csv", "--device", "cpu")
    piped = items.assign(tags=items.tags.map("|".join), vector=items.vector.map(lambda own: str(np.array(own))))
    text = piped[::-1].to_csv(sep=";", lineterminator="\r\n", decimal=".", na_rep="NA")
    Path("excel.csv").write_text(f"\ufeff{text}\r\n")
    Path("items.tsv.gz").write_bytes(gzip.compress(items.explode("tags").to_csv(sep="\t", index=False).encode()))
    items.to_json("items.jsonl", orient="records", lines=True)
    items.to_parquet("items.parquet")
    items.to_parquet("parts", partition_cols=["in_stock"], index=False)
    pyarrow.feather.write_feather(pa.Table.from_pandas(items[items.columns[::-1]]), "items.arrow")
    for path in ["excel.csv", "items.tsv.gz", "items.jsonl", "items.parquet", "parts", "items.arrow"]:
        assert trained("--item-features", path, "--device", "cpu") == expected, path


@pytest.mark.parametrize(
    "above",
    [
        "Our range,,,\n,,,\n",
        "Our range\nas of 2026-12-01\n",
        ",Our range,,\nExported,2026-12-01,,\n",
        "Product,,Details,\n",
    ],
)
def test_lines_above_a_catalogues_header_and_its_repeats_change_nothing(above):
    header = "item,kind,colour,price\n"
    rows = [f"{i},{['movie', 'book'][i % 2]},{['red', 'blue', ''][i % 3]},{i}.5\n" for i in range(20)]
    again = '\ufeff"item","kind","colour","price"\r\n'
    Path("clean.csv").write_text(header + "".join(rows))
    Path("saved.csv").write_text(above + header + "".join(rows[:9]) + again + "".join(rows[9:]) + "\ufeff" + header)
    assert trained("--item-features", "saved.csv") == trained("--item-features", "clean.csv")


@pytest.mark.parametrize(
    ("head", "columns"),
    [
        ("ref,kind,colour\nfirst,movie,red\n", ["colour", "kind"]),
        ("Our range,,\nref,kind,colour\nfirst,movie,red\n", ["colour", "kind"]),
        ("ref,kind,red\n4,movie,red\n", ["kind", "red"]),
        ("item,kind,colour\nGame,movie,red\n", ["colour", "kind"]),
        ("sku,kind,colour,,\nfirst,movie,red,check,Bob\n", ["colour", "kind"]),
        ("first,7,,,\nsecond,movie,red,x,y\n", ["2", "3"]),
    ],
)
def test_a_row_of_words_is_not_taken_for_the_header(head, columns):
    *_, last = head.splitlines()
    padding = "," * (last.count(",") - 2)
    rows = ["1,book,red", "2,movie,blue", "3,book,red"]
    Path("words.csv").write_text(head + "".join(f"{row}{padding}\n" for row in rows))
    trained("--item-features", "words.csv")
    assert last.split(",")[0] in ids_of("model", "item")
    assert [column["name"] for column in run_json("info", "model")["item_features"]["columns"]] == columns


@pytest.mark.parametrize("first", ["1,movie,4.5", "1,book,4.5", "a,red,NA", "a,movie,", "a,pink,$4.99"])
def test_a_catalogue_without_a_header_keeps_its_first_row(first):
    Path("bare.csv").write_text(f"{first}\nb,red,1\n3,movie,2\n4,red,3\n")
    said = run("train", "events.csv", "--output", "model", *SMALL, "--item-features", "bare.csv").stderr
    assert "4 ids in the column '1'" in said


@pytest.mark.parametrize(("header", "numbered"), [("# item,kind", False), ("#,item,kind", True)])
def test_a_header_may_look_like_a_comment(header, numbered):
    rows = [f"{i},{['red', 'blue'][i % 2]}\n" for i in range(20)]
    Path("clean.csv").write_text("item,kind\n" + "".join(rows))
    Path("saved.csv").write_text(f"{header}\n" + "".join(f"{i + 1}," * numbered + row for i, row in enumerate(rows)))
    assert trained("--item-features", "saved.csv") == trained("--item-features", "clean.csv")


@pytest.mark.parametrize(
    ("line", "warning"),
    [("Total,", "'Total'; if that is a row of totals"), ("Item_ID,Kind", "'Item_ID'; if that is a header")],
)
def test_a_row_of_totals_or_another_header_is_warned_of(line, warning):
    Path("clean.csv").write_text("item,kind\n1,red\n2,blue\n3,red\n4,blue\n")
    Path("saved.csv").write_text(Path("clean.csv").read_text() + line)
    assert warning in run("train", "events.csv", "--output", "saved", *SMALL, "--item-features", "saved.csv").stderr
    trained("--item-features", "clean.csv")
    assert warning in run("extend", "model", "--output", "later", "--item-features", "saved.csv").stderr


def test_ids_in_an_index_without_a_name_are_not_sought_among_the_features():
    table = pd.DataFrame({"kind": ["red", "blue"] * 10, "rank": range(20)}, index=range(19, -1, -1))
    table.to_csv("unnamed.csv")
    advice = "has 20 of the data's items, and the column 'rank' has 20; give the one with the ids the name item"
    assert advice in refusal("train", "events.csv", "--output", "model", "--item-features", "unnamed.csv", ranks=2)
    table.to_parquet("unnamed.parquet", index=True)
    for form in (table, "unnamed.parquet"):
        with pytest.raises(ValueError, match=advice):
            halfstep.ALS(2, device="cpu").fit("events.csv", item_features=form)
    table.rename_axis("item").to_csv("named.csv")
    trained("--item-features", "named.csv")
    assert "the column 'item', which these features lack" in refusal(
        "extend", "model", "--output", "later", "--item-features", "unnamed.csv"
    )


def test_every_table_of_python_gives_the_model_of_its_file(items):
    models = []
    for table in [items, items.set_index("item"), pa.Table.from_pandas(items), items.to_dict("list"), "items.csv"]:
        halfstep.ALS(factors=4, iterations=3, device="cpu").fit(
            "events.csv", item_features=table, output="model", overwrite=True
        )
        models.append(bytes_of("model"))
    assert models == models[-1:] * 5


@pytest.mark.parametrize(("name", "first_id", "ranks"), [("sku", 10, 1), ("ref", 500, 2)])
def test_the_ids_are_in_the_column_that_has_the_datas(items, name, first_id, ranks):
    def model_with(table):
        table[:-1].to_csv("old.csv", index=False)
        table[-1:].to_csv("new.csv", index=False)
        trained("--item-features", "old.csv", "--user-features", "people.csv", "--device", "cpu", ranks=ranks)
        run("extend", "model", "--item-features", "new.csv", "--output", "later", "--overwrite")
        return bytes_of("later")

    users = pd.read_csv("users.csv")
    users.to_csv("people.csv", index=False)
    expected = model_with(items)
    users.rename(columns={"user": "customer"}).assign(id=users.user + 7).to_csv("people.csv", index=False)
    assert model_with(items.rename(columns={"item": name}).assign(id=items.item + first_id)) == expected


def test_a_column_that_numbers_the_rows_is_not_taken_for_the_ids(items):
    def said_of(table, *flags, **options):
        table.to_csv("table.csv", index=False)
        job = ["train", "events.csv", "--output", "model", "--overwrite", "--item-features", "table.csv"]
        return run(*job, *SMALL, *flags, **options).stderr

    numbered = items.assign(id=range(23))
    assert "in the column 'item'" in said_of(numbered)
    assert "in the column 'item'" in said_of(numbered.assign(item=items.item + 15), "--item-column", "item")
    assert "'brand_id' is a category" in said_of(
        items.dropna(subset="brand_id")[["brand_id", "item"]].rename(columns={"item": "ref"})
    )
    skus = numbered.rename(columns={"item": "sku"})
    assert "in the column 'sku'" in said_of(skus)
    gap = skus.assign(sku=skus.sku.where(skus.sku != 2))
    assert "the id of row 2, in the column 'sku', is empty" in said_of(gap, status=2)
    assert "in the column 'sku', is empty" in refusal(
        "extend", "model", "--item-features", "table.csv", "--output", "later"
    )


def test_how_a_mark_was_read_is_said():
    Path("old.csv").write_text("item;kg\n1;1,5\n2;2,5\n")
    Path("new.csv").write_text("item;kg\n99;1.369\n")
    said = run("train", "events.csv", "--output", "model", *SMALL, "--item-features", "old.csv").stderr
    assert "'kg' is a number; '1,5' is read as 1.5" in said
    extend = ["extend", "model", "--output", "later", "--overwrite", "--quiet", "--item-features"]
    assert "in the column 'kg', '1.369' is read as 1369" in run(*extend, "new.csv").stderr
    assert "is read as" not in run(*extend, "old.csv").stderr


def test_columns_and_their_kinds_can_be_chosen():
    trained(*BOTH, "--feature-columns", "title,brand_id:number")
    manifest = json.loads(Path("model/model.json").read_text())
    assert [tuple(column.values()) for column in manifest["item_features"]["columns"]] == [
        ("brand_id", "number", 1),
        ("title", "category", 19),
    ]
    assert len(manifest["user_features"]["columns"]) == 1


@pytest.mark.parametrize(
    ("text", "flags", "words"),
    [
        (
            "sku,tag\nA1,x\nA2,y\n",
            [],
            "none of the data's items, such as '0'. Its ids are the column 'sku', such as 'A1'",
        ),
        ("item,tag\n1,x\n,y\n", [], "the item id of row 2, in the column 'item', is empty"),
        ("item,tag\n1,x\n2,x\n3,y,z\n", [], "bad.csv: line 4 has 3 fields"),
        ("item,price\n1,1369,00\n", [], "line 2 has 3 fields"),
        ('item,tag\n1,x\n2,x\n3,"y\n', [], "line 4 has a quote that is not closed"),
        ("item,title\n1,x\n2,y\n", [], "none of its columns gives a feature"),
        ("a,,\nb,,\nc,x,y\n2,x,z\n3,w,y\n", [], "none of its columns gives a feature"),
        ("item\n1\n2\n", [], "a column of ids and at least one more"),
        ("user,age\n1,30\n2,40\n", [], "its first column is 'user', and none names the items"),
        ("item,v\n1,[0.5 1]\n2,[0.5]\n", [], "has 1 numbers in the column 'v', which takes 2"),
        ("item,v\n1,2\n2,dear\n", ["--feature-columns", "v:number"], "'2' has 'dear' in the column 'v'"),
        ("item,v\n1,2\n2,3\n", ["--feature-columns", "w"], "--feature-columns names 'w'"),
        ('{"item": 1, "v": {"a": 1}}\n', [], "none of its columns gives a feature"),
        ("item,v\n" + "".join(f"{item},{item}.5\n" for item in range(2, 70)) + "1,call us\n", [], "'1' has 'call us'"),
    ],
)
def test_a_bad_catalogue_is_refused_with_its_cause(text, flags, words):
    Path("bad.csv").write_text(text)
    assert words in refusal("train", "events.csv", "--output", "model", "--item-features", "bad.csv", *flags)
    assert not Path("model").exists()


@pytest.mark.parametrize(
    "flags",
    [[*BOTH, *POWERS], [*BOTH, "--nonnegative"], [*BOTH, "--feature-regularization", 0.001]],
    ids=["powers", "nonnegative", "features-by-cg"],
)
def test_ranks_placements_and_resuming_give_the_same_bytes(device, flags):
    flags = [*flags, *device, "--validation", "events.csv", "--keep-seen"]
    expected = trained(*flags, "--threads", 2)
    assert trained(*flags, "--placement", "sharded", ranks=3) == expected
    run("train", "events.csv", "--output", "halted", "--factors", 4, "--iterations", 1, *flags, "--threads", 1)
    run("train", "events.csv", "--output", "halted", *SMALL, *flags, "--resume", "--placement", "streamed", ranks=2)
    assert bytes_of("halted") == expected


def test_what_makes_no_sense_is_refused_by_name(items):
    trained("--nonnegative", output="positive")
    trained("--item-features", "items.csv")
    job = ["train", "events.csv", "--output", "other", *SMALL]
    assert "--align-to cannot go with --nonnegative" in refusal(*job, "--nonnegative", "--align-to", "model")
    assert "--nonnegative cannot be aligned" in refusal("align", "positive", "--to", "model", "--output", "other")
    assert "--item-power and --popularity-power weigh implicit" in refusal(*job, "--user-power", 0.5)
    assert "--feature-columns needs" in refusal(*job, "--feature-columns", "tags")
    assert "--user-features: the model was trained without" in refusal(
        "recommend", "model", "--user-features", "users.csv"
    )
    items.drop(columns="price").to_csv("fewer.csv", index=False)
    assert "the column 'price', which these features lack" in refusal(
        "extend", "model", "--item-features", "fewer.csv", "--output", "other"
    )
    resumed = ["train", "events.csv", "--output", "model", *SMALL, "--resume"]
    assert "the item features have changed" in refusal(*resumed, "--item-features", "fewer.csv")
    assert "the item features have changed" in refusal(*resumed)


def test_new_ids_are_placed_by_their_features_alone():
    trained(*BOTH, *POWERS)
    Path("launch.csv").write_text(Path("items.csv").read_text().replace(",23,", ",99,"))
    assert run_json("extend", "model", "--item-features", "launch.csv", "--output", "later")["new_items"] == 1
    factors = np.load("later/item_factors.npy")
    assert factors[-1] == pytest.approx(factors[23], rel=1e-6)
    Path("visitor.csv").write_text(f"user,age\nguest,{pd.read_csv('users.csv').age.iloc[-1]}\n")
    guest, twin = (
        run_json("recommend", "later", *flags)["rows"] for flags in (["--user-features", "visitor.csv"], ["--user", 32])
    )
    assert [row["score"] for row in guest] == pytest.approx([row["score"] for row in twin])
    assert "--user-features gives none for 30" in run("recommend", "later", "--history", "events.csv").stderr


def test_odd_cells_and_ids_change_nothing_or_are_warned_of(items):
    expected = trained("--item-features", "items.csv")
    odd = items.assign(price=items.price.map("${}".format).replace("$nan", "#N/A"), more=[{"a": 1}] * len(items))
    odd.to_parquet("odd.parquet")
    assert trained("--item-features", "odd.parquet") == expected

    new = pd.concat([items[-1:]] * 3).assign(
        item=["dear", "placeholder", "7.0"], price=[1e4, 999999, 5], tags=[["NEW"]] * 3
    )
    new.to_csv("new.csv", index=False)
    said = run("extend", "model", "--item-features", "new.csv", "--output", "later").stderr
    assert "in the column 'tags', 3 of the new ids have only values that no id had in training, such as 'NEW'" in said
    assert "the item '7.0', which is taken for another than '7'" in said
    assert np.array_equal(*np.load("later/item_factors.npy")[-2:])
    items[:8].to_csv("few.csv", index=False)
    assert (
        "no row for 12 of the 20 items"
        in run("train", "events.csv", "--output", "few", "--item-features", "few.csv", "--quiet").stderr
    )


@pytest.mark.parametrize(
    ("form", "marks", "separator", "encoding"),
    [
        ("{:,.0f}", ",.", ",", "utf-8"),
        ("{:,.0f}", ".,", ";", "utf-8"),
        ("${:,.2f}", ",.", ",", "utf-8"),
        ("{:,.2f} €", ".,", ";", "cp1252"),
        ("{:,.2f}\u00a0€", "\u202f,", "\t", "utf-8"),
        ("CHF {:,.1f}", "'.", ";", "utf-8"),
        ("{:,.0f} €", ".,", ",", "utf-8"),
        (" R$   {:,.0f}.- ", ".,", "\t", "utf-8"),
        ("{:,.0f} USD", ",.", ";", "utf-8"),
    ],
)
def test_prices_as_a_spreadsheet_shows_them_are_the_same_numbers(form, marks, separator, encoding):
    def spelled(price):
        return form.format(price).translate(str.maketrans(",.", marks))

    def model_with(spell, **saving):
        table = pd.DataFrame({"item": range(21), "price": [spell(97 * item + 12) for item in range(21)]})
        table[:20].to_csv("prices.csv", index=False, **saving)
        table[20:].to_csv("new.csv", index=False, **saving)
        trained("--item-features", "prices.csv")
        run("extend", "model", "--item-features", "new.csv", "--output", "later", "--overwrite")
        return bytes_of("later")

    assert model_with(spelled, sep=separator, encoding=encoding) == model_with(str)


@pytest.mark.parametrize(
    ("text", "mean"),
    [
        ("item;kg\n1;1,369\n2;2,5\n", 1.9345),
        ("item;kg\n1;1.369\n2;2.5\n", 1.9345),
        ('item,kg\n1,"1,369"\n2,"2,5"\n', 1.9345),
        ("item;kg;z\n1;1.369;0.5\n2;2;1.5\n", 1.6845),
        ('item,kg,sizes\n1,1.101,"38,40"\n2,2.101,"40,42"\n', 1.601),
        ('item,rupees\n1,"₹1,29,999"\n2,-₹1\n', 64999),
        ("item,price\n1,$.99\n2,-$.49\n", 0.25),
        ("item;price\n1;,5 €\n2;1.000 €\n", 500.25),
    ],
)
def test_other_numbers_tell_what_a_mark_means(text, mean):
    Path("weights.csv").write_text(text)
    trained("--item-features", "weights.csv")
    assert np.load("model/item_feature_centres.npy")[0] == pytest.approx(mean)


def test_a_spare_id_and_codes_with_commas_are_no_numbers():
    Path("codes.csv").write_text("item_id,id,tag_ids\n" + "".join(f'{i},{i + 7},"{i % 2},5"\n' for i in range(20)))
    said = run("train", "events.csv", "--output", "model", *SMALL, "--item-features", "codes.csv").stderr
    assert "'id' is left out" in said
    assert "'tag_ids' is a category" in said


def test_lists_of_sizes_are_a_category():
    Path("shoes.csv").write_text("item,sizes\n" + "".join(f"{i},{['7.5|8', '9'][i % 2]}\n" for i in range(20)))
    said = run("train", "events.csv", "--output", "model", *SMALL, "--item-features", "shoes.csv").stderr
    assert "'sizes' is a category of 3 values" in said


def test_dropped_ids_are_placed_by_their_features_with_a_warning():
    Path("rare.csv").write_text("user,item,rating\n1,23,5\n")
    job = ["train", "events.csv", "rare.csv", "--output", "model", *SMALL, *BOTH, "--quiet"]
    said = run(*job, "--min-item-entries", 2).stderr
    assert "items that the limits on entries dropped" in said
    assert "users that the limits" not in said
    Path("rare.csv").write_text("user,item,rating\n31,23,5\n")
    assert run_json(*job, "--overwrite", "--min-item-entries", 2)["dropped"]["light_users"] == 1
    assert "23" in ids_of("model", "item")
    assert "the limits" not in run(*job, "--overwrite").stderr


def test_a_price_that_stands_for_none_leaves_the_others_their_scale():
    def scale_with(last_price):
        Path("prices.csv").write_text("item,price\n" + "".join(f"{i},{i + 0.5}\n" for i in range(19)) + last_price)
        trained("--item-features", "prices.csv")
        return np.load("model/item_feature_scales.npy")

    assert scale_with("19,999999\n") == pytest.approx(scale_with(""))


def test_extending_keeps_rows_that_were_trained_to_zero():
    trained("--nonnegative", "--regularization", 10)
    assert not np.load("model/item_factors.npy").any(axis=1).all()
    assert not np.load("model/user_factors.npy").any(axis=1).all()
    counts = run_json("extend", "model", "events.csv", "--output", "later")
    assert (counts["new_users"], counts["new_items"]) == (0, 0)
    assert np.array_equal(np.load("later/item_bias.npy"), np.load("model/item_bias.npy"))


def test_a_table_of_users_leaves_the_trained_ones_their_lists():
    trained(*BOTH)
    assert (
        run("recommend", "model", "--user", 5, "--user-features", "users.csv").stdout
        == run("recommend", "model", "--user", 5).stdout
    )


def test_tune_tells_of_the_columns_before_it_searches():
    said = run("tune", "events.csv", "--output", "model", *SMALL, *BOTH, "--trials", 1).stderr
    assert said.index("'price' is a number") < said.index("trial")
    assert "search: explicit feedback, since the values are ratings" in said
    assert "drop held-out rows too" not in said
    Path("rare.csv").write_text("user,item,rating\n1,23,5\n")
    limited = ["events.csv", "rare.csv", "--output", "limited", *SMALL, "--trials", 1, "--min-item-entries", 2]
    assert "drop held-out rows too" in run("tune", *limited).stderr


def test_a_trial_of_tune_scores_as_its_options_do_alone(sample):
    run("split", sample, "--train", "train.csv", "--test", "test.csv")
    pd.DataFrame({"item": range(300), "kind": [f"k{item % 7}" for item in range(300)]}).to_csv("items.csv", index=False)
    job = [
        "train.csv",
        "--validation",
        "test.csv",
        "--feedback",
        "implicit",
        "--item-features",
        "items.csv",
        "--factors",
        4,
        "--iterations",
        6,
        "--overwrite",
        "--output",
        "model",
    ]
    trials = run_json("tune", *job, "--trials", 16, "--max-factors", 4)["trials"]
    searched = ["regularization", "alpha", "user_power", "item_power", "popularity_power", "feature_regularization"]
    assert all(len({trial[key] for trial in trials}) > 1 for key in searched)
    last = [trial for trial in trials if not trial["given_up"]][-1]
    flags = [word for key in searched for word in (f"--{key.replace('_', '-')}", last[key])]
    run("train", *job[:7], *job[9:], "--factors", last["factors"], *flags)
    assert run_json("evaluate", "model", "test.csv")["ndcg"] == last["ndcg"]
