"""What release 0.1.0 wrote and accepted keeps working. Its own program and package made the fixtures."""

import inspect
import json
import pickle
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT, distance, history_of, run, run_json, scores_of

RELEASE = ROOT / "tests/fixtures/release-0.1.0"
INTERFACE = json.loads((RELEASE / "interface.json").read_text())


def keys_of(value, prefix=""):
    """Nested keys are joined by dots, and a list stands for its elements."""
    if isinstance(value, list):
        return {key for element in value for key in keys_of(element, prefix)}
    if isinstance(value, dict):
        return {key for name, part in value.items() for key in {prefix + name} | keys_of(part, f"{prefix}{name}.")}
    return set()


def help_of(name):
    return run(name, "--help-all" if "--help-all" in run(name, "--help").stdout else "--help").stdout


@pytest.mark.parametrize("name", INTERFACE["flags"])
def test_a_command_keeps_its_flags_as_flags_and_as_keys(name):
    flags = INTERFACE["flags"][name]
    assert set(flags) <= set(re.findall(r"--[a-z-]+", help_of(name)))
    keys = "".join(f"{flag.lstrip('-')} = {json.dumps(value)}\n" for flag, value in flags.items())
    Path("job.toml").write_text(f"[{name}]\n{keys}")
    other = ["info"] if name != "info" else ["generate", "--output", "a.csv"]
    run(*other, "--config", "job.toml")


def test_every_command_keeps_its_json_keys_and_its_columns():
    shutil.copy(RELEASE / "ratings.csv", ".")
    for line, keys in INTERFACE["json"].items():
        assert set(keys) <= keys_of(run_json(*line.split())), line
    for line, header in INTERFACE["columns"].items():
        assert run(*line.split()).stdout.splitlines()[0] == header


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("feedback", ["explicit", "implicit"])
def test_a_checkpoint_resumes_to_the_model_that_the_release_trained(device, feedback, ranks):
    shutil.copytree(RELEASE / f"{feedback}.checkpoints", "model.checkpoints")
    flags = ["--feedback", feedback, "--factors", 3, "--iterations", 4, "--precision", "fp32", *device]
    done = run("train", RELEASE / "ratings.csv", "--output", "model", "--resume", *flags, ranks=ranks)
    assert "resuming after iteration 2" in done.stderr
    assert history_of("model")[:2] == history_of(next((RELEASE / f"{feedback}.checkpoints").iterdir()))
    assert distance(scores_of("model"), np.load(RELEASE / f"{feedback}-scores.npy")) < 1e-3


def test_a_pickled_als_model_answers_and_can_be_fitted_again():
    model = pickle.loads((RELEASE / "als.pickle").read_bytes())
    assert (model.factors, model.iterations, model.device, len(model.history)) == (3, 4, "cpu", 4)
    users, items = np.meshgrid(model.user_ids, model.item_ids, indexing="ij")
    expected = np.load(RELEASE / "explicit-scores.npy")
    assert distance(model.predict(users.ravel(), items.ravel()), expected.ravel()) < 1e-6
    assert "factors=3" in repr(model)
    assert len(model.fit(pd.read_csv(RELEASE / "ratings.csv")).recommend(1)["item"]) == 3


def test_a_pickled_nmf_transforms():
    model = pickle.loads((RELEASE / "nmf.pickle").read_bytes())
    assert model.get_params()["solver"] == "hals"
    assert distance(model.transform(model.components_) @ model.components_, model.components_) < 1e-2


@pytest.mark.parametrize("name", INTERFACE["python"])
def test_python_keeps_its_arguments(name):
    import halfstep

    target = halfstep
    for part in name.split("."):
        target = getattr(target, part)
    now = inspect.signature(target).parameters
    released = INTERFACE["python"][name]
    assert list(now)[: len(released["positional"])] == released["positional"]
    for keyword, default in released["defaults"].items():
        assert repr(now[keyword].default) == default, keyword
