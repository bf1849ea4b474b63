"""Every question against NumPy, for a few subjects and for more than the host takes."""

import halfstep
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from answers import Oracle, assert_lists, ratings_table

DATA = ratings_table()
KINDS = {
    "implicit": {"feedback": "implicit"},
    "biased": {"feedback": "explicit", "rating_scale": 3},
    "plain": {"feedback": "explicit", "no_bias": True},
}
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module", params=list(KINDS))
def folder(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model"
    halfstep.ALS(7, device="cpu", **KINDS[request.param]).fit(DATA).save(path)
    return path


@pytest.fixture
def oracle(folder):
    return Oracle(folder)


@pytest.fixture(params=[halfstep.Recommender, halfstep.ALS.load], ids=["mapped", "loaded"])
def model(request, folder, device):
    return request.param(folder, device=device[1])


@pytest.fixture(params=[6, 40], ids=["few", "many"])
def count(request):
    return request.param


def test_lists_with_seen_items_filters_and_blocks(model, oracle, count):
    users = oracle.users[::-2][:count]
    assert_lists(model.recommend(users), {user: oracle.unseen(user) for user in users})
    assert_lists(model.recommend(users, 99, keep_seen=True), {user: oracle.scores.loc[user] for user in users}, 99)

    blocks = {user: oracle.unseen(user).nlargest(number % 4).index.tolist() for number, user in enumerate(users)}
    allowed = oracle.items[5:]
    prepared = model.filter(allow=allowed, block=allowed[:2])
    expected = {user: oracle.unseen(user).drop(blocks[user] + oracle.items[:7], errors="ignore") for user in users}
    assert_lists(model.recommend(users, filter=prepared, block=blocks), expected)
    pairs = pd.DataFrame([(user, item) for user in blocks for item in blocks[user]], columns=["user", "item"])
    assert_lists(model.recommend(users, allow=allowed[2:], block_pairs=pairs), expected)


def test_candidates_are_all_that_is_ranked(model, oracle, count):
    offered = {user: oracle.items[number % 5 :: 4] for number, user in enumerate(oracle.users[:count])}
    expected = {user: oracle.scores.loc[user, items] for user, items in offered.items()}
    assert_lists(model.recommend(candidates=offered, top=50, keep_seen=True), expected, 50)
    with pytest.warns(UserWarning, match="lacks the items of 1 of the pairs in candidates, such as 'new'"):
        lists = model.recommend(candidates=offered | {"u0": [*offered["u0"], "new"]}, top=3)
    assert_lists(lists, {user: scores[~oracle.seen.loc[user]] for user, scores in expected.items()}, 3)


def test_unknown_users(model, oracle):
    with pytest.raises(KeyError, match="no user 'eve'"):
        model.recommend(["u1", "eve"])
    with pytest.warns(UserWarning, match="skipped 1 of the users, such as 'eve'"):
        assert_lists(model.recommend(["eve", "u1"], unknown="skip"), {"u1": oracle.unseen("u1")})
    with pytest.warns(UserWarning, match="popular items are listed for 1 of the users"):
        lists = model.recommend(["eve", "u1"], unknown="popular", block={"eve": [100]}, allow=oracle.items[:-1])
    assert lists["source"].tolist() == ["popular"] * 10 + ["model"] * 10
    assert_lists(
        lists, {"eve": oracle.popularity[1:-1], "u1": oracle.unseen("u1").drop(oracle.items[-1], errors="ignore")}
    )
    with pytest.warns(UserWarning, match="popular"):
        lists = model.recommend(candidates={"eve": [130, 101, 150]}, unknown="popular")
    assert_lists(lists, {"eve": oracle.popularity[["130", "101", "150"]]})


@pytest.mark.parametrize("same_users", [False, True])
def test_histories(model, oracle, count, same_users):
    history = ratings_table(users=count, rows=8 * count, seed=1)
    expected = {}
    for user in sorted(set(history["user"]), key=lambda user: (len(user), user)):
        rows = history[history["user"] == user]
        hidden = oracle.seen.columns.isin(rows["item"].astype(str)) | (oracle.seen.loc[user] & same_users)
        expected[user] = oracle.scores_from(rows)[~hidden]
    assert_lists(model.recommend(history=history, same_users=same_users), expected, tolerance=1e-4)
    if same_users:
        assert_lists(model.recommend("u79", history=history, same_users=True), {"u79": oracle.unseen("u79")})


def test_neighbours_and_audiences(model, oracle, count):
    users, items = oracle.users[:count], oracle.items[:count]
    assert_lists(model.similar_users(users), {user: oracle.cosines("user", user) for user in users})
    lists = model.similar_items(items, filter=model.filter(block=oracle.items[-9:]))
    assert_lists(lists, {item: oracle.cosines("item", item)[:-9] for item in items})
    assert_lists(model.audience(items), {item: oracle.scores[item][~oracle.seen[item]] for item in items})
    assert_lists(model.audience(items, 3, keep_seen=True), {item: oracle.scores[item] for item in items}, 3)


def test_the_contributions_add_up_to_the_score(model, oracle):
    rows = DATA[DATA["user"] == "u5"]
    item = int(oracle.unseen("u5").idxmax())
    parts = pd.DataFrame(model.explain("u5", item, DATA, top=None))
    assert parts["contribution"].sum() == pytest.approx(oracle.scores_from(rows)[str(item)], abs=1e-6)
    listed = pd.DataFrame(model.recommend(history=rows, top=99)).set_index("item")
    assert parts["contribution"].sum() == pytest.approx(listed["score"][item], abs=1e-4)

    a, targets, y = oracle.system(rows)
    own = np.r_[oracle.factors["item"].loc[str(item)], 1][: len(a)]
    expected = (targets * (y @ np.linalg.solve(a, own))).sort_values(ascending=False)
    further = ["(mean)", "(item bias)"] if len(a) > 7 else []
    assert parts["because"].tolist() == [*map(int, expected.index), *further]
    assert parts["contribution"][: len(expected)].tolist() == pytest.approx(expected.tolist(), abs=1e-6)
    assert len(model.explain("u5", item, DATA, top=2)["because"]) == 2 + len(further)


def test_predictions_of_unknown_pairs_and_clipped_ones(model, oracle):
    pairs = ["u1", "u1", "eve", "eve"], [100, "new", 100, "new"]
    explicit = oracle.options["feedback"] == "explicit"
    mean = oracle.manifest["data"]["mean_value"] if explicit else 0
    expected = [oracle.scores["100"]["u1"], mean + oracle.bias["user"]["u1"], mean + oracle.bias["item"]["100"], mean]
    with pytest.warns(UserWarning, match="baseline to 3 pairs"):
        assert model.predict(*pairs, unknown="baseline") == pytest.approx(expected, abs=1e-6)
    with pytest.warns(UserWarning, match="skipped 3 pairs"):
        assert np.isnan(model.predict(*pairs, unknown="skip")).tolist() == [False, True, True, True]
    everything = np.repeat(oracle.users, len(oracle.items)), np.tile(oracle.items, len(oracle.users))
    if not explicit:
        with pytest.raises(ValueError, match="clip is for a model of ratings"):
            model.predict(*everything, clip=True)
        return
    scores = oracle.scores.to_numpy().ravel()
    assert scores.min() < 1
    assert model.predict(*everything, clip=True) == pytest.approx(scores.clip(1, 5), abs=1e-5)


def test_extend_solves_new_rows_and_leaves_the_rest(folder, oracle, device, count):
    fresh = ratings_table(users=80 + count, items=70 + count, rows=2500, seed=2)
    halfstep.ALS.load(folder, device=device[1]).extend(fresh).save("extended")
    after = Oracle("extended")
    assert after.scores.loc[oracle.users, oracle.items].equals(oracle.scores)
    pairs = pd.concat([DATA, fresh]).astype(str)
    assert set(after.seen.stack()[lambda seen: seen].index) == set(zip(pairs["user"], pairs["item"], strict=True))

    def solved(side, one):
        return np.r_[after.factors[side].loc[one], after.bias[side][one]]

    new_users, new_items = after.users[len(oracle.users) :], sorted(set(after.items) - set(oracle.items))
    assert len(new_users) == count
    assert len(new_items) >= count
    for user in new_users:
        rows = fresh[fresh["user"] == user]
        x = after.solve(rows)
        assert solved("user", user)[: len(x)] == pytest.approx(x, abs=1e-4)
        # The new items met them as they were when solved against the old items alone.
        first = oracle.solve(rows)
        after.factors["user"].loc[user], after.bias["user"][user] = first[:7], first[7:].sum()
    for item in new_items:
        y = after.solve(fresh[fresh["item"] == int(item)], against="user")
        assert solved("item", item)[: len(y)] == pytest.approx(y, abs=1e-4)


def test_filters_that_miss_or_leave_nothing_warn(folder):
    model = halfstep.Recommender(folder)
    with pytest.warns(UserWarning, match="lacks 2 of the items in block, such as 'a'"):
        assert len(model.recommend("u1", block=["a", "b"])["item"]) == 10
    with pytest.warns(UserWarning, match="rules out every item"):
        assert len(model.recommend("u1", allow=[])["item"]) == 0
    with pytest.warns(UserWarning, match="nothing was left to list in 1 of the 1 lists"):
        model.recommend("u1", allow=DATA["item"][DATA["user"] == "u1"])
    with pytest.raises(ValueError, match="prepared for another model"):
        halfstep.Recommender(folder).recommend("u1", filter=model.filter(block=100))


def test_dicts_of_items_of_columns_and_of_users(folder, oracle):
    model = halfstep.Recommender(folder)
    best, rest = oracle.unseen("u1").idxmax(), oracle.unseen("u1").sort_values()[:-1]
    assert_lists(model.recommend("u1", allow=dict.fromkeys(rest.index, 9.99)), {"u1": rest})
    with pytest.warns(UserWarning, match="the keys of block are taken for items"):
        assert_lists(model.recommend("u1", block={best: "sold out"}), {"u1": rest})
    assert_lists(model.recommend("u1", block_pairs={"user_id": ["u1"], "item_id": [best]}), {"u1": rest})
    with pytest.warns(UserWarning, match="lacks 1 of the users who have blocks, such as 'U1'"):
        model.recommend("u1", block={"U1": [best]})
    with pytest.warns(UserWarning, match="nothing was left to list in 1 of the 2 lists"):
        model.recommend(candidates={"u2": [], "u1": [best]})


def test_extend_solves_the_empty_rows_of_a_matrix():
    matrix = scipy.sparse.random_array((30, 20), density=0.3, random_state=0).tocsr()
    spare = matrix.copy()
    spare.resize(31, 21)
    fresh = {"user": [30, 30, 4], "item": [1, 20, 20], "rating": [1.0, 1.0, 1.0]}
    model = halfstep.ALS(4, feedback="implicit", device="cpu").fit(spare).extend(fresh)
    assert model.user_factors[30].all()
    assert model.item_factors[20].all()
    own = {name: column[:2] for name, column in fresh.items()}
    assert model.recommend(30)["score"] == pytest.approx(model.recommend(history=own)["score"], abs=1e-6)


def test_a_new_user_whom_nothing_ties_to_the_model_gets_popular_items_until_something_does():
    model = halfstep.ALS(4, feedback="implicit", device="cpu").fit(DATA)
    with pytest.warns(UserWarning, match="1 of the new users and 1 of the new items have factors of 0"):
        model = model.extend({"user": ["lone"], "item": ["island"]})
    with pytest.warns(UserWarning, match="popular items"):
        assert model.recommend("lone", 1)["item"].tolist() == ["100"]
    assert 0 < model.extend({"user": ["lone"], "item": [101]}).recommend("lone", 1)["score"][0] < 2
