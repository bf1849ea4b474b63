"""The commands nmf, polar and align, and stages after training."""

import fcntl
import io
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.linalg
import scipy.sparse
from conftest import ROOT, bytes_of, distance, history_of, ids_of, refusal, run, run_json, scores_of
from sklearn.decomposition import _nmf, non_negative_factorization


def product_of(folder):
    return np.load(f"{folder}/W.npy").astype(float) @ np.load(f"{folder}/H.npy")


@pytest.mark.filterwarnings("ignore:Maximum number of iterations")
@pytest.mark.parametrize("beta", [0, 0.5, 1, 1.5, 2, 3])
def test_multiplicative_updates_match_scikit_learn(device, beta):
    draw = np.random.default_rng(0)
    x, w, h = (draw.random(shape) + 0.05 for shape in [(90, 70), (90, 6), (6, 70)])
    for name, matrix in zip("xwh", (x, w, h), strict=True):
        np.save(name, matrix)
    flags = ["--factors", 6, "--beta", beta, "--iterations", 20, "--tolerance", 0, "--start-w", "w.npy"]
    result = run_json("nmf", "x.npy", "--output", "out", *flags, "--start-h", "h.npy", *device)
    objectives = [_nmf._beta_divergence(x, w, h, beta)] + [line["loss"] for line in history_of("out")]
    w, h, _ = non_negative_factorization(x, w, h, 6, init="custom", solver="mu", beta_loss=beta, tol=0, max_iter=20)
    print(f"beta {beta} {device[1]}: {abs(result['objective'] / _nmf._beta_divergence(x, w, h, beta) - 1):.1e}")
    assert result["objective"] == objectives[-1] == pytest.approx(_nmf._beta_divergence(x, w, h, beta), rel=1e-5)
    assert (np.diff(objectives) < 0).tolist() == [True] * 20
    assert distance(product_of("out"), w @ h) < 1e-9


@pytest.mark.filterwarnings("ignore:Maximum number of iterations")
@pytest.mark.parametrize(
    ("solver", "beta", "size"), [("mu", 2, 1), ("mu", 1, 1), ("mu", 0.5, 1), ("hals", 2, 1), ("hals", 2, 1e8)]
)
def test_penalties_match_scikit_learn(device, solver, beta, size):
    draw = np.random.default_rng(0)
    x, w, h = (draw.random(shape) + 0.05 for shape in [(90, 70), (90, 6), (6, 70)])
    x, w, h = x * size, w * size**0.5, h * size**0.5
    l1, l2 = 0.02 * size**1.5, 0.03 * size
    for name, matrix in zip("xwh", (x, w, h), strict=True):
        np.save(name, matrix)
    flags = [
        "--factors",
        6,
        "--beta",
        beta,
        "--solver",
        solver,
        "--iterations",
        20,
        "--tolerance",
        0,
        "--l1",
        l1,
        "--l2",
        l2,
    ]
    result = run_json("nmf", "x.npy", "--output", "out", *flags, "--start-w", "w.npy", "--start-h", "h.npy", *device)
    theirs = {
        "solver": "mu" if solver == "mu" else "cd",
        "beta_loss": beta,
        "alpha_W": l1 + l2,
        "l1_ratio": l1 / (l1 + l2),
    }
    w, h, _ = non_negative_factorization(x, w, h, 6, init="custom", tol=0, max_iter=20, **theirs)
    penalty = sum(count * (l1 * own.sum() + l2 * (own**2).sum() / 2) for count, own in [(70, w), (90, h)])
    assert distance(np.load("out/W.npy"), w) < 1e-7
    assert distance(np.load("out/H.npy"), h) < 1e-7
    assert result["objective"] == pytest.approx(_nmf._beta_divergence(x, w, h, beta) + penalty, rel=1e-5)


def test_a_penalty_that_leaves_nothing_is_warned_of():
    np.save("x", np.ones((5, 4)))
    assert "lower --l1" in run("nmf", "x.npy", "--output", "out", "--solver", "hals", "--l1", 100, "--quiet").stderr


