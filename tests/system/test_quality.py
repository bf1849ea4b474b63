"""Quality on public data sets, which the project does not ship."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import distance, history_of, ids_of, run, run_json, scores_of
from sklearn.preprocessing import normalize

IMPLICIT = ["--feedback", "implicit"]
GOWALLA_512 = "--factors 512 --confidence binary --alpha 100 --ridge total --regularization 0.003"


@pytest.mark.parametrize(
    ("name", "flags", "metric", "k", "bar"),
    [
        ("movielens-small", "", "rmse", 10, 0.843),
        ("movielens-small", "--no-bias --regularization 0.15", "rmse", 10, 0.873),
        ("movielens-small", "--nonnegative --no-bias --regularization 0.15", "rmse", 10, 0.872),
        ("movielens-small", "--feedback implicit", "ndcg", 10, 0.333),
        ("lastfm", "--feedback implicit", "ndcg", 10, 0.256),
        ("gowalla", "", "recall", 20, 0.147),
        ("gowalla", GOWALLA_512, "recall", 20, 0.176),
    ],
)
def test_quality_bar(public_data, device, name, flags, metric, k, bar):
    run("train", public_data / name / "train.csv.gz", "--output", "model", *flags.split(), *device)
    result = run_json("evaluate", "model", public_data / name / "test.csv.gz", "--k", k, *device)
    print(f"{name} {flags} {device[1]}: {metric} {result[metric]:.4f}")
    assert result[metric] <= bar if metric == "rmse" else result[metric] >= bar


@pytest.mark.parametrize(
    ("name", "entries"),
    [
        ("formats/filmtrust.txt", 10435),
        ("formats/spark-sample.txt", 1501),
        ("formats/libmf.txt", 5000),
        ("formats/karate.mtx", 156),
        ("formats/west0067.mtx", 294),
        ("formats/LFAT5.mtx", 46),
        ("movielens-small/ratings.csv", 100836),
    ],
)
def test_published_file_trains_without_flags(public_data, name, entries):
    result = run_json("train", public_data / name, "--output", "model")
    assert result["entries"] + result["duplicates"] == entries
    assert np.isfinite(scores_of("model")).all()


@pytest.mark.parametrize("precision", ["mixed", "fp32"])
def test_values_over_many_orders_of_magnitude(public_data, device, precision):
    run("train", public_data / "formats/LFAT5.mtx", "--output", "model", "--precision", precision, *device)
    losses = [line["loss"] for line in history_of("model")]
    assert np.isfinite(scores_of("model")).all()
    assert 0 < losses[-1] < losses[0]


def test_tuning_is_no_worse_than_the_defaults_and_sometimes_better(public_data, device):
    gains = []
    for name, feedback in [("movielens-small", "explicit"), ("movielens-small", "implicit"), ("lastfm", "implicit")]:
        metric, sign = ("rmse", -1) if feedback == "explicit" else ("ndcg", 1)
        job = [public_data / name / "train.csv.gz", "--output", "model", "--overwrite", "--feedback", feedback, *device]
        scores = []
        for command in (["train"], ["tune", "--trials", 20]):
            run(*command, *job)
            scores.append(run_json("evaluate", "model", public_data / name / "test.csv.gz", *device)[metric])
        print(f"{name} {feedback} {device[1]}: {metric} {scores[0]:.4f}, tuned {scores[1]:.4f}")
        gains.append(sign * (scores[1] - scores[0]))
    assert min(gains) > -0.002
    assert max(gains) > 0.002


@pytest.mark.parametrize(("flags", "bar"), [("", 0.097), ("--solver hals", 0.084), ("--beta 1", 2850)])
def test_nmf_of_faces(public_data, device, flags, bar):
    faces = public_data / "faces/cbcl.npy"
    run("nmf", faces, "--output", "out", "--factors", 49, "--iterations", 500, *flags.split(), *device)
    x, v = np.load(faces).astype(float), np.load("out/W.npy").astype(float) @ np.load("out/H.npy")
    error = np.sum(x * np.log(x / v) - x + v) if "beta" in flags else distance(v, x)
    print(f"faces {flags} {device[1]}: {error:.5g}")
    assert error <= bar


def test_models_of_two_seeds_agree_once_aligned(public_data, device):
    for seed in (0, 1):
        run("train", public_data / "movielens-small/train.csv.gz", "--output", seed, "--seed", seed, *IMPLICIT, *device)
    run("align", 1, "--to", 0, "--output", "aligned", *device)
    old, new, aligned = (normalize(np.load(f"{name}/item_factors.npy")) for name in (0, 1, "aligned"))
    before, after = ((old * other).sum(1).mean() for other in (new, aligned))
    print(f"item cosine {device[1]}: {before:.3f} before, {after:.3f} after")
    assert before < 0.1
    assert after > 0.85


def test_the_next_item_model_beats_its_als_model(public_data, device):
    """The other kinds get one epoch on the CPU, where each takes seconds."""
    train, test = (public_data / f"movielens-small/next-{part}.csv.gz" for part in ("train", "test"))
    run("train", train, "--output", "base", *IMPLICIT, *device)
    scores = {"base": run_json("evaluate", "base", test, *device)["ndcg"]}
    for flags in ("", "--memory fofe", "--memory scalar", "--loss nce"):
        short = ["--epochs", 1] if "memory" in flags and "cpu" in device else []
        run("sequence", "base", train, "--output", "model", "--overwrite", *flags.split(), *short, *device)
        scores[flags] = run_json("evaluate", "model", test, *device)["ndcg"]
    print(f"next item {device[1]}:", {flags: round(score, 4) for flags, score in scores.items()})
    assert scores[""] >= 0.05
    assert scores.pop("base") < min(scores.values())


def scores_among(model, test, items, device, *flags):
    """Of the rows of `items`, which alone are ranked."""
    rows = pd.read_csv(test)
    rows[rows.iloc[:, 1].isin(items)].to_csv("among.csv", index=False)
    Path("among.txt").write_text("".join(f"{item}\n" for item in items))
    return run_json("evaluate", model, "among.csv", "--allow", "among.txt", *flags, *device)


@pytest.mark.parametrize(
    ("features", "feedback", "metric", "bar"),
    [
        ("cold/features.csv", "explicit", "rmse", 0.820),
        ("cold/features.csv", "implicit", "ndcg", 0.344),
        ("movies.csv", "explicit", "rmse", 0.828),
    ],
)
def test_features_improve_the_movies_that_have_ratings(public_data, device, features, feedback, metric, bar):
    folder = public_data / "movielens-small"
    run(
        "train",
        folder / "train.csv.gz",
        "--output",
        "model",
        "--feedback",
        feedback,
        "--item-features",
        folder / features,
        *device,
    )
    rated = pd.read_csv(folder / "train.csv.gz").iloc[:, 1].unique()
    if metric == "rmse":
        result = scores_among("model", folder / "test.csv.gz", rated, device)[metric]
    else:
        # As without features, a test row of a movie without ratings is a miss.
        test = pd.read_csv(folder / "test.csv.gz")
        test.iloc[~test.iloc[:, 1].isin(rated), 1] *= -1
        test.to_csv("test.csv", index=False)
        Path("cold.txt").write_text(
            "".join(f"{item}\n" for item in set(ids_of("model", "item")) - set(map(str, rated)))
        )
        result = run_json("evaluate", "model", "test.csv", "--block", "cold.txt", *device)[metric]
    print(f"{features} {feedback} {device[1]}: {metric} {result:.4f}")
    assert result <= bar if metric == "rmse" else result >= bar


def test_features_place_movies_that_nobody_has_rated(public_data, device):
    folder = public_data / "movielens-small/cold"
    cold = pd.read_csv(folder / "cold-test.csv")["item"].unique()
    for feedback in ("explicit", "implicit"):
        run(
            "train",
            folder / "train.csv",
            "--output",
            feedback,
            "--feedback",
            feedback,
            "--item-features",
            folder / "features.csv",
            *device,
        )
    rmse = scores_among("explicit", folder / "cold-test.csv", cold, device)["rmse"]
    recall, ndcg = (
        scores_among("implicit", folder / "cold-test.csv", cold, device, "--k", k)[metric]
        for metric, k in [("recall", 20), ("ndcg", 10)]
    )
    print(f"cold {device[1]}: rmse {rmse:.4f}, recall {recall:.4f}, ndcg {ndcg:.4f}")
    assert rmse <= 0.932
    assert recall >= 0.102
    assert ndcg >= 0.135


def test_weights_by_degree_on_gowalla(public_data, device):
    flags = (
        "--factors 512 --alpha 4.66 --regularization 0.04 --user-power 0.3 --item-power 0.55 --popularity-power 0.12"
    )
    run("train", public_data / "gowalla/train.csv.gz", "--output", "model", *flags.split(), *device)
    result = run_json("evaluate", "model", public_data / "gowalla/test.csv.gz", "--k", 20, *device)
    print(f"gowalla by degree {device[1]}: recall {result['recall']:.4f}, ndcg {result['ndcg']:.4f}")
    assert result["recall"] >= 0.185
    assert result["ndcg"] >= 0.153


def test_tuning_finds_the_weights_on_gowalla(public_data, device):
    if device[1] == "cpu":
        pytest.skip("it would take the CPU a quarter of an hour")
    search = ["--max-factors", 512, "--k", 20, "--trials", 60]
    tuned = run_json("tune", public_data / "gowalla/train.csv.gz", "--output", "model", *search, *device)
    recall = run_json("evaluate", "model", public_data / "gowalla/test.csv.gz", "--k", 20, *device)["recall"]
    print(f"gowalla tuned in {tuned['seconds']:.1f} s: recall {recall:.4f} with {tuned['best']}")
    assert recall >= 0.1825
