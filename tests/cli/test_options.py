"""What follows from the tables of options: help, suggestions, the manifest, --resume and the generated files."""

import json
import re
import subprocess
import sys
import zlib
from pathlib import Path

import pytest
from conftest import ROOT, refusal, run, run_json


@pytest.fixture
def train():
    Path("a.csv").write_text("user,item\nann,a\nann,b\nbob,a\n")
    return ["train", "a.csv", "--output", "model"]


def flags_in(text):
    return re.findall(r"^  (--[\w-]+)", text, re.M)


def test_help_starts_with_the_common_options_and_names_the_groups_that_it_leaves_out():
    usual, whole = (run("train", flag).stdout for flag in ("--help", "--help-all"))
    assert "Usage: halfstep train data... --output TEXT [OPTIONS]" in usual
    assert flags_in(usual)[:4] == ["--output", "--overwrite", "--feedback", "--factors"]
    assert flags_in(whole)[: len(flags_in(usual))] == flags_in(usual)
    assert "--cg-steps" in set(flags_in(whole)) - set(flags_in(usual))
    shown, groups = (re.findall(r"^(\w.*):$", text, re.M) for text in (usual, whole))
    assert f"--help-all adds: {'; '.join(groups[len(shown) :])}." in usual


def test_help_shows_the_defaults_whatever_else_is_given():
    assert run("train", "--factors", 3, "--config", "absent", "--colour", "-h").stdout == run("--help", "train").stdout


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("trian a.csv --output model", "there is no command trian; did you mean train?"),
        ("eval", "did you mean evaluate?"),
        ("frobnicate", "there is no command frobnicate (see --help)"),
        ("--verison", "did you mean --version?"),
        ("train a.csv --ouptut model", "train has no option --ouptut; did you mean --output?"),
        ("train --regularisation=1", "no option --regularisation; did you mean --regularization?"),
        ("train --no_bias", "did you mean --no-bias?"),
        ("train --iter 3", "did you mean --iterations?"),
        ("train --colour red", "no option --colour (see --help-all)"),
        ("export one two", "the argument two is one too many"),
        ("train a.csv", "--output is required"),
    ],
)
def test_a_misspelt_word_gets_a_suggestion(line, words):
    assert words in refusal(*line.split())


def test_a_manifest_that_lacks_an_option_takes_its_default(train):
    run(*train, "--cg-steps", 2, "--ridge", "plain", "--seed", 5)
    manifest = json.loads(Path("model/model.json").read_text())
    del manifest["crc32"], manifest["options"]["cg_steps"], manifest["options"]["ridge"]
    manifest["crc32"] = zlib.crc32(json.dumps(manifest, separators=(",", ":")).encode())
    Path("model/model.json").write_text(json.dumps(manifest))
    options = run_json("info", "model")["options"]
    assert (options["cg_steps"], options["ridge"], options["seed"]) == (6, "weighted", 5)


def test_only_how_rows_are_solved_and_how_often_may_change_on_resuming(train):
    run(*train, "--iterations", 1)
    for change in ("--factors 3", "--regularization 2", "--ridge plain", "--confidence raw", "--alpha 3", "--seed 1"):
        flag, value = change.split()
        assert re.search(f": {flag} was \\S+ and is now {value}$", refusal(*train, "--resume", flag, value))
    free = ["--solver", "exact", "--cg-steps", 1, "--cg-tolerance", 0, "--precision", "fp32", "--iterations", 2]
    assert "resuming after iteration 1" in run(*train, "--resume", *free).stderr


def test_tune_checks_its_options_before_it_reads_and_runs_stages(sample):
    assert "--trials must be at least 1, not 0" in refusal("tune", "absent.csv", "--output", "model", "--trials", 0)
    result = run_json("tune", sample, "--output", "model", "--trials", 1, "--factors", 2, "--stages", "polar")
    assert [part["rows"] for part in result["stages"]["polar"]] == [result["users"], result["items"]]


def test_the_generated_files_are_current():
    done = subprocess.run([sys.executable, ROOT / ".ci/generate.py", "--check"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_advice_is_never_the_same_flag_or_its_opposite():
    job = ["train", "absent.csv", "--output", "model"]
    assert "--quiet must come after the command train" in refusal("--quiet", *job)
    assert "did you mean" not in refusal(*job, "--no-overwrite")
    assert "did you mean" not in refusal(*job, "--overlap")


def test_a_job_files_bad_value_is_named_with_its_line():
    job = ["train", "absent.csv", "--output", "model", "--config", "job.toml"]
    for word in ("implicit", "explicit", "none", "fp32"):
        Path("job.toml").write_text(f"[train]\nfeedback = {word}\n")
        assert "text in quotes" in refusal(*job)
    Path("job.toml").write_text('[train]\nstages = ["nmf"]\n[nmf]\nfactors = 0\n')
    assert "job.toml, line 4: --factors must be" in refusal(*job)


def test_help_is_a_command_too():
    assert run("help").stdout == run("--help").stdout
    assert run("help", "split").stdout == run("split", "--help").stdout
