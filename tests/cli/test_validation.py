"""Validating, starting warm, tuning, and the report."""

import json
import re
import shutil
from html import unescape
from pathlib import Path

import numpy as np
import pytest
from conftest import bytes_of, history_of, ids_of, refusal, run, run_json

METRICS = ["recall", "ndcg", "precision", "map", "hit_rate", "coverage"]
OVERFITTING = ["--regularization", 0.001, "--factors", 24]


@pytest.fixture
def job(sample):
    run("split", sample, "--train", "train.csv", "--test", "test.csv")
    with Path("test.csv").open("a") as file:
        file.write("nobody,1,5\n1,nothing,5\n")
    return ["train", "train.csv", "--validation", "test.csv"]


@pytest.mark.parametrize(("feedback", "ranks"), [("explicit", 1), ("explicit", 3), ("implicit", 2)])
def test_validation_gives_what_evaluate_does(job, device, feedback, ranks):
    flags = ["--feedback", feedback, "--factors", 8, "--iterations", 3, "--k", 5]
    result = run_json(*job, "--output", "model", *flags, *device, ranks=ranks)["validation"]
    expected = run_json("evaluate", "model", "test.csv", "--k", 5, *device)
    for name in METRICS + ["rmse", "mae"] * (feedback == "explicit"):
        assert result[name] == history_of("model")[-1][name] == pytest.approx(expected[name], rel=1e-6)
        assert result["baseline"][name] == pytest.approx(expected["baseline"][name])
    assert len({line["ndcg"] for line in history_of("model")}) == 3


def test_patience_keeps_the_best_iteration_also_after_resuming(job, device):
    flags = [*OVERFITTING, "--patience", 3, "--iterations", 50, *device]
    done = run(*job, "--output", "model", *flags, "--checkpoint-every", 1, "--json")
    errors = [line["rmse"] for line in history_of("model")]
    kept = json.loads(done.stdout)["kept_iteration"]
    assert (kept, len(errors)) == (np.argmin(errors) + 1, kept + 3)
    assert "warning: the model loses to the baseline" in done.stderr
    run("train", "train.csv", "--output", "short", *OVERFITTING, "--iterations", kept, *device)
    assert bytes_of("model") == bytes_of("short")
    assert "already finished" in run(*job, "--output", "model", *flags, "--resume").stderr
    shutil.rmtree("model")
    assert "resuming" in run(*job, "--output", "model", *flags, "--resume").stderr
    assert bytes_of("model") == bytes_of("short")


def test_validation_that_cannot_work_is_refused(job):
    assert "--patience needs --validation" in refusal("train", "train.csv", "--output", "model", "--patience", 1)
    Path("test.csv").write_text("user,item,rating\nnobody,1,5\n")
    assert "nothing to score" in refusal(*job, "--output", "model")


def test_a_warm_start_follows_the_ids(device):
    Path("old.csv").write_text("ann,a,5\nann,b,1\nbob,a,4\nbob,c,2\ncy,b,3\n")
    Path("new.csv").write_text("bob,c,2\nal,aa,1\ncy,0,3\nbob,b,3\n")
    run("train", "old.csv", "--output", "old", "--factors", 3, *device)
    flags = ["--factors", 3, "--iterations", 0, *device]
    run("train", "new.csv", "--output", "cold", *flags)
    notes = run("train", "new.csv", "--output", "warm", "--warm-start", "old", *flags, ranks=2).stderr
    assert "2 users and 2 items start from the older model" in notes
    for side, name in [("user", "factors"), ("item", "factors"), ("user", "bias"), ("item", "bias")]:
        old, cold, warm = (
            dict(zip(ids_of(model, side), np.load(f"{model}/{side}_{name}.npy").tolist(), strict=True))
            for model in ("old", "cold", "warm")
        )
        assert warm == {name: old.get(name, cold[name]) for name in cold} != cold
    assert "has 3 factors" in refusal("train", "new.csv", "--output", "other", "--warm-start", "old")


@pytest.mark.parametrize(("feedback", "ranks"), [("explicit", 1), ("implicit", 2)])
def test_tune_trains_its_best_trial_and_writes_the_job(sample, device, feedback, ranks):
    Path("data.txt").write_text(sample.read_text().replace("rating", "how much").replace(",", "|"))
    flags = ["--value-column", "how much", "--feedback", feedback, "--factors", 4, "--iterations", 3, *device]
    result = run_json("tune", "data.txt", "--output", "model", "--trials", 7, *flags, ranks=ranks)
    knobs = [(trial["factors"], trial["regularization"], trial["alpha"]) for trial in result["trials"]]
    assert len(set(knobs)) == 7
    assert result["best"] == max(result["trials"], key=lambda trial: -trial.get("rmse", -trial["ndcg"]))
    assert result["entries"] == 120000
    options = run_json("info", "model")["options"]
    assert all(options[knob] == result["best"][knob] for knob in ("factors", "regularization", "alpha"))
    run("train", "--config", "model/job.toml", "--output", "again", *device, ranks=ranks)
    assert bytes_of("again") == bytes_of("model")
    scores = [trial.get("rmse", trial["ndcg"]) for trial in result["trials"]]
    assert points_of("model", "search") == pytest.approx(scores, rel=1e-5)
    run("train", "--config", "model/job.toml", "--output", "model", "--resume", "--iterations", 4, *device)
    assert Path("model/job.toml").exists()


def section_of(model, name):
    return re.search(f'<section id="{name}">(.*?)</section>', Path(model, "report.html").read_text(), re.S)[1]


def points_of(model, name):
    return [float(value) for value in re.findall(r": ([^<]+)</title></circle>", section_of(model, name))]


def cells_of(model, name):
    rows = [re.findall("<td>(.*?)</td>", row) for row in section_of(model, name).splitlines()]
    return {row[0]: [unescape(cell) for cell in row[1:]] for row in rows if row}


def test_the_report_holds_the_runs_figures(job):
    name = "<script>a&'b\".csv"
    shutil.copy("train.csv", name)
    result = run_json("train", name, *job[2:], "--output", "<b>", "--factors", 8)
    page = Path("<b>/report.html").read_text()
    assert not re.search("<script|<b>|https?:", page)
    facts = cells_of("<b>", "run")
    assert (facts["Data"], facts["Entries"], facts["Factors"]) == ([name], [str(result["entries"])], ["8"])
    for section, key in (("loss", "loss"), ("curve", "rmse")):
        assert points_of("<b>", section) == pytest.approx([line[key] for line in history_of("<b>")], rel=1e-5)
    scores = [result["validation"]["rmse"], result["validation"]["baseline"]["rmse"]]
    assert cells_of("<b>", "metrics")["RMSE"] == [f"{score:.4g}" for score in scores]
    assert f"baseline {scores[1]:.4g}" in section_of("<b>", "curve")

    shown = {phase: cells[0].split() for phase, cells in cells_of("<b>", "phases").items()}
    seconds = {phase: float(number) / {"ms": 1000, "s": 1}[unit] for phase, (number, unit) in shown.items()}
    assert seconds == pytest.approx(result["phases"], rel=1e-2)
    lengths = {"users": np.diff(np.load("<b>/seen_offsets.npy")), "items": np.bincount(np.load("<b>/seen_items.npy"))}
    for side, own in lengths.items():
        counts = np.trim_zeros(np.bincount(np.log2(own).astype(int)))
        assert [int(cells[0]) for cells in cells_of("<b>", side).values()] == counts.tolist()
