"""`evaluate` and validation, against the definitions of docs/evaluation.md worked out in NumPy and pandas."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import ids_of, refusal, run, run_json, scores_of

RANKING = ["recall", "ndcg", "precision", "map", "hit_rate"]
Z = 1.959963984540054


def draw_rows(rng, users, items, count):
    def skewed(size):
        return (size * rng.random(count) ** 2).astype(int)

    rows = pd.DataFrame({"user": skewed(users), "item": skewed(items)}).astype(str)
    return rows.assign(rating=rng.integers(1, 6, count))


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """The test rows have repeats, trained pairs and unknown ids. The other models have other users and items."""
    folder = tmp_path_factory.mktemp("shop")
    rng = np.random.default_rng(1)
    for name, shape in {"train": (60, 40, 600), "other": (50, 44, 500), "test": (70, 46, 400)}.items():
        draw_rows(rng, *shape).to_csv(folder / f"{name}.csv", index=False)
    for feedback in ("explicit", "implicit"):
        for data, name in (("train", feedback), ("other", f"other-{feedback}")):
            flags = ["--feedback", feedback, "--factors", 4, "--iterations", 3, "--device", "cpu"]
            run("train", folder / f"{data}.csv", "--output", folder / name, *flags)
    return folder


def read(path):
    return pd.read_csv(path, dtype={"user": str, "item": str})


def metrics_of(listed, wanted, k):
    hits = np.array([item in wanted for item in listed[:k]], float)
    places = np.arange(1, len(hits) + 1)
    most = min(k, len(wanted))
    return {
        "recall": hits.sum() / len(wanted),
        "ndcg": (hits / np.log2(places + 1)).sum() / (1 / np.log2(np.arange(most) + 2)).sum(),
        "precision": hits.sum() / k,
        "map": (hits * hits.cumsum() / places).sum() / most,
        "hit_rate": float(hits.any()),
    }


class Reference:
    def __init__(self, model, train, keep_seen=False, allowed=lambda item: True, popular=False):
        self.scores = pd.DataFrame(scores_of(model), ids_of(model, "user"), ids_of(model, "item"))
        pairs = read(train).drop_duplicates(["user", "item"])
        self.seen = pairs.groupby("user")["item"].agg(set).to_dict()
        self.counts = pairs["item"].value_counts()[self.scores.columns]
        self.keep_seen, self.allowed, self.popular = keep_seen, allowed, popular

    def can_list(self, user, item):
        return self.allowed(item) and (self.keep_seen or item not in self.seen.get(user, ()))

    def with_users(self, test):
        return test if self.popular else test[test["user"].isin(self.seen)]

    def scorable(self, test):
        test = self.with_users(test)
        return test[[self.can_list(*pair) for pair in zip(test["user"], test["item"], strict=True)]]

    def list_of(self, user, baseline):
        scores = self.counts if baseline or user not in self.seen else self.scores.loc[user]
        return [item for item in (-scores).sort_values(kind="stable").index if self.can_list(user, item)]

    def by_user(self, test, k, baseline=False):
        wanted = self.scorable(test).groupby("user")["item"].agg(set)
        rows = {user: metrics_of(self.list_of(user, baseline), items, k) for user, items in wanted.items()}
        table = pd.DataFrame(rows).T
        return table.assign(entries=[len(self.seen.get(user, ())) for user in rows], test_items=wanted.map(len))

    def figures(self, test, k, baseline=False):
        table = self.by_user(test, k, baseline)
        counts = self.counts[[item for user in table.index for item in self.list_of(user, baseline)[:k]]]
        return table[RANKING].mean().to_dict() | {
            "coverage": counts.index.nunique() / len(self.counts),
            "novelty": -np.log2(counts / len(self.seen)).mean(),
            "mean_popularity": counts.mean(),
        }

    def errors(self, test):
        """NaN where it lacks an id."""
        return self.scores.stack().reindex(pd.MultiIndex.from_frame(test[["user", "item"]])).to_numpy() - test["rating"]


def interval_of(values, least=0):
    half = Z * values.std(ddof=1) / np.sqrt(len(values))
    return [max(values.mean() - half, least), min(values.mean() + half, 1)]


def assert_has(actual, expected):
    assert {key: actual[key] for key in expected} == pytest.approx(expected, rel=1e-9, abs=1e-12)


@pytest.mark.parametrize(
    ("feedback", "flags", "rules"),
    [
        ("explicit", [], {}),
        ("implicit", ["--keep-seen"], {"keep_seen": True}),
        ("implicit", ["--unknown", "popular"], {"popular": True}),
        ("explicit", ["--allow", "allow", "--block", "block"], {"allowed": lambda item: int(item) % 6 in (2, 4)}),
    ],
)
def test_every_figure_agrees_with_its_definition(shop, device, feedback, flags, rules):
    Path("allow").write_text("".join(f"{item}\n" for item in range(0, 46, 2)))
    Path("block").write_text("".join(f"{item}\n" for item in range(0, 46, 3)))
    flags = [*flags, "--k", "5,1,50", "--per-user", "users.csv", *device]
    result = run_json("evaluate", shop / feedback, shop / "test.csv", *flags)
    reference, test = Reference(shop / feedback, shop / "train.csv", **rules), read(shop / "test.csv")
    written = read("users.csv").set_index("user")

    assert (result["k"], list(result["at"])) == (5, ["5", "1", "50"])
    assert result["at"]["5"].items() <= result.items()
    for k in (5, 1, 50):
        at, table = result["at"][str(k)], reference.by_user(test, k)
        assert_has(at, reference.figures(test, k))
        assert_has(at["baseline"], reference.figures(test, k, baseline=True))
        for name in RANKING:
            assert at["interval"][name] == pytest.approx(interval_of(table[name]))
            assert written[name if k == 5 else f"{name}_at_{k}"].to_dict() == pytest.approx(table[name].to_dict())

    table, popular = reference.by_user(test, 5), reference.by_user(test, 5, baseline=True)
    assert written[["entries", "test_items"]].to_dict() == table[["entries", "test_items"]].to_dict()
    assert result["users"] == len(table)
    assert result["seen_rows"] == len(reference.with_users(test)) - len(reference.scorable(test))
    assert result["unknown_user_rows"] == (~test["user"].isin(reference.seen)).sum() > 0
    quartiles = (4 * (table["entries"].rank(method="min") - 1)) // len(table)
    assert len(result["by_activity"]) == 4
    for group, (_, own) in zip(result["by_activity"], table.groupby(quartiles), strict=True):
        assert_has(group, own[RANKING].mean().to_dict())
        assert_has(group["baseline"], popular.loc[own.index, RANKING].mean().to_dict())
        assert_has(group, {"users": len(own), "least_entries": min(own.entries), "most_entries": max(own.entries)})
    if feedback == "explicit":
        errors = reference.errors(test[test["item"].map(reference.allowed)]).dropna()
        assert [result["rmse"], result["mae"]] == pytest.approx([np.sqrt((errors**2).mean()), errors.abs().mean()])
    else:
        assert "rmse" not in result


@pytest.mark.parametrize("unknown", ["skip", "popular"])
def test_two_models_are_compared_user_by_user_on_the_same_rows(shop, device, unknown):
    flags = ["--against", shop / "other-explicit", "--unknown", unknown, "--k", "3,8", *device]
    result = run_json("evaluate", shop / "explicit", shop / "test.csv", *flags)
    own = Reference(shop / "explicit", shop / "train.csv", popular=unknown == "popular")
    other = Reference(shop / "other-explicit", shop / "other.csv", popular=unknown == "popular")
    rows = other.scorable(own.scorable(read(shop / "test.csv")))
    for k in (3, 8):
        at, gains = result["at"][str(k)], own.by_user(rows, k) - other.by_user(rows, k)
        assert at["compared_users"] == len(gains) < result["users"]
        assert_has(at["against"], other.by_user(rows, k)[RANKING].mean().to_dict())
        assert_has(at["difference"], gains[RANKING].mean().to_dict())
        for name in RANKING:
            assert at["difference_interval"][name] == pytest.approx(interval_of(gains[name], -1))

    errors = pd.DataFrame({"own": own.errors(rows), "other": other.errors(rows)}).dropna()
    sums = (errors**2).assign(rows=1).groupby(rows["user"]).sum()

    def difference(total):
        return np.sqrt(total["own"] / total["rows"]) - np.sqrt(total["other"] / total["rows"])

    assert result["difference"]["rmse"] == pytest.approx(difference(sums.sum()), abs=1e-6)
    # The jackknife over users estimates the same spread in another way.
    spread = difference(sums.sum() - sums).std(ddof=0) * np.sqrt(len(sums) - 1)
    assert np.diff(result["difference_interval"]["rmse"]) == pytest.approx(2 * Z * spread, rel=0.1)


def test_a_model_differs_from_itself_by_nothing(shop):
    result = run_json("evaluate", shop / "explicit", shop / "test.csv", "--against", shop / "explicit")
    assert set(result["difference"].values()) == {0}
    assert all(ends == [0, 0] for ends in result["difference_interval"].values())


@pytest.mark.parametrize("ranks", [2, 3])
def test_ranks_change_nothing(shop, device, ranks):
    Path("block").write_text("1\n45\n")
    flags = ["--k", "4,9", "--against", shop / "other-explicit", "--unknown", "popular", "--block", "block", "--json"]
    outputs = [
        run("evaluate", shop / "explicit", shop / "test.csv", *flags, "--per-user", f"{n}.csv", *device, ranks=n).stdout
        for n in (1, ranks)
    ]
    assert outputs[0] == outputs[1]
    assert Path("1.csv").read_bytes() == Path(f"{ranks}.csv").read_bytes()


def test_test_pairs_that_were_trained_on_are_counted_and_are_no_misses():
    Path("train.csv").write_text("user,item\n1,a\n1,b\n2,a\n2,c\n")
    Path("test.csv").write_text("user,item\n1,a\n1,c\n2,c\n2,b\n")
    run("train", "train.csv", "--factors", 2, "--output", "m")
    done = run("evaluate", "m", "test.csv", "--k", 1, "--json")
    assert_has(json.loads(done.stdout), {"recall": 1, "seen_rows": 2})
    assert re.search("warning: .* 2 of the test rows.*--keep-seen", done.stderr)
    done = run("evaluate", "m", "test.csv", "--k", 3, "--keep-seen", "--json")
    assert_has(json.loads(done.stdout), {"recall": 1, "seen_rows": 0, "precision": 2 / 3})
    assert "warning" not in done.stderr
    assert "nothing to rank" in run("evaluate", "m", "train.csv").stderr


def test_the_text_has_the_figures_of_the_json(shop):
    line = ["evaluate", shop / "implicit", shop / "test.csv", "--k", "5,20", "--against", shop / "other-implicit"]
    text, result = run(*line).stdout, run_json(*line)
    at = result["at"]["20"]
    own, compared = (row.split()[1:] for row in text.splitlines() if row.startswith("ndcg@20"))
    low, high = at["interval"]["ndcg"]
    assert own == [f"{at['ndcg']:.4f}", f"{at['baseline']['ndcg']:.4f}", f"{low:.4f}", "to", f"{high:.4f}"]
    assert compared[:2] == [f"{at['against']['ndcg']:.4f}", f"{at['difference']['ndcg']:+.4f}"]
    assert "mean rating" not in text


def test_one_user_has_the_widest_interval(shop):
    Path("one.csv").write_text("user,item,rating\n0,1,3\n")
    flags = ["--keep-seen", "--against", shop / "other-explicit"]
    result = run_json("evaluate", shop / "explicit", "one.csv", *flags)
    assert (result["interval"]["ndcg"], result["difference_interval"]["ndcg"]) == ([0, 1], [-1, 1])
    assert result["difference_interval"]["rmse"] == [None, None]
    assert "rmse" in run("evaluate", shop / "explicit", "one.csv", *flags).stdout


@pytest.mark.parametrize(("value", "expected"), [("7", ["7"]), ("[7, 3]", ["7", "3"]), ('"7,3"', ["7", "3"])])
def test_a_job_file_gives_one_k_or_several(shop, value, expected):
    Path("job.toml").write_text(f"[evaluate]\nk = {value}\n")
    assert list(run_json("evaluate", shop / "implicit", shop / "test.csv", "--config", "job.toml")["at"]) == expected


def test_k_may_come_before_the_arguments(shop):
    assert run_json("evaluate", "--k", 7, shop / "implicit", shop / "test.csv")["k"] == 7


def test_the_file_of_users_keeps_ids_as_text():
    Path("train.csv").write_text("user,item\n=1+1,a\n007,b\n")
    Path("test.csv").write_text("user,item\n=1+1,b\n007,a\n")
    run("train", "train.csv", "--factors", 2, "--output", "m")
    run("evaluate", "m", "test.csv", "--per-user", "users.parquet")
    assert pd.read_parquet("users.parquet").set_index("user")["ndcg"].to_dict() == {"007": 1, "=1+1": 1}
    run("evaluate", "m", "test.csv", "--per-user", "users.csv", "--spreadsheet")
    assert read("users.csv")["user"].tolist() == ["007", "'=1+1"]
    assert "test.csv" in refusal("evaluate", "m", "test.csv", "--per-user", "test.csv")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--k 5,0", "--k must be at least 1"),
        ("--k 5,x", "'x'"),
        ("--k 5,5", "5 twice"),
        ("--unknown error", "skip, popular"),
        ("--allow absent.txt", "absent.txt"),
        ("--against absent", "absent"),
        ("--spreadsheet", "needs --per-user"),
    ],
)
def test_bad_options_are_refused(shop, flags, cause):
    assert cause in refusal("evaluate", shop / "implicit", shop / "test.csv", *flags.split())


@pytest.mark.parametrize(("name", "ranks"), [("train", 1), ("tune", 2)])
@pytest.mark.parametrize("seen", [[], ["--keep-seen"]])
def test_validation_and_its_report_give_what_evaluate_does(shop, device, name, ranks, seen):
    flags = ["--feedback", "implicit", "--factors", 4, "--iterations", 2, *["--trials", 2] * (name == "tune")]
    flags += ["--validation", shop / "test.csv", "--k", 5, *seen, *device, "--json"]
    done = run(name, shop / "train.csv", "--output", "m", *flags, ranks=ranks)
    expected = run_json("evaluate", "m", shop / "test.csv", "--k", 5, *seen, *device)
    assert json.loads(done.stdout)["validation"] == expected
    assert ("--keep-seen" in done.stderr) == (not seen)
    if name == "tune":
        assert json.loads(done.stdout)["best"]["ndcg"] == expected["ndcg"]

    page = Path("m/report.html").read_text()
    low, high = expected["interval"]["ndcg"]
    busiest = expected["by_activity"][-1]
    assert f"<td>{low:.3g} to {high:.3g}</td>" in page
    assert f"<td>{expected['novelty']:.4g}</td>" in page
    assert f"<td>{busiest['least_entries']} to {busiest['most_entries']}</td><td>{busiest['users']}</td>" in page
    assert "ranks by popularity." in page
    assert "mean rating" not in page
    assert run_json("train", "--config", "m/job.toml", "--output", "again", *device)["validation"] == expected


def test_repeats_alone_can_be_validated_on_only_with_keep_seen(shop):
    job = [shop / "train.csv", "--feedback", "implicit", "--factors", 4, "--iterations", 2, "--output", "m"]
    assert "--keep-seen needs --validation" in refusal("train", *job, "--keep-seen")
    assert "--keep-seen needs --validation" in refusal("tune", *job, "--keep-seen")
    job += ["--validation", shop / "train.csv"]
    assert "add --keep-seen" in run("tune", *job, status=2).stderr.splitlines()[-1]
    result = run_json("train", *job, "--keep-seen", "--must-beat", "baseline")
    assert result["must_beat"][0]["rows"] == 600
    assert result["must_beat"][0]["of_model"] == result["validation"]["ndcg"] > 0
