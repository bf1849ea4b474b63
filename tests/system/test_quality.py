"""Quality on public data sets, which the project does not ship."""

import numpy as np
import pytest
from conftest import distance, history_of, run, run_json, scores_of
from sklearn.preprocessing import normalize

IMPLICIT = ["--feedback", "implicit"]
GOWALLA_512 = "--factors 512 --confidence binary --alpha 100 --ridge total --regularization 0.003"


@pytest.mark.parametrize(
    ("name", "flags", "metric", "k", "bar"),
    [
        ("movielens-small", "", "rmse", 10, 0.843),
        ("movielens-small", "--no-bias --regularization 0.15", "rmse", 10, 0.873),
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
