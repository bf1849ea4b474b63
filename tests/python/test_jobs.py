"""Whole jobs from Python, and its keywords."""

import dataclasses
import os
import pickle
import pydoc
import signal
import threading
from pathlib import Path

import halfstep
import numpy as np
import pandas as pd
import pytest
from conftest import bytes_of, run, run_json


@pytest.fixture
def frame(sample):
    events = pd.read_csv(sample)[:20_000].assign(timestamp=lambda rows: 10**9 - rows.index)
    events.to_csv("events.csv", index=False)
    return events


def test_fit_with_an_output_runs_the_programs_whole_job(frame):
    Path("job.toml").write_text("[nmf]\nfactors = 2\niterations = 3\n[sequence]\nepochs = 1\n[polar]\nno-h = true")
    flags = ["--factors", 4, "--iterations", 3, "--validation", "events.csv", "--stages", "nmf,polar,sequence"]
    printed = run_json("train", "events.csv", "--output", "program", "--config", "job.toml", *flags)

    heard = []
    stages = {"nmf": {"factors": 2, "iterations": 3}, "polar": {"no_h": True}, "sequence": {"epochs": 1}}
    model = halfstep.ALS(4, iterations=3)
    model.fit(frame, validation=frame, output=Path("model"), stages=stages, callback=heard.append)
    for part in ("", ".nmf/rank-0", ".sequence"):
        assert bytes_of("model" + part) == bytes_of("program" + part)
    assert os.listdir("model.polar/user_factors") == ["Q.npy"]
    assert "in memory" in Path("model/report.html").read_text()
    assert (list(model.summary), model.summary["validation"]) == (list(printed), printed["validation"])
    assert heard == model.history
    assert np.array_equal(model.item_factors, np.load("model/item_factors.npy"))


def test_a_job_that_was_stopped_resumes(frame):
    def stop(line):
        if line["iteration"] == 3:
            raise InterruptedError

    model = halfstep.ALS(4, iterations=4)
    with pytest.raises(InterruptedError):
        model.fit(frame, output="model", checkpoint_every=2, callback=stop)
    heard = []
    model.fit(frame, output="model", resume=True, stages="polar", callback=heard.append)
    assert [line["iteration"] for line in heard] == [3, 4]
    assert model.fit(frame, output="model", resume=True, stages=["polar"]).summary["stages"] == {"polar": []}


def test_tune_finds_what_the_program_finds(frame):
    printed = run_json("tune", "events.csv", "--output", "program", "--trials", 4, "--factors", 2, "--iterations", 2)
    model = halfstep.ALS(2, iterations=2).tune(frame, trials=4)
    assert [trial["rmse"] for trial in model.summary["trials"]] == [trial["rmse"] for trial in printed["trials"]]
    assert (model.factors, model.regularization) == (printed["best"]["factors"], printed["best"]["regularization"])
    assert np.array_equal(model.item_factors, np.load("program/item_factors.npy"))

    halfstep.ALS(2, iterations=2).tune(frame, trials=4, output="model")
    run("train", "events.csv", "--config", "model/job.toml", "--output", "again")
    assert bytes_of("again") == bytes_of("program")


@pytest.mark.parametrize(
    ("keywords", "error", "words"),
    [
        ({"stages": ["nmf"]}, ValueError, "need an output"),
        ({"outptu": "model"}, TypeError, "unexpected keyword argument 'outptu'"),
        ({"output": "model", "stages": ["svd"]}, ValueError, "takes nmf, polar and sequence, not 'svd'"),
        ({"output": "model", "stages": {"nmf": {"rank": 2}}}, TypeError, "the nmf stage got .* 'rank'"),
        ({"output": "model", "stages": {"nmf": {"beta": 99}}}, ValueError, "beta must be from -10 to 10"),
        ({"output": "model", "stages": ["sequence"]}, ValueError, "needs the time of each event"),
        ({"output": "model", "checkpoint_every": -1}, ValueError, "checkpoint_every must be at least 0"),
        ({"output": "."}, ValueError, "is not a model"),
    ],
)
def test_a_bad_job_is_refused_before_it_trains(frame, keywords, error, words):
    with pytest.raises(error, match=words):
        halfstep.ALS().fit(frame.drop(columns="timestamp"), callback=pytest.fail, **keywords)
    assert os.listdir() == ["events.csv"]


