"""What the commands print and write."""

import json
import os
import pty
import re
import shutil
import subprocess
import zlib
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from conftest import ROOT, bytes_of, command, history_of, ids_of, refusal, rows_of, run, run_json, scores_of

TINY = "user,item,rating,timestamp\nann,a,5,30\nann,b,1,10\nbob,a,4,20\nbob,c,2,20\ncy,b,3,40\n"


@pytest.fixture
def tiny():
    Path("tiny.csv").write_text(TINY)
    return "tiny.csv"


@pytest.fixture
def model(tiny):
    run("train", tiny, "--output", "model", "--factors", 3, "--device", "cpu")
    return Path("model")


def test_the_model_folder_reads_with_numpy_and_zlib(model):
    manifest = json.loads((model / "model.json").read_text())
    assert [manifest[key] for key in ("format_version", "kind", "feedback", "factors")] == [2, "als", "explicit", 3]
    assert (manifest["mean"], manifest["options"]["regularization"]) == (3, 0.08)
    assert set(manifest["files"]) | {"model.json", "report.html", "job.toml"} == {path.name for path in model.iterdir()}
    for name, file in manifest["files"].items():
        assert zlib.crc32((model / name).read_bytes()) == file["crc32"]
    factors = np.load(model / "user_factors.npy")
    assert (factors.dtype, factors.shape) == (np.float32, (3, 3))
    assert ids_of(model, "user") == ["cy", "ann", "bob"]
    assert np.load(model / "seen_offsets.npy").tolist() == [0, 1, 3, 5]
    assert np.load(model / "seen_items.npy").tolist() == [1, 0, 1, 0, 2]
    assert [line["iteration"] for line in history_of(model)] == list(range(1, 11))


@pytest.mark.parametrize("stored", sorted((ROOT / "tests/fixtures").glob("format-*")), ids=lambda path: path.name)
def test_models_of_every_format_version_open(stored):
    rows = rows_of(run("recommend", stored, "--user", "cy").stdout)
    scores = {row["item"]: float(row["score"]) for row in rows}
    assert scores == pytest.approx(dict(zip("ac", scores_of(stored)[0, [0, 2]], strict=True)), abs=1e-5)
    if stored.name.endswith("sequence"):
        Path("history.csv").write_text(TINY)
        again = rows_of(run("recommend", stored, "--history", "history.csv", "--user", "cy").stdout)
        assert {row["item"]: float(row["score"]) for row in again} == pytest.approx(scores, abs=1e-5)