def test_nmf_of_ratings_is_a_model(device):
    Path("few.csv").write_text("user,item,rating\nann,a,1\nann,b,2\nbob,a,2\n")
    run("nmf", "few.csv", "--output", "model", "--factors", 1, "--absent", "missing", *device)
    assert scores_of("model") == pytest.approx(product_of("model"))
    assert run_json("recommend", "model")["rows"][0]["score"] == pytest.approx(4, abs=0.01)
    assert run_json("evaluate", "model", "few.csv")["rmse"] < 0.01
    assert run_json("info", "model")["nmf"]["absent"] == "missing"
    assert "not nmf" in refusal("recommend", "model", "--history", "few.csv")
    assert "non-negative" in refusal("align", "model", "--to", "model", "--output", "other")
    assert "not nmf" in refusal("train", "few.csv", "--output", "other", "--factors", 1, "--warm-start", "model")
    Path("few.csv").write_text("ann,a,1\nbob,a,-2\n")
    assert "user 'bob' and item 'a' is -2" in refusal("nmf", "few.csv", "--output", "other")


def saved(save, matrix, **options):
    file = io.BytesIO()
    save(file, matrix, **options)
    return file.getvalue()


def test_every_form_of_a_matrix_gives_the_same_factors():
    x = np.array([[4, 1, 0, 2], [1, 3, 0, 7], [0, 0, 0, 0], [2, 7, 0, 1]])
    dense = saved(scipy.io.mmwrite, x, symmetry="general")
    forms = {f"{kind[1:]}.npy": saved(np.save, x.astype(kind)) for kind in ("<f4", "<f8", "<i8", "|u1")} | {
        "fortran.npy": saved(np.save, np.asfortranarray(x)),
        "dense.mtx": dense,
        "windows.mtx": b"\xef\xbb\xbf" + dense.replace(b"\n", b"\r\n").strip(),
        "symmetric.mtx": saved(scipy.io.mmwrite, x.astype(float), symmetry="symmetric"),
        "sparse.mtx": saved(scipy.io.mmwrite, scipy.sparse.coo_matrix(x)),
    }
    for name, content in forms.items():
        Path(name).write_bytes(content)
    flags = ["--dtype", "float64", "--device", "cpu"]
    results = run_json("nmf", *forms, "--output", "nmf", "--factors", 2, *flags, ranks=2)["results"]
    assert [result["rank"] for result in results] == [0, 1] * 4 + [0]
    run("polar", *forms, "--output", "polar", *flags, ranks=2)
    for name in forms:
        assert distance(product_of(f"nmf/{Path(name).stem}"), product_of("nmf/f8")) < 1e-9
        assert distance(np.load(f"polar/{Path(name).stem}/H.npy"), scipy.linalg.polar(x)[1]) < 1e-13


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (saved(np.save, np.ones((2, 2)))[:-1], "31 bytes of numbers"),
        (saved(np.save, np.ones(4)), "must have 2 axes"),
        (saved(np.save, np.ones((2, 2), complex)), "of type '<c1'"),
        (saved(np.save, np.array([[1, np.inf]])), "row 0, column 1"),
        (b"%%MatrixMarket matrix array real general\n1000000 1000000\n1\n", "more than the file can hold"),
        (b"%%MatrixMarket matrix array real general\n1 2\n1\n1,5\n", "'1,5' is not a number"),
        (b"%%MatrixMarket matrix coordinate real general\n2 2 1\n3 1 1\n", "lies outside"),
        (b"1,2\n3,4\n", "neither a .npy"),
    ],
    ids=range(8),
)
def test_a_bad_matrix_is_refused(content, words):
    Path("bad").write_bytes(content)
    assert words in refusal("polar", "bad", "--output", "out")
    assert not Path("out").exists()


@pytest.mark.parametrize(("dtype", "bar"), [(np.float32, 1e-5), (np.float64, 1e-13)])
def test_polar_matches_scipy(device, dtype, bar):
    draw = np.random.default_rng(0)
    matrices = {name: draw.normal(size=shape) for name, shape in [("tall", (300, 40)), ("wide", (7, 50))]}
    matrices["square"] = draw.normal(size=(60, 60)) + 20 * np.eye(60)
    for name, matrix in matrices.items():
        np.save(name, matrix.astype(dtype))
    run("polar", *(f"{name}.npy" for name in matrices), "--output", "out", *device)
    for name, matrix in matrices.items():
        for letter, expected in zip("QH", scipy.linalg.polar(matrix), strict=True):
            assert np.load(f"out/{name}/{letter}.npy").dtype == dtype
            assert distance(np.load(f"out/{name}/{letter}.npy"), expected) < bar