def test_ctrl_c_interrupts_a_stage(frame):
    finished = threading.Event()

    def interrupt_once_saved():
        while not finished.wait(0.2):
            if Path("model/report.html").exists():
                finished.wait(0.3)
                return os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt_once_saved).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            halfstep.ALS(2).fit(frame, output="model", stages={"nmf": {"iterations": 10**8, "tolerance": 0}})
    finally:
        finished.set()


@pytest.mark.parametrize("make", [halfstep.ALS, halfstep.NMF])
def test_a_model_is_a_documented_dataclass_whose_pickle_may_lack_a_keyword(make):
    model = make(3, seed=5, iterations=7)
    assert repr(model).startswith(f"{make.__name__}(factors=3, ")
    assert dataclasses.replace(model, seed=6).iterations == 7
    assert "seed=0: Of the starting factors" in pydoc.render_doc(make)
    del vars(model)["seed"]
    assert dataclasses.asdict(pickle.loads(pickle.dumps(model))) == dataclasses.asdict(make(3, iterations=7))


FEW = {"user": [row % 20 for row in range(140)], "item": [row % 7 for row in range(140)], "rating": [1, 4, 5, 2] * 35}


def test_tuning_changes_only_the_keywords_that_it_searches():
    model = halfstep.ALS(2, device="cpu").tune(FEW, trials=2)
    assert (model.precision, model.feedback, model.duplicates) == ("mixed", "explicit", None)
    assert model.regularization == model.summary["best"]["regularization"]


def test_tuning_refuses_what_the_command_lacks_and_an_output_that_is_no_path():
    with pytest.raises(TypeError, match="resume"):
        halfstep.ALS(2).tune(FEW, resume=True)
    with pytest.raises(TypeError, match="output must be a path"):
        halfstep.ALS(2).fit(FEW, output=5)
    assert not list(Path().iterdir())


def test_ctrl_c_stops_a_trial():
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        halfstep.ALS(2, iterations=10**9, device="cpu").tune(FEW, trials=2)


def test_the_gate_the_log_and_the_previous_model(frame):
    train, held = frame[frame.index % 5 > 0], frame[frame.index % 5 == 0]
    job = {"validation": held, "output": "model", "overwrite": True, "must_beat": Path("model"), "log": Path("log")}
    halfstep.ALS(4, iterations=1).fit(train, **job)
    first = bytes_of("model")
    model = halfstep.ALS(4, iterations=4).tune(train, trials=1, keep_previous=True, margin=0.5, **job)
    assert ([verdict["rival"] for verdict in model.summary["must_beat"]], bytes_of("model.previous")) == (
        ["model"],
        first,
    )
    second = bytes_of("model")
    with pytest.raises(halfstep.Rejected, match="worse on the validation data"):
        model.fit(train.assign(rating=6 - train.rating), **job | {"must_beat": ["baseline", "model"]})
    assert bytes_of("model") == second
    assert '"outcome":"rejected"' in Path("log").read_text().splitlines()[-1]


def test_a_model_keeps_its_provenance_through_a_pickle(frame):
    model = halfstep.ALS(4, iterations=1, seed=3).fit(frame)
    model.save("saved")
    pickle.loads(pickle.dumps(halfstep.ALS.load("saved"))).save("again")
    assert run_json("info", "again")["provenance"] == run_json("info", "saved")["provenance"]
    run("train", "events.csv", "--config", "again/job.toml", "--output", "program")
    assert bytes_of("program") == bytes_of("saved")