def test_a_cut_altered_or_missing_file_is_named(model):
    (model / "report.html").unlink()
    (model / "job.toml").unlink()
    for path in model.iterdir():
        whole = path.read_bytes()
        at = whole.index(b"0.08") + 3 if path.name == "model.json" else len(whole) - 2
        for damaged in (whole[: len(whole) // 2], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :], None):
            path.unlink() if damaged is None else path.write_bytes(damaged)
            assert path.name in refusal("info", model)
        path.write_bytes(whole)
    assert run_json("info", model)["users"] == 3


def test_only_a_model_is_replaced_and_only_when_asked(model, tiny):
    before = bytes_of(model)
    assert "--overwrite" in refusal("train", tiny, "--output", model, "--seed", 1)
    shutil.copy(tiny, model / "notes.csv")
    assert "notes.csv" in refusal("train", tiny, "--output", model, "--seed", 1, "--overwrite")
    (model / "notes.csv").unlink()
    (model / ".report.html.partial-123").touch()
    assert bytes_of(model) == before
    run("train", tiny, "--output", "model/", "--seed", 1, "--overwrite")
    assert bytes_of(model) != before
    for other in (tiny, "."):
        assert "is not a model" in refusal("train", tiny, "--output", other, "--overwrite")
    assert sorted(os.listdir()) == ["model", "tiny.csv"]


@pytest.mark.parametrize(
    "flags",
    [
        "--factors 0",
        "--factors 2049",
        "--factors 1.5",
        "--seed -1",
        "--regularization nan",
        "--cg-steps 0",
        "--ridge steep",
        "--alpha 3",
        "--threads -2",
        "--user-column nobody",
        "--colour red",
    ],
)
def test_a_bad_option_is_named(tiny, flags):
    assert flags.split()[0] in refusal("train", tiny, "--output", "model", *flags.split())
    assert os.listdir() == ["tiny.csv"]


def test_the_device_is_explained(tiny, no_gpu_reason):
    notes = run("train", tiny, "--output", "model").stderr
    assert "device: cpu" in notes and no_gpu_reason in notes if no_gpu_reason else "device: cuda" in notes


def test_job_files(tiny):
    job = Path("job.toml")
    job.write_text('[train]\ndata = ["tiny.csv"]\noutput = "m"\nfactors = 5 # few\nno_bias = true\ncg-steps = 2\n')
    run("train", "--config", job, "--factors", 7)
    options = run_json("info", "m")["options"]
    assert (options["factors"], options["bias"], options["cg_steps"]) == (7, False, 2)
    job.write_text("[train]\nfactor = 5\n")
    assert "train.factor" in refusal("train", tiny, "--output", "other", "--config", job)
    assert "absent.toml" in refusal("train", tiny, "--output", "other", "--config", "absent.toml")


def test_progress_is_a_bar_on_a_terminal_and_lines_elsewhere(tiny):
    arguments = ["train", tiny, "--output", "model", "--overwrite", "--iterations", 2]
    done = run(*arguments)
    assert "\niteration 2/2  loss " in done.stderr
    assert done.stdout == ""
    screen, terminal = pty.openpty()
    subprocess.run(command(*arguments), stderr=terminal, check=True)
    assert b"\r[" + b"#" * 24 + b"] 2/2  loss " in os.read(screen, 1 << 16)


@pytest.mark.parametrize("name", ["ratings.csv", "ratings.csv.gz", "ratings.parquet"])
def test_reading_and_saving_show_a_bar_on_a_terminal_alone(name):
    run("generate", "--entries", 300_000, "--output", name)
    arguments = ["train", name, "--output", "model", "--overwrite", "--iterations", 1, "--threads", 1]
    assert "reading" not in run(*arguments).stderr

    def shown(*flags):
        screen, terminal = pty.openpty()
        subprocess.run(command(*arguments, *flags), stderr=terminal, check=True)
        os.write(terminal, b"end")
        return os.read(screen, 1 << 16).decode()

    text = shown()
    for action in ("reading", "saving"):
        assert re.search(rf"\r\[[#.]{{24}}\] {action} \d+ MB  [\d.]+ [MG]B/s  \d+:\d\d left", text)
    assert shown("--quiet") == "end"


def test_evaluate_agrees_with_numpy(sample, device):
    run("split", sample, "--train", "train.csv", "--test", "test.csv")
    run("train", "train.csv", "--output", "model", "--factors", 8, *device)
    result = run_json("evaluate", "model", "test.csv", "--k", 20, *device)
    scores = scores_of("model")
    train, test = (np.loadtxt(name, int, delimiter=",", skiprows=1) for name in ("train.csv", "test.csv"))
    assert result["rmse"] == pytest.approx(np.sqrt(np.mean((scores[test[:, 0], test[:, 1]] - test[:, 2]) ** 2)))
    assert result["baseline"]["mae"] == pytest.approx(np.abs(train[:, 2].mean() - test[:, 2]).mean())
    assert result["rmse"] < result["baseline"]["rmse"]
    scores[train[:, 0], train[:, 1]] = -np.inf
    wanted = defaultdict(set)
    for user, item, _ in test:
        wanted[user].add(item)
    recalls = [len(items & set(np.argsort(-scores[user])[:20])) / len(items) for user, items in wanted.items()]
    assert result["recall"] == pytest.approx(np.mean(recalls), abs=1e-4)


def test_recommend(model):
    done = run("recommend", model, "--user", "ann", "--user", "cy")
    assert done.stdout.startswith("user,rank,item,score\nann,1,c,")
    assert [row["rank"] for row in rows_of(done.stdout)] == ["1", "1", "2"]
    assert done.stderr.count("--feedback implicit") == 1
    assert "no user 'dee'" in refusal("recommend", model, "--user", "ann", "--user", "dee")
    run("recommend", model, "--output", "all.parquet")
    assert pq.read_table("all.parquet").to_pylist() == run_json("recommend", model)["rows"]
    Path("allow.txt").write_text("\ufeffa\r\n\r\nc\r\nzebra")
    Path("block.txt").write_text("a\n")
    done = run("recommend", model, "--allow", "allow.txt", "--block", "block.txt")
    assert [(row["user"], row["item"]) for row in rows_of(done.stdout)] == [("cy", "c"), ("ann", "c")]
    assert "zebra" in done.stderr


def test_similar(model):
    rows = rows_of(run("similar", model, "--item", "a").stdout)
    assert sorted(row["similar"] for row in rows) == ["b", "c"]
    assert "no item 'z'" in refusal("similar", model, "--item", "z")


def test_ids_stay_text():
    odd = ["a,b", 'say "hi"', "<script>", "=1+1", "@x"]
    Path("data.csv").write_text(
        "user,item\n" + "".join('"{0}","{0}"\n'.format(name.replace('"', '""')) for name in odd)
    )
    run("train", "data.csv", "--output", "model")
    assert {row["item"] for row in rows_of(run("recommend", "model").stdout)} == set(odd)
    guarded = rows_of(run("recommend", "model", "--spreadsheet").stdout)
    assert {row["user"] for row in guarded} == {"a,b", 'say "hi"', "<script>", "'=1+1", "'@x"}


def test_split(tiny, sample):
    def held_out(data, *flags):
        run("split", data, "--train", "train.csv", "--test", "test.csv", *flags)
        train, test = (Path(name).read_text().splitlines() for name in ("train.csv", "test.csv"))
        assert Counter(train + test[1:]) == Counter(Path(data).read_text().splitlines())
        return test[1:]

    assert held_out(tiny, "--by", "last") == ["ann,a,5,30", "bob,c,2,20"]
    assert held_out(tiny, "--by", "time", "--test-fraction", 0.4) == ["ann,a,5,30", "cy,b,3,40"]
    assert len(held_out(sample)) == pytest.approx(24000, abs=500)
    assert held_out(sample) != held_out(sample, "--seed", 1)
    assert "no time column" in refusal("split", sample, "--train", "a", "--test", "b", "--by", "last")
    assert "is an input" in refusal("split", tiny, "--train", tiny, "--test", "b")


def test_generate_leaves_nobody_out(sample):
    users, items, ratings = np.loadtxt(sample, int, delimiter=",", skiprows=1).T
    assert (len(set(users)), len(set(items)), len(set(zip(users, items, strict=True)))) == (2000, 1000, 120000)
    assert set(ratings) == {1, 2, 3, 4, 5}


def test_strings_in_job_files_stay_whole(tiny):
    for name in ("a#b, c.csv", 'd\\e"].csv'):
        shutil.copy(tiny, name)
    text = '\ufeff[train] # it\'s "this"\r\ndata = [\'a#b, c.csv\', "d\\\\e\\"].csv"]\r\noutput = "model#2"\r\n'
    Path("job.toml").write_text(text)
    assert run_json("train", "--config", "job.toml")["duplicates"] == 5
    assert Path("model#2").is_dir()
    Path("job.toml").write_text('[train]\noutput = "open\n')
    assert "not closed" in refusal("train", tiny, "--config", "job.toml")


def test_a_model_is_not_written_among_its_data(tiny):
    assert "outside the input folder" in refusal("train", ".", "--output", "model")
