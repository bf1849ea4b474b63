"""The program's questions, against NumPy. tests/python/test_questions.py goes through each in depth."""

import io
from pathlib import Path

import pandas as pd
import pytest
from answers import Oracle, assert_lists, ratings_table
from conftest import bytes_of, refusal, run, run_json

DATA = ratings_table()


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("asked")
    DATA.to_csv(folder / "data.csv", index=False)
    run("train", folder / "data.csv", "--output", folder / "model", "--factors", 5, "--device", "cpu")
    return folder / "model"


@pytest.fixture
def oracle(model):
    return Oracle(model)


def table(*arguments, **options):
    return pd.read_csv(io.StringIO(run(*arguments, **options).stdout))


def test_a_file_of_users_with_blocks_and_strangers(model, oracle, device):
    users = ["eve", *oracle.users[::-1]]
    Path("users.csv").write_text("\ufeffUser ID\r\n" + "".join(f'"{user}"\r\n' for user in users))
    best = oracle.unseen("u3").idxmax()
    Path("pairs.csv").write_text(f"user,item\nu3,{best}\neve,100\nu3,new\n")
    query = ["recommend", model, "--users", "users.csv", "--block-pairs", "pairs.csv", *device]
    assert "no user 'eve'" in refusal(*query)
    expected = {user: oracle.unseen(user) for user in users[1:]} | {"u3": oracle.unseen("u3").drop(best)}
    skipped = table(*query, "--unknown", "skip")
    assert list(skipped) == ["user", "rank", "item", "score"]
    assert_lists(skipped, expected)
    filled = table(*query, "--unknown", "popular", ranks=3)
    assert_lists(filled, {"eve": oracle.popularity[1:]} | expected)
    assert filled["source"].tolist() == ["popular"] * 10 + ["model"] * len(skipped)
    assert "is an input" in refusal(*query, "--unknown", "skip", "--output", "pairs.csv")


def test_an_empty_file_of_users_means_nobody(model):
    Path("users.txt").write_text("user\n")
    done = run("recommend", model, "--users", "users.txt")
    assert (done.stdout, "holds no ids" in done.stderr) == ("user,rank,item,score\n", True)
    assert run_json("recommend", model, "--users", "users.txt") == {"rows": []}
    run("recommend", model, "--users", "users.txt", "--output", "lists.parquet")
    assert pd.read_parquet("lists.parquet").shape == (0, 4)


def test_candidates_and_histories_of_the_models_users(model, oracle, device):
    offered = DATA[:40].astype(str)
    offered.to_parquet("offered.parquet")
    lists = table("recommend", model, "--candidates", "offered.parquet", "--keep-seen", *device)
    by_user = offered.groupby("user")["item"].unique()
    assert_lists(lists, {user: oracle.scores.loc[user, by_user[user]] for user in oracle.users if user in by_user})

    rows = pd.DataFrame({"user": "u2", "item": oracle.unseen("u2").index[:3], "rating": [5, 1, 4]})
    rows.to_csv("today.csv", index=False)
    lists = table("recommend", model, "--history", "today.csv", "--same-users", "--top", 99, *device)
    assert_lists(lists, {"u2": oracle.scores_from(rows)[oracle.unseen("u2").index[3:]]}, 99, 1e-4)
    assert "needs --history" in refusal("recommend", model, "--same-users")


def test_similar_users_and_audiences(model, oracle, device):
    assert_lists(table("similar", model, "--user", "u7", *device), {"u7": oracle.cosines("user", "u7")})
    assert "cannot go with --item" in refusal("similar", model, "--user", "u7", "--item", 100)
    expected = {item: oracle.scores[item][~oracle.seen[item]] for item in oracle.items}
    lists = table("audience", model, *device, ranks=2)
    assert list(lists) == ["item", "rank", "user", "score"]
    assert_lists(lists, expected)
    assert_lists(
        table("audience", model, "--item", 120, "--item", "new", "--unknown", "skip"), {"120": expected["120"]}
    )


def test_a_few_lists_need_no_gpu(model):
    assert "needs no GPU" in run("recommend", model, "--user", "u1").stderr
    assert "needs no GPU" not in run("recommend", model).stderr


