"""What the questions should give, from a model's files and NumPy alone."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import ids_of, scores_of


def ratings_table(users=80, items=70, rows=1200, seed=0):
    """Pairs repeat, and items' popularity is skewed."""
    draw = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "user": [f"u{user}" for user in draw.integers(users, size=rows)],
            "item": (items * draw.random(rows) ** 2).astype(int) + 100,
            "rating": draw.integers(1, 6, rows),
        }
    )


class Oracle:
    def __init__(self, folder):
        folder = Path(folder)
        self.manifest = json.loads((folder / "model.json").read_text())
        self.options, self.mean = self.manifest["options"], self.manifest["mean"]
        self.users, self.items = ids_of(folder, "user"), ids_of(folder, "item")
        self.scores = pd.DataFrame(scores_of(folder), self.users, self.items)
        self.factors, self.bias = {}, {}
        for side, ids in (("user", self.users), ("item", self.items)):
            self.factors[side] = pd.DataFrame(np.load(folder / f"{side}_factors.npy").astype(float), ids)
            bias = folder / f"{side}_bias.npy"
            self.bias[side] = pd.Series(np.load(bias).astype(float) if bias.exists() else 0.0, ids)
        seen = np.zeros(self.scores.shape, bool)
        seen[
            np.repeat(range(len(self.users)), np.diff(np.load(folder / "seen_offsets.npy"))),
            np.load(folder / "seen_items.npy"),
        ] = 1
        self.seen = pd.DataFrame(seen, self.users, self.items)
        self.popularity = self.seen.sum().astype(float)

    def unseen(self, user):
        return self.scores.loc[user][~self.seen.loc[user]]

    def cosines(self, side, one):
        directions = self.factors[side].div(np.linalg.norm(self.factors[side], axis=1), axis=0)
        return (directions @ directions.loc[one]).drop(one)

    def system(self, rows, against="item"):
        """A, the targets and the rows y of docs/objectives.md, for one user or one item, by default options."""
        fixed, implicit = self.factors[against], self.options["feedback"] == "implicit"
        values = rows.groupby(rows[against].astype(str))["rating"].agg("sum" if implicit else "mean")
        values = values[values.index.isin(fixed.index)]
        y = fixed.loc[values.index].to_numpy()
        ridge = self.options["regularization"]
        if implicit:
            c = 1 + self.options["alpha"] * np.log2(1 + values)
            a = fixed.T.to_numpy() @ fixed.to_numpy() + (y.T * (c.to_numpy() - 1)) @ y
            return a + ridge * c.sum() * np.eye(len(a)), c, y
        ridges = [ridge] * y.shape[1]
        if self.options["bias"] if "bias" in self.options else not self.options["no_bias"]:
            y = np.c_[y, np.ones(len(y))]
            ridges.append(ridge / (self.options["rating_scale"] or 1))
        return y.T @ y + len(y) * np.diag(ridges), values - self.mean - self.bias[against][values.index], y

    def solve(self, rows, against="item"):
        """The factors, and then any bias."""
        a, targets, y = self.system(rows, against)
        return np.linalg.solve(a, y.T @ targets.to_numpy())

    def scores_from(self, rows):
        x, y = self.solve(rows), self.factors["item"]
        return y @ x[: y.shape[1]] + x[y.shape[1] :].sum() + self.mean + self.bias["item"]


def assert_lists(table, expected, top=10, tolerance=2e-5):
    """`expected` maps each subject, in order, to the scores of all that may be listed for it."""
    table = pd.DataFrame(table)
    subject, _, listed, _ = table.columns[:4]
    lengths = {one: min(top, len(scores)) for one, scores in expected.items()}
    assert table[subject].astype(str).tolist() == [one for one, length in lengths.items() for _ in range(length)]
    for one, rows in table.groupby(table[subject].astype(str)):
        best = expected[one].sort_values(ascending=False)[:top]
        assert rows["rank"].tolist() == list(range(1, len(best) + 1))
        assert rows[listed].is_unique
        for scores in (rows["score"], expected[one][rows[listed].astype(str)]):
            assert scores.tolist() == pytest.approx(best.tolist(), abs=tolerance)