def test_results_replace_only_results_and_only_when_asked():
    np.save("a", np.eye(2))
    job = ["polar", "a.npy", "--output", "out"]
    run(*job)
    assert "--overwrite" in refusal(*job)
    run(*job, "--overwrite", "--no-h")
    assert [path.name for path in Path("out").iterdir()] == ["Q.npy"]
    assert "is an input" in refusal("polar", "out/Q.npy", "--output", "out", "--overwrite")
    Path("out/notes.txt").touch()
    assert "notes.txt" in refusal(*job, "--overwrite")


def test_training_can_end_by_aligning(sample, device):
    job = ["train", sample, "--factors", 8, "--iterations", 3, *device]
    run(*job, "--output", "old")
    run(*job, "--output", "new", "--seed", 1, ranks=2)
    result = run_json("align", "new", "--to", "old", "--output", "aligned", *device)
    assert result["shared_items"] == 1000
    assert result["cosine_after"] > result["cosine_before"] + 0.3
    assert distance(scores_of("aligned"), scores_of("new")) < 1e-7
    run(*job, "--output", "direct", "--seed", 1, "--align-to", "old", ranks=2)
    for name in ("user_factors.npy", "item_factors.npy"):
        assert bytes_of("direct")[name] == bytes_of("aligned")[name]


def test_the_example_jobs_stages_equal_the_commands(sample, device):
    config = ["--config", ROOT / "configs/stages.toml"]
    stages = run_json("train", sample, *config, *device, ranks=2)["stages"]
    assert [[result["rank"] for result in stages[name]] for name in ("nmf", "polar")] == [[0, 1], [0, 1]]
    header, *lines = sample.read_text().splitlines(keepends=True)
    shards = [set(ids_of(result["output"], "user")) for result in stages["nmf"]]
    assert sorted([*shards[0], *shards[1]]) == sorted(ids_of("model", "user"))
    for result, users in zip(stages["nmf"], shards, strict=True):
        Path("shard.csv").write_text(header + "".join(line for line in lines if line.split(",")[0] in users))
        run("nmf", "shard.csv", *config, "--output", "alone", "--overwrite", *device)
        assert bytes_of("alone") == bytes_of(result["output"])
    for result in stages["polar"]:
        run("polar", result["input"], *config, "--output", "q", "--overwrite", *device)
        for name in ("Q.npy", "H.npy"):
            assert Path("q", name).read_bytes() == Path(result["output"], name).read_bytes()

    Path("topics/.rank-7.partial-1-1").mkdir()
    Path("topics/.busy.csv.partial-1-1").touch()
    with Path("topics/.busy.csv.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert run_json("train", sample, *config, "--resume", *device, ranks=2)["stages"] == {"nmf": [], "polar": []}
    assert [path.name for path in Path("topics").glob(".*partial*")] == [".busy.csv.partial-1-1"]
    Path("topics/.made-from").unlink()
    assert len(run_json("train", sample, *config, "--resume", *device)["stages"]["nmf"]) == 1
    assert [path.name for path in Path("topics").glob("rank-*")] == ["rank-0"]
    assert "is already there" in refusal("train", "absent.csv", *config, "--output", "other", "--resume")
    assert "is already there" in refusal("train", "absent.csv", *config, "--output", "other")
    assert "not 'svd'" in refusal("train", "absent.csv", "--output", "other", "--stages", "svd")


def test_a_stages_table_leaves_the_training_alone(sample):
    Path("job.toml").write_text('[nmf]\nvalue-column = "none"\nthreads = -1\niterations = 1\nfactors = 2\n')
    result = run_json("train", sample, "--output", "m", "--factors", 2, "--stages", "nmf,polar", "--config", "job.toml")
    assert (result["feedback"], list(result["stages"])) == ("explicit", ["nmf", "polar"])


def test_every_rank_tells_of_the_rows_that_it_skips():
    Path("a.csv").write_text("ann,x,1\n")
    Path("b.csv").write_text("ann,x,1\nann,y,2\nbob,x,oops\n")
    assert "b.csv: skipped 1" in run("nmf", "a.csv", "b.csv", "--output", "out", "--skip-bad-rows", ranks=2).stderr
    np.savetxt("dense.csv", np.eye(3), delimiter=",")
    assert "Save a dense matrix as .npy" in refusal("nmf", "dense.csv", "--output", "other")
