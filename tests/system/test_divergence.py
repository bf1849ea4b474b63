"""Training with next to no ridge: the loss must not rise, and where it does that is said."""

import shutil

import numpy as np
import pytest
from conftest import bytes_of, history_of, run, scores_of

RISEN = "the loss has risen"


def write_ratings(users, items, seed=1):
    """Returns which cells have a rating."""
    draw = np.random.default_rng(seed)
    rated = draw.random((users, items)) < 0.12
    rated[np.arange(max(users, items)) % users, np.arange(max(users, items)) % items] = True
    np.savetxt("r.csv", np.c_[np.argwhere(rated), draw.integers(1, 6, rated.sum())], fmt="%d", delimiter=",")
    return rated


def implicit(regularization, *flags):
    return ["train", "r.csv", "--feedback", "implicit", "--regularization", regularization, "--factors", 64, *flags]


@pytest.mark.parametrize("solver", ["cg", "exact"])
@pytest.mark.parametrize("regularization", [1e-6, 1e-8, 1e-12])
@pytest.mark.parametrize("shape", [(10, 100), (40, 300), (300, 40)])
def test_more_factors_than_rows_fit_the_data_and_stay_there(device, shape, regularization, solver):
    rated = write_ratings(*shape)
    flags = ["--solver", solver, "--precision", "fp32", *device]
    assert "warning" not in run(*implicit(regularization, *flags, "--output", "model")).stderr
    losses = [line["loss"] for line in history_of("model")]
    assert np.diff(losses).max() < 1e-6 * rated.sum()
    assert np.abs(scores_of("model") - rated).max() < 1e-2
    # No part of a factor lies along a direction that the other side lacks.
    for side in ("user", "item"):
        sizes = np.linalg.svd(np.load(f"model/{side}_factors.npy").astype(float), compute_uv=False)
        assert sizes[min(shape) :].sum() < 1e-5 * sizes[0]


def test_an_exact_fit_shares_its_penalty_between_the_sides(device):
    rated = write_ratings(40, 300)
    run(*implicit(1e-5, "--ridge", "count", "--confidence", "binary", "--alpha", 2, *device, "--output", "model"))
    users, items = (
        1e-5 * rated.sum(axis) @ np.square(np.load(f"model/{side}_factors.npy").astype(float)).sum(1)
        for axis, side in ((1, "user"), (0, "item"))
    )
    assert 0.2 < users / items < 5
    if "cpu" in device:
        errors = (np.where(rated, 3, 1) * (scores_of("model") - rated) ** 2).sum()
        assert history_of("model")[-1]["loss"] == pytest.approx(errors + users + items, rel=1e-2)


def test_a_weak_ridge_gives_the_same_bytes_on_ranks_and_on_resuming(device):
    write_ratings(40, 300)
    job = implicit(1e-8, "--iterations", 4, "--precision", "fp32", *device)
    run(*job, "--output", "one")
    run(*job, "--output", "model", "--placement", "sharded", "--checkpoint-every", 1, ranks=3)
    assert bytes_of("model") == bytes_of("one")
    shutil.rmtree("model")
    assert "resuming after iteration 3" in run(*job, "--output", "model", "--resume", ranks=2).stderr
    assert bytes_of("model") == bytes_of("one")
    assert [line["loss"] for line in history_of("model")] == [line["loss"] for line in history_of("one")]


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_rising_loss_is_one_warning(ranks):
    """Rows with fewer entries than factors are singular, and CG is made to go on once it has solved them."""
    write_ratings(300, 40)
    flags = ["--factors", 16, "--regularization", 1e-12, "--cg-steps", 30, "--cg-tolerance", 0, "--device", "cpu"]
    said = run("train", "r.csv", "--output", "model", "--quiet", *flags, ranks=ranks).stderr
    assert np.diff([line["loss"] for line in history_of("model")]).max() > 10
    assert said.count(RISEN) == 1


@pytest.mark.parametrize("feedback", ["explicit", "implicit"])
def test_rounding_and_a_new_start_are_no_rise(sample, device, feedback):
    job = ["train", sample, "--feedback", feedback, "--factors", 2, "--cg-steps", 1, *device]
    assert RISEN not in run(*job, "--output", "model", "--iterations", 150).stderr
    assert RISEN not in run(*job, "--output", "model", "--iterations", 160, "--resume").stderr
    assert RISEN not in run(*job, "--warm-start", "model", "--regularization", 1, "--output", "warm").stderr