def test_an_explanation_adds_up(model, oracle):
    query = ["explain", model, model.parent / "data.csv", "--item", 130, "--user"]
    parts = table(*query, "u4", "--top", 99)
    assert list(parts) == ["user", "item", "because", "contribution"]
    assert parts["contribution"].sum() == pytest.approx(oracle.scores_from(DATA[DATA["user"] == "u4"])["130"], abs=1e-5)
    assert table(*query, "u4", "--top", 1)["because"].tolist() == [parts["because"][0], "(mean)", "(item bias)"]
    assert "no rows of user 'eve'" in refusal(*query, "eve")


def test_predictions_fall_back_and_are_clipped(model, oracle):
    user, item = oracle.scores.stack().idxmin()
    Path("pairs.csv").write_text(f"user,item\n{user},{item}\neve,100\n")
    scores = table("predict", model, "pairs.csv", "--unknown", "baseline", "--clip")["score"]
    assert scores.tolist() == pytest.approx([1, oracle.mean + oracle.bias["item"]["100"]])
    assert table("predict", model, "pairs.csv", "--unknown", "skip")["score"].tolist() == pytest.approx(
        [oracle.scores[item][user]]
    )


def test_a_model_is_extended_twice_in_place(model, oracle, device):
    Path("new.csv").write_text("user,item,rating\neve,100,5\neve,hat,4\nu1,hat,2\n")
    counts = run_json("extend", model, "new.csv", "--output", "more", *device, ranks=2)
    assert counts == {"users": 81, "items": len(oracle.items) + 1, "new_users": 1, "new_items": 1}
    more = Oracle("more")
    assert more.scores.loc[oracle.users, oracle.items].equals(oracle.scores)
    assert more.scores.loc["eve"].tolist() == pytest.approx(
        more.scores_from(pd.read_csv("new.csv")[:2]).tolist(), abs=1e-4
    )
    before = bytes_of("more")
    assert "--overwrite" in refusal("extend", "more", "new.csv", "--output", "more")
    run("extend", "--config", "more/job.toml", "--output", "again", *device)
    assert "no factors were added" in run("extend", "more", "new.csv", "--output", "more", "--overwrite").stderr
    assert bytes_of("more") == bytes_of("again") == before


def test_block_lists_of_unknown_ids_and_filters_that_leave_nothing(model):
    Path("gone.txt").write_text("hat\ncoat\n")
    done = run("recommend", model, "--user", "u1", "--block", "gone.txt")
    assert (len(done.stdout.splitlines()), "lacks 2 of the items in gone.txt" in done.stderr) == (11, True)
    Path("none.txt").touch()
    assert "rules out every item" in run("recommend", model, "--allow", "none.txt").stderr


def test_json_has_the_rows_of_the_csv(sample):
    run("train", sample, "--output", "model", "--factors", 2, "--iterations", 1, "--device", "cpu")
    query = ["recommend", "model", "--top", 3, "--device", "cpu"]
    assert pd.DataFrame(run_json(*query)["rows"]).astype(float).to_numpy() == pytest.approx(table(*query).to_numpy())


def test_ranks_refuse_a_list_that_only_the_first_can_read(model):
    assert "no pipe" in refusal("recommend", model, "--block", "/dev/stdin", "--device", "cpu", ranks=2, input="100\n")


@pytest.mark.parametrize("name", ["header.csv", "nothing.csv", "nothing.parquet"])
def test_there_may_be_no_pairs_to_block(model, name):
    DATA[:0].to_csv("header.csv", index=False)
    DATA[:0].to_parquet("nothing.parquet")
    Path("nothing.csv").touch()
    query = ["recommend", model, "--user", "u1"]
    assert run(*query, "--block-pairs", name).stdout == run(*query).stdout


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_a_list_of_ids_may_be_a_column_among_others(model, oracle, separator):
    best = oracle.unseen("u1").idxmax()
    columns = {"title": ['a, "b"; c'], "movieId": [best], "userId": ["u1"]}
    pd.DataFrame(columns).to_csv("both.csv", sep=separator, index=False)
    assert_lists(
        table("recommend", model, "--users", "both.csv", "--block", "both.csv"), {"u1": oracle.unseen("u1").drop(best)}
    )
