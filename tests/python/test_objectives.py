"""One iteration with each objective, and the rows that are solved after training, against plain_als.py."""

import pickle

import halfstep
import numpy as np
import pandas as pd
import plain_als
import pytest
from conftest import distance

POWERS = {"user_power": 0.3, "item_power": 0.5, "popularity_power": 0.2}
RIDGE = 3


class World:
    """The last five users and items have features alone. The first item has nearly every user."""

    def __init__(self, users=60, items=45, tags=6):
        draw = np.random.default_rng(1)
        self.values = draw.integers(1, 6, (users, items)) * (draw.random((users, items)) < draw.random(items) ** 2)
        self.values[:, 0], self.values[0] = 4, 2
        self.values[-5:], self.values[:, -5:] = 0, 0
        self.counts = [(self.values != 0).sum(axis) for axis in (1, 0)]
        self.tags = [draw.random((count, tags)) < min(0.3, 60 / tags) for count in (users, items)]
        self.numbers = [draw.normal(5, 2, (count, 3)).astype(np.float32) for count in (users, items)]

    def rows(self, values=None):
        values = self.values if values is None else values
        user, item = values.nonzero()
        return pd.DataFrame({"user": user, "item": item, "rating": values[user, item]})

    def table(self, side):
        tags = ["|".join(f"t{tag}" for tag in row.nonzero()[0]) for row in self.tags[side]]
        return pd.DataFrame({"id": range(len(tags)), "tags": tags, "place": list(self.numbers[side])})

    def fit(self, sides, **keywords):
        tables = {f"{name}_features": self.table(side) for side, name in enumerate(["user", "item"]) if side in sides}
        converged = {"cg_steps": 200, "cg_tolerance": 1e-7, "sweeps": 1000, "feature_regularization": RIDGE}
        return halfstep.ALS(**converged | keywords).fit(
            self.rows(), **tables, feature_columns=["tags", "place"] if sides else []
        )


class Reference:
    def __init__(self, world, model, sides):
        self.world, self.sides, self.model = world, sides, model
        self.keywords = model._state.model.keywords
        self.implicit = model.feedback == "implicit"
        self.boost = plain_als.degrees(world.counts[1]) ** model.popularity_power

    def rows_of(self, model, side):
        """With a row of zeros for an id that it lacks, and as they were solved."""
        ids, factors, bias = [
            (model.user_ids, model.user_factors, model.user_bias),
            (model.item_ids, model.item_factors, model.item_bias),
        ][side]
        rows = np.zeros((self.world.values.shape[side], model.factors + (bias is not None)))
        rows[ids] = factors if bias is None else np.column_stack([factors, bias])
        return rows / self.boost[:, None] if side else rows

    def priors(self, rows, side):
        if side not in self.sides:
            return np.zeros_like(rows)
        counts = self.world.counts[side]
        features = plain_als.feature_rows(self.world.tags[side], self.world.numbers[side].astype(float), counts > 0)
        means = plain_als.prior_means(features, rows, counts, self.implicit, RIDGE)
        if self.model.nonnegative:
            means[:, : self.model.factors] = means[:, : self.model.factors].clip(0)
        return means

    def solve(self, side, fixed, priors):
        """The rows that have entries, their loss, and the ridges of each."""
        model, values, warm = self.model, self.world.values, self.world.counts[1 - side] > 0
        weights = (
            plain_als.confidences(values, self.keywords["alpha"], model.user_power, model.item_power)
            if self.implicit
            else 1.0 * (values != 0)
        )
        values, weights, fixed = (
            (values.T if side else values)[:, warm],
            (weights.T if side else weights)[:, warm],
            fixed[warm],
        )
        biased = fixed.shape[1] > model.factors
        targets = 1.0 * (values > 0) if self.implicit else values - model.mean - (fixed[:, -1] if biased else 0)
        fixed = np.column_stack([fixed[:, :-1], np.ones(len(fixed))]) if biased else fixed
        scales = np.array([1] * model.factors + [1 / (self.keywords["rating_scale"] or 1)] * biased)
        ridges = self.keywords["regularization"] * np.outer((weights * (values != 0)).sum(1), scales)
        floors = np.array([0 if model.nonnegative else -np.inf] * model.factors + [-np.inf] * biased)
        rows, loss = np.zeros_like(priors), 0
        for row in np.flatnonzero(self.world.counts[side]):
            rows[row], own = plain_als.solve_row(fixed, weights[row], targets[row], ridges[row], priors[row], floors)
            loss += own
        return rows, loss, ridges


def check_iteration(world, sides, device, **keywords):
    before, after = (world.fit(sides, iterations=count, device=device[1], **keywords) for count in (2, 3))
    plain = Reference(world, after, sides)
    tolerance = 5e-3 if plain.keywords["precision"] == "mixed" else 2e-4
    # A fit to many features stops at a residual of a thousandth.
    tolerance = 5e-3 if world.tags[0].shape[1] > 1000 else tolerance
    old, new = ([plain.rows_of(model, side) for side in (0, 1)] for model in (before, after))
    priors = [plain.priors(old[side], side) for side in (0, 1)]
    users, _, ridges = plain.solve(0, old[1], priors[0])
    items, loss, _ = plain.solve(1, new[0], priors[1])
    for side, expected in enumerate([users, items]):
        assert distance(new[side][:-5], expected[:-5]) < tolerance
        if side in sides:
            assert distance(new[side][-5:], plain.priors(new[side], side)[-5:]) < 4 * tolerance
    assert after.history[-1]["loss"] == pytest.approx(loss + (ridges * (new[0] - priors[0]) ** 2).sum(), rel=tolerance)
    assert after.history[-1]["rescued_rows"] == 0


