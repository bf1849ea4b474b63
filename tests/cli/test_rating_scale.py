"""The defaults of an explicit model do not depend on the ratings' unit."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import bytes_of, distance, history_of, ids_of, rows_of, run, run_json, scores_of


def write_ratings(unit, whole=True):
    """Stars times `unit`. Returns the training rows."""
    rng = np.random.default_rng(0)
    stars = 3 + rng.normal(size=(60, 2)) @ rng.normal(size=(2, 40)) / 2 + rng.normal(size=(60, 40)) * 0.7
    stars = stars.round().clip(1, 5) if whole else stars
    users, items = np.indices(stars.shape).reshape(2, -1)
    rows = pd.DataFrame({"user": users, "item": items, "rating": stars.ravel() * unit})
    trained = rng.random(len(rows)) < 0.6
    rows[trained].to_csv("train.csv", index=False)
    rows[~trained].to_csv("test.csv", index=False)
    return rows[trained]


def train(output, *flags, **options):
    return run("train", "train.csv", "--output", output, "--factors", 8, *flags, **options)


@pytest.mark.parametrize(("whole", "flags"), [(True, []), (False, []), (True, ["--no-bias"])])
def test_the_error_is_the_same_in_any_unit(device, whole, flags):
    errors = []
    for unit in (1, 20, 0.01, 1e6):
        write_ratings(unit, whole)
        assert "warning" not in train(unit, *flags, *device).stderr
        errors.append(run_json("evaluate", unit, "test.csv")["rmse"] / unit)
    assert errors == pytest.approx([errors[0]] * 4, rel=2e-3)


def test_five_stars_and_a_given_regularization_are_not_scaled(device):
    write_ratings(1)
    train("default", *device)
    train("given", "--regularization", 0.08, *device)
    assert bytes_of("default") == bytes_of("given")
    write_ratings(20)
    for name, (flags, expected) in enumerate(
        [([], (1.6, 20)), (["--regularization", 3], (3, None)), (["--rating-scale", 10], (0.8, 10))]
    ):
        train(name, *flags, "--iterations", 1)
        options = run_json("info", name)["options"]
        assert (options["regularization"], options.get("rating_scale")) == expected


def test_the_loss_and_new_users_follow_the_documented_objective(device):
    rows = write_ratings(20)
    train("m", "--precision", "fp32", *device)
    users, items = rows["user"].to_numpy(), rows["item"].to_numpy()
    loss = ((scores_of("m")[users, items] - rows["rating"]) ** 2).sum()
    for side, own in (("user", users), ("item", items)):
        sizes = (np.load(f"m/{side}_factors.npy") ** 2).sum(1) + np.load(f"m/{side}_bias.npy") ** 2 / 20
        loss += 1.6 * np.bincount(own) @ sizes
    assert history_of("m")[-1]["loss"] == pytest.approx(loss, rel=1e-4)

    Path("new.csv").write_text("user,item,rating\nnew,1,100\nnew,2,20\nnew,3,80\n")
    y = np.column_stack([np.load("m/item_factors.npy"), np.ones(len(ids_of("m", "item")))])
    base = np.load("m/item_bias.npy") + rows["rating"].mean()
    ridge = 3 * 1.6 * np.diag([1] * 8 + [1 / 20])
    x = np.linalg.solve(y[1:4].T @ y[1:4] + ridge, y[1:4].T @ ([100, 20, 80] - base[1:4]))
    listed = rows_of(run("recommend", "m", "--history", "new.csv", "--top", 37, *device).stdout)
    expected = (y @ x + base)[[int(row["item"]) for row in listed]]
    assert distance(np.array([float(row["score"]) for row in listed]), expected) < 1e-5


@pytest.mark.parametrize(("ranks", "placement"), [(3, "resident"), (1, "streamed"), (2, "sharded")])
def test_scaled_ratings_give_the_same_bytes_anywhere(device, ranks, placement):
    write_ratings(20, whole=False)
    train("alone", "--iterations", 3, *device)
    train("spread", "--iterations", 3, "--placement", placement, *device, ranks=ranks)
    assert bytes_of("spread") == bytes_of("alone")


@pytest.mark.parametrize("began_with", [[], ["--regularization", 0.08]], ids=["scaled", "as in 0.1.0"])
def test_a_job_resumes_with_the_objective_that_it_began_with(device, began_with):
    write_ratings(20)
    flags = ["--iterations", 4, "--checkpoint-every", 2, *device]
    train("m", *flags, *began_with)
    expected = bytes_of("m")
    assert "already finished" in train("m", *flags, "--resume").stderr
    shutil.rmtree("m")
    assert "resuming after iteration 2" in train("m", *flags, "--resume").stderr
    assert bytes_of("m") == expected
    run("train", "--config", "m/job.toml", "--output", "again", *device)
    assert bytes_of("again") == expected


def test_a_search_takes_the_same_course_in_any_unit(device):
    courses = []
    for unit in (1, 20):
        write_ratings(unit)
        flags = ["--validation", "test.csv", "--factors", 4, "--iterations", 4, "--trials", 4, *device]
        trials = run_json("tune", "train.csv", "--output", unit, *flags)["trials"]
        courses.append([trial[key] / unit for trial in trials for key in ("regularization", "rmse")])
    assert courses[1] == pytest.approx(courses[0], rel=2e-3)
    assert run_json("evaluate", 20, "test.csv", *device)["rmse"] == min(trial["rmse"] for trial in trials)
