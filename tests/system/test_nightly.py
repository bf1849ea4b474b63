"""The gate, the log and provenance: what a job needs to run unattended."""

import json
import os
import shutil
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT, bytes_of, command, history_of, ids_of, refusal, run, run_json, scores_of, write_events

SMALL = ["--factors", 8, "--iterations", 4, "--device", "cpu"]


def lines_of(log):
    return [json.loads(line) for line in Path(log).read_text().splitlines()]


@pytest.fixture
def parts():
    """Users of ten tastes. Gives the training file's lines, which are in the order of the users."""
    draw = np.random.default_rng(0)
    users, items = np.nonzero(
        draw.random((600, 400)) < np.where(np.arange(600)[:, None] % 10 == np.arange(400) % 10, 0.6, 0.02)
    )
    ratings = np.where(users % 10 == items % 10, 4, 1) + draw.integers(0, 2, len(users))
    pd.DataFrame({"user": users, "item": items, "rating": ratings}).to_csv("all.csv", index=False)
    run("split", "all.csv", "--train", "train.csv", "--test", "recent.csv")
    header, *lines = Path("train.csv").read_text().splitlines(keepends=True)
    return [header, *sorted(lines, key=lambda line: int(line.split(",")[0]))]


@pytest.mark.parametrize("ranks", [1, 2])
def test_three_nights_and_the_last_on_a_cut_off_file(parts, device, ranks):
    def night(lines, status=0):
        Path("train.csv").write_text("".join(lines))
        done = run("train", "--config", ROOT / "configs/nightly.toml", *device, ranks=ranks, status=status)
        run("recommend", "model", "--output", "lists.csv", *device)
        return bytes_of("model"), Path("lists.csv").read_text(), done.stderr

    first = night(line for number, line in enumerate(parts) if number % 10 != 1)
    second = night(parts)
    assert first[:2] != second[:2]
    assert "already finished" in night(parts)[2]
    third = night(parts[: len(parts) // 2], status=3)
    assert (third[:2], bytes_of("model.previous")) == (second[:2], first[0])
    assert "too little data" in third[2]
    assert "for the model at model" in refusal(
        "train", "--config", ROOT / "configs/nightly.toml", "--least-data", 0, "--log", "other", *device, status=3
    )
    outcomes = [line["outcome"] for line in lines_of("nightly.jsonl") if line["event"] == "outcome"]
    assert outcomes == ["done", "done", "done", "rejected"]
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize("by", ["random", "time", "last"])
def test_a_log_that_is_cut_off_before_it_is_split_is_rejected(parts, by):
    events = pd.read_csv("all.csv").sample(frac=1, random_state=0).reset_index(drop=True).reset_index(names="time")
    for share, status in ((0.9, 0), (1, 0), (0.3, 3)):
        events[: int(share * len(events))].to_csv("log.csv", index=False)
        run("split", "log.csv", "--by", by, "--train", "train.csv", "--test", "recent.csv")
        run(
            "train",
            "--config",
            ROOT / "configs/nightly.toml",
            "--factors",
            10,
            "--margin",
            0.2,
            "--least-data",
            0,
            status=status,
        )


def test_what_the_validation_rows_cannot_show_is_said_or_rejected(parts):
    job = [
        "train",
        "train.csv",
        "--output",
        "m",
        *SMALL,
        "--validation",
        "recent.csv",
        "--must-beat",
        "older",
        "--margin",
        1,
    ]
    run("train", "train.csv", "--output", "older", *SMALL)
    Path("train.csv").write_text("".join(parts[: len(parts) // 2]))
    assert "too little data" in refusal(*job, "--least-data", 0.51, status=3)
    assert "warning" not in run(*job, "--least-data", 0.49).stderr
    warnings = run(*job, "--overwrite", "--feedback", "implicit", "--quiet").stderr
    assert "may be cut off" in warnings and "only their lists are compared" in warnings
    pd.read_csv("recent.csv").assign(item="other").to_csv("recent.csv", index=False)
    assert "its lists have none" in refusal(*job, "--overwrite", "--feedback", "implicit", status=3)


def test_a_gate_with_a_handful_of_rows_says_so(parts):
    Path("few.csv").write_text("".join(Path("recent.csv").read_text().splitlines(keepends=True)[:21]))
    job = ["train", "train.csv", "--output", "m", "--overwrite", *SMALL, "--must-beat", "baseline", "--margin", 1]
    assert "warning: the gate has only 20 validation rows" in run(*job, "--validation", "few.csv", status=None).stderr
    assert "the gate has only" not in run(*job, "--validation", "recent.csv").stderr


def test_a_model_that_cannot_be_judged_is_saved_as_a_checkpoint(parts):
    run("train", "train.csv", "--output", "older", *SMALL)
    job = ["train", "--output", "m", *SMALL, "--validation", "recent.csv", "--must-beat", "older"]
    os.mkfifo("pipe")
    with subprocess.Popen(command(*job, "pipe"), stderr=subprocess.PIPE, text=True) as failing:
        with Path("pipe").open("w") as pipe:
            Path("older").rename("moved")
            pipe.writelines(parts)
        assert "no model folder at older. The model is saved as" in failing.communicate()[1]
    Path("moved").rename("older")
    assert "resuming after iteration 4" in run(*job, "train.csv", "--resume").stderr
    assert bytes_of("m") == bytes_of("older")


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("feedback", ["implicit", "explicit"])
def test_both_models_are_scored_on_all_rows_and_a_lacking_user_is_a_miss(parts, feedback, ranks):
    Path("half.csv").write_text("".join(parts[: len(parts) // 2]))
    job = [*SMALL, "--feedback", feedback]
    run("train", "half.csv", "--output", "half", *job)
    gate = ["--validation", "recent.csv", "--must-beat", "half", "--must-beat", "baseline", "--margin", 1]
    verdict, _ = run_json("train", "train.csv", "--output", "whole", *job, *gate, ranks=ranks)["must_beat"]
    test = pd.read_csv("recent.csv", dtype={"user": str, "item": str})
    for model, key in (("whole", "of_model"), ("half", "of_rival")):
        if feedback == "implicit":
            known = run_json("evaluate", model, "recent.csv")
            expected = known["ndcg"] * known["users"] / test.user.nunique()
        else:
            users, items = (pd.Index(ids_of(model, side)).get_indexer(test[side]) for side in ("user", "item"))
            mean = run_json("info", model)["data"]["mean_value"]
            scores = np.where((users >= 0) & (items >= 0), scores_of(model)[users, items], mean)
            expected = np.sqrt(np.mean((scores - test.rating) ** 2))
        assert verdict[key] == pytest.approx(expected, rel=1e-6)

    # The margin is a share of the other model's figure.
    share = abs(verdict["of_rival"] / verdict["of_model"] - 1)
    again = ["train", "half.csv", "--output", "other", *job, "--validation", "recent.csv", "--must-beat", "whole"]
    assert verdict["metric"] in refusal(*again, "--margin", share * 0.99, status=3)
    assert not Path("other").exists()
    run(*again, "--margin", share * 1.01)


def test_tuning_is_scored_on_the_validation_file_and_held_to_the_gate(parts):
    job = ["tune", "train.csv", "--output", "m", "--validation", "recent.csv", "--trials", 2, *SMALL]
    run("train", "train.csv", "--output", "good", "--feedback", "implicit", "--factors", 10)
    assert "the model at good" in refusal(*job, "--must-beat", "good", "--max-factors", 1, "--json", status=3)
    result = run_json(*job, "--feedback", "implicit", "--must-beat", "baseline", "--log", "log")
    assert result["best"]["ndcg"] == run_json("evaluate", "m", "recent.csv")["ndcg"]
    assert [line["ndcg"] for line in lines_of("log") if line["event"] == "trial"] == [
        t["ndcg"] for t in result["trials"]
    ]


def test_a_gate_that_cannot_work_is_refused_before_reading():
    job = ["train", "absent.csv", "--output", "m"]
    assert "needs --validation" in refusal(*job, "--must-beat", "baseline")
    assert "needs --must-beat" in refusal(*job, "--margin", 0.1)
    assert "no model folder at typo" in refusal(*job, "--validation", "recent.csv", "--must-beat", "typo")


def test_a_damaged_model_in_service_gives_way_to_the_previous_one(parts):
    job = ["train", "train.csv", *SMALL, "--validation", "recent.csv", "--must-beat", "m", "--overwrite"]
    run(*job, "--output", "m")
    Path("m/item_ids.txt").write_text("")
    assert "item_ids.txt" in refusal(*job, "--output", "other")
    assert "warning: a model to beat is passed over" in run(*job, "--output", "m").stderr
    run(*job, "--output", "m", "--keep-previous")
    Path("m/item_ids.txt").write_text("")
    Path("train.csv").write_text("".join(parts[:3000]))
    assert "the model at m.previous" in refusal(*job, "--output", "m", status=3)


@pytest.mark.parametrize("ranks", [1, 2])
def test_the_log_has_every_event_once_whatever_is_printed(ranks):
    write_events("r.csv")
    Path("bad.csv").write_text("user,item,rating\n1,1,1\n1,2,oops\n")
    job = ["train", "r.csv", "bad.csv", "--output", "m", "--log", "log", *SMALL]
    result = run_json(*job, "--skip-bad-rows", "--quiet", ranks=ranks)
    message = refusal(*job, ranks=ranks)
    lines = lines_of("log")
    events = {event: [line for line in lines if line["event"] == event] for event in {line["event"] for line in lines}}
    assert all(datetime.fromisoformat(line["time"]) <= datetime.now(UTC) for line in lines)
    assert [line["loss"] for line in events["iteration"]] == [line["loss"] for line in history_of("m")]
    assert {line["phase"]: line["seconds"] for line in events["phase"]} == result["phases"]
    assert sum("skipped 1 bad row" in line["text"] for line in events["warning"]) == 1
    assert any("30 users" in line["text"] for line in events["note"])
    done, refused = events["outcome"]
    assert (done["result"], refused["outcome"], f"halfstep: {refused['text']}") == (result, "refused", message)


def test_a_failure_before_the_job_is_logged_too(no_gpu_reason):
    flags = ["--device", "cuda"] if no_gpu_reason else ["--threads", -1]
    message = run("train", "r.csv", "--output", "m", "--log", "log", *flags, status=None).stderr
    (line,) = lines_of("log")
    assert line["text"] in message


def test_a_torn_line_of_the_log_spoils_no_other():
    write_events("r.csv")
    Path("log").write_text('{"time": "20')
    run("train", "r.csv", "--output", "m", "--log", "log")
    assert json.loads(Path("log").read_text().splitlines()[1])["event"] == "start"


def test_a_log_does_not_go_where_it_would_do_harm():
    write_events("r.csv")
    assert "is an input" in refusal("train", "r.csv", "--output", "m", "--log", "r.csv")
    assert "outside the model's folder" in refusal("train", "r.csv", "--output", "m", "--log", "m/log")
    assert (os.listdir(), len(pd.read_csv("r.csv"))) == (["r.csv"], 300)


@pytest.mark.parametrize("name", ["train", "tune --trials 2", "nmf"])
@pytest.mark.parametrize("broken", [">/dev/full 2>&1", ">&- 2>&-", "2>&1 | true"])
def test_progress_that_cannot_be_written_ends_no_job(name, broken):
    write_events("r.csv")
    line = " ".join(command(*name.split(), "r.csv", "--output", "m", *SMALL))
    subprocess.run(["bash", "-o", "pipefail", "-c", f"(sleep 0.1; {line}) {broken}"], check=True)
    assert run_json("info", "m")["users"] == 30


@pytest.mark.parametrize("log", ["/dev/full", "nowhere/log", "pipe"])
def test_a_log_that_cannot_be_written_is_one_warning(log):
    write_events("r.csv")
    os.mkfifo("pipe")
    assert run("train", "r.csv", "--output", "m", "--log", log).stderr.count(f"warning: cannot write {log}: ") == 1


def test_a_model_says_where_it_came_from_and_its_job_file_makes_it_again():
    Path("parts").mkdir()
    for seed, name in enumerate(("parts/a.csv", "parts/b.csv", "held.csv")):
        write_events(name, seed=seed)
    Path("parts/_SUCCESS").touch()
    run("train", "held.csv", "--output", "older", *SMALL)
    guided = ["--validation", "held.csv", "--patience", 1, "--warm-start", "older", "--value-column", "none"]
    began = datetime.now(UTC)
    run("train", "parts", "--output", "m", *SMALL, *guided, "--seed", 5, "--checkpoint-every", 9, ranks=2)
    found = run_json("info", "m")["provenance"]
    assert began < datetime.fromisoformat(found["time"]) < datetime.now(UTC)
    assert (found["version"], found["ranks"]) == (run_json("info")["version"], 2)
    assert found["files"] == [
        {"role": role, "path": str(Path(name).absolute()), "bytes": Path(name).stat().st_size}
        for role, name in (("data", "parts/a.csv"), ("data", "parts/b.csv"), ("validation", "held.csv"))
    ]
    time = run_json("info", "older")["provenance"]["time"]
    assert found["models"] == [{"role": "warm-start", "path": str(Path("older").absolute()), "time": time}]

    run("nmf", "held.csv", "--output", "nmf", "--factors", 3, "--iterations", 2, "--device", "cpu")
    run("sequence", "m", "held.csv", "--output", "sequence", "--epochs", 2, "--hidden", 4, "--device", "cpu")
    run("align", "m", "--to", "older", "--output", "align", "--device", "cpu")
    for name, model in (("train", "m"), ("nmf", "nmf"), ("sequence", "sequence"), ("align", "align")):
        run(name, "--config", f"{model}/job.toml", "--output", "again", "--device", "cpu")
        assert bytes_of("again") == bytes_of(model)
        assert any(run_json("info", model)["provenance"][key] for key in ("files", "models"))
        shutil.rmtree("again")