OBJECTIVES = [
    ((), {"feedback": "implicit", **POWERS}),
    ((1,), {"feedback": "implicit"}),
    ((0, 1), {"feedback": "implicit", **POWERS}),
    ((0, 1), {"feedback": "implicit", "nonnegative": True, **POWERS}),
    ((0, 1), {"feedback": "explicit", "rating_scale": 2}),
    ((0,), {"feedback": "explicit", "no_bias": True}),
    ((0, 1), {"feedback": "explicit", "nonnegative": True, "rating_scale": 2}),
    ((), {"feedback": "explicit", "nonnegative": True, "no_bias": True}),
]


@pytest.mark.parametrize("solver", [{}, {"precision": "fp32"}, {"solver": "exact"}], ids=["mixed", "fp32", "exact"])
@pytest.mark.parametrize(("sides", "keywords"), OBJECTIVES)
def test_an_iteration_is_the_plain_one(device, sides, keywords, solver):
    check_iteration(World(), sides, device, factors=5, **keywords, **solver)


@pytest.mark.parametrize(("users", "factors"), [(4300, 3), (60, 70), (60, 130)])
@pytest.mark.parametrize("feedback", ["explicit", "implicit"])
def test_priors_reach_the_kernels_of_long_rows_and_many_factors(device, feedback, users, factors):
    check_iteration(World(users, 20 if users > 100 else 45), (1,), device, factors=factors, feedback=feedback)


@pytest.mark.parametrize("feedback", ["explicit", "implicit"])
def test_a_fit_to_many_features_is_the_plain_one(device, feedback):
    check_iteration(World(tags=1500), (0, 1), device, factors=5, feedback=feedback)


@pytest.mark.parametrize(("sides", "keywords"), OBJECTIVES)
def test_a_history_is_solved_and_explained_as_in_training(device, sides, keywords):
    world = World()
    trained = world.fit(sides, factors=5, iterations=3, device=device[1], **keywords)
    model = pickle.loads(
        pickle.dumps(trained if trained.nonnegative else trained.align(world.fit((), factors=5, seed=1)))
    )
    plain = Reference(world, model, sides)
    rows = [plain.rows_of(model, side) for side in (0, 1)]
    priors = plain.priors(rows[0], 0)
    users = plain.solve(0, rows[1], priors)[0]
    users[-5:] = priors[-5:]
    scores = users[:, :5] @ (rows[1][:, :5] * plain.boost[:, None]).T
    if model.user_bias is not None:
        scores += model.mean + users[:, 5:] + rows[1][:, 5]
    features = world.table(0) if 0 in sides else None
    lists = model.recommend(top=45, history=world.rows(), user_features=features, keep_seen=True)
    assert distance(lists["score"], scores[lists["user"], lists["item"]]) < 1e-4
    parts = model.explain(3, 7, world.rows(), top=None, user_features=features)
    assert parts["contribution"].sum() == pytest.approx(scores[3, 7], rel=1e-3, abs=1e-5)
    if features is not None:
        lists = model.recommend(top=45, user_features=features[-5:])
        assert distance(lists["score"], scores[lists["user"], lists["item"]]) < 1e-4


@pytest.mark.parametrize("keywords", [{"feedback": "implicit", **POWERS}, {"feedback": "explicit"}])
def test_extend_places_an_item_by_its_features_and_then_by_its_entries(keywords):
    world = World()
    whole = world.fit((1,), factors=5, device="cpu", **keywords)
    table = world.table(1)
    converged = {key: getattr(whole, key) for key in ("cg_steps", "cg_tolerance", "feature_regularization")}
    model = halfstep.ALS(factors=5, device="cpu", **keywords, **converged).fit(world.rows(), item_features=table[:-5])
    placed = model.extend(item_features=table)
    assert placed.item_ids.tolist() == whole.item_ids.tolist()
    assert distance(placed.item_factors, whole.item_factors) < 1e-6

    plain = Reference(world, whole, (1,))
    users, items = (plain.rows_of(whole, side) for side in (0, 1))
    bought = np.zeros_like(world.values)
    bought[1:20, -1] = 5
    later = [placed.extend(world.rows(bought)), model.extend(world.rows(bought), item_features=table)]
    assert distance(later[0].item_factors, later[1].item_factors) < 1e-6
    assert np.array_equal(later[0].item_factors[:-1], placed.item_factors[:-1])
    if whole.feedback == "explicit":
        fixed, weights, targets = (
            np.column_stack([users[1:20, :5], np.ones(19)]),
            np.ones(19),
            5 - whole.mean - users[1:20, 5],
        )
        ridges = plain.keywords["regularization"] * 19 * np.array([1] * 5 + [1 / (plain.keywords["rating_scale"] or 1)])
        boost = 1
    else:
        counts, means = world.counts, [count[count > 0].mean() for count in world.counts]
        strengths = np.log2(1 + world.values)
        scale = (
            strengths.sum()
            / (strengths * np.outer(plain_als.degrees(counts[0]) ** -0.3, plain_als.degrees(counts[1]) ** -0.5)).sum()
        )
        fixed, targets, boost = users[:-5], np.sign(bought[:-5, -1]), (19 / means[1]) ** 0.2
        weights = (
            1
            + targets
            * plain.keywords["alpha"]
            * np.log2(6)
            * scale
            * (counts[0][:-5] / means[0]) ** -0.3
            * (19 / means[1]) ** -0.5
        )
        ridges = np.full(5, plain.keywords["regularization"] * weights @ targets)
    expected = plain_als.solve_row(fixed, weights, targets, ridges, items[-1], -np.inf)[0]
    assert distance(later[0].item_factors[-1], boost * expected[:5]) < 1e-4
