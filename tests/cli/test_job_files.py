"""--config. The forms that are not plain TOML for their option's type are those that release 0.1.0 took."""

import json
import shutil
from pathlib import Path

import pytest
from conftest import bytes_of, ids_of, refusal, rows_of, run, run_json

TRAIN = ["train", "a.csv", "--output", "model", "--iterations", 0, "--config", "job.toml"]
LARGEST = 2**64 - 1


@pytest.fixture(autouse=True)
def ratings(in_temporary_folder):
    Path("a.csv").write_text(f"user,item,rating\n42,a,5\n43,b,1\n1.50,a,2\n{LARGEST},c,3\n")


def write(text):
    Path("job.toml").write_bytes(text.encode(errors="surrogateescape"))


def trained_options(text, *flags):
    write(text)
    run(*TRAIN, *flags)
    return json.loads(Path("model/model.json").read_text())["options"]


@pytest.mark.parametrize(
    ("line", "key", "value"),
    [
        ('factors = "5"', "factors", 5),
        ("factors = [5]", "factors", 5),
        ("factors = +5", "factors", 5),
        ("factors = 0x10", "factors", 16),
        ('"factors" = 5', "factors", 5),
        ('"--factors" = 5', "factors", 5),
        ("seed = 1_000", "seed", 1000),
        (f"seed = {LARGEST}", "seed", LARGEST),
        (f'seed = "{LARGEST}"', "seed", LARGEST),
        ("regularization = 1", "regularization", 1),
        ("regularization = 1e-2", "regularization", 0.01),
        ("regularization = 0.123_5", "regularization", 0.1235),
        ("regularization = 0.12500000000000000000000", "regularization", 0.125),
        ('regularization = "0.5"', "regularization", 0.5),
        ("cg_steps = 5", "cg_steps", 5),
        ("cg_steps = 5\ncg-steps = 7", "cg_steps", 5),
        ('feedback = """implicit"""', "feedback", "implicit"),
        *((f"no-bias = {on}", "bias", False) for on in ("true", '"true"', "1", "2", "1.0", '"yes"', '"T"', "[true]")),
        *((f"no_bias = {off}", "bias", True) for off in ("false", "0", "-1", "0.5", '"off"', '"n"')),
    ],
)
def test_a_value_may_take_many_forms(line, key, value):
    assert trained_options(f"[train]\n{line}\n")[key] == value


@pytest.mark.parametrize(
    "text",
    [
        "train.factors = 5",
        "train = { factors = 5 }",
        "\ufeff[train]\r\nfactors = 5\r\n",
        "[[train]]\nseed = 1\n[[train]]\nfactors = 5",
        "[default]\ntrain.factors = 5",
        "[train]\nfactors = 5 # 'it's \" 1.2.3\n[unused]\n[train.unused]",
        '[nmf]\nfactors = "only the keys of other tables are checked"\n[train]\nfactors = 5',
        '[train]\nfactors = 5\nstages = []\nvalidation = []\nwarm-start = ""\nmemory-limit = ""',
        '[train]\nfactors = 5\nstages = ""\nmemory-limit = 1e9\nno-header = false',
        '[train]\nfactors = 5\ndata = ["not read"]\noutput = "not written"\niterations = "not parsed"',
    ],
)
def test_a_table_may_take_many_forms(text):
    assert trained_options(text)["factors"] == 5
    assert sorted(path.name for path in Path().iterdir()) == ["a.csv", "job.toml", "model"]


@pytest.mark.parametrize(
    ("value", "names"),
    [
        ('"b.csv"', ["b.csv"]),
        ('[\n  "b.csv", # the first\n  "c.csv",\n]', ["b.csv", "c.csv"]),
        ('"[b.csv,c.csv]"', ["b.csv", "c.csv"]),
        ('"""\\\n  Жé.csv"""', ["Жé.csv"]),
        ('["é€", 7, 1_0, 0x10, 1e3,true, 2024-01-01 ]', ["é€", "7", "1_0", "0x10", "1e3", "true", "2024-01-01"]),
        (f"['''a'{LARGEST}''''', \"\"\"\n# {LARGEST} \"\"\"]", [f"a'{LARGEST}''", f"# {LARGEST} "]),
    ],
)
def test_text_is_taken_as_written(value, names):
    for name in names:
        shutil.copy("a.csv", name)
    write(f"[train]\ndata = {value}\noutput = 'model'")
    assert run_json("train", "--config", "job.toml")["duplicates"] == 4 * (len(names) - 1)


def test_a_number_may_name_a_column_or_a_user():
    trained_options("[train]\nuser-column = 2\nitem-column = 1")
    assert ids_of("model", "user") == ["a", "b", "c"]
    trained_options("", "--overwrite")
    for value, users in [("42", ["42"]), (f"[1.50, {LARGEST}]", ["1.50", str(LARGEST)])]:
        write(f"[recommend]\nmodel = 'model'\ntop = 1\nuser = {value}")
        assert [row["user"] for row in rows_of(run("recommend", "--config", "job.toml").stdout)] == users


@pytest.mark.parametrize("line", ["--config job.toml train", "--config=job.toml train", "train --config job.toml"])
def test_the_file_may_come_before_or_after_the_command_and_flags_win(line):
    write("[train]\ndata = 'a.csv'\noutput = 'model'\nfactors = 5\nseed = 1\nno-bias = true\nno-header = true")
    run(*line.split(), "--seed", 2, "--no-bias=false", "--header")
    options = run_json("info", "model")["options"]
    assert (options["factors"], options["seed"], options["bias"]) == (5, 2, True)


def test_a_false_switch_means_its_opposite():
    write("[train]\nheader = false")
    assert "the value 'rating' is not a number" in refusal(*TRAIN)


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ('[train]\nvalidation = ["a.csv"\nfactors = 5', 3, "not TOML"),
        ("[train]\n\nfeedback = implicit", 3, "not TOML"),
        ("[train]\nno-bias\n", 2, "not TOML"),
        ("[train]\nseed = 1\nseed = 2", 3, "not TOML"),
        ("[train]\n[\n", 2, "not TOML"),
        ("[train]\n[=", 2, "not TOML"),
        ("[train]\nstages = [}", 2, "not TOML"),
        ("[train]\noutput = \u201cmodel\u201d", 2, "not TOML"),
        ("[train]\nseed = 1 \u3042", 2, "not TOML"),
        ("[train]\n# caf\udce9\n", 2, "not TOML"),
        ("[train]\n\n\noutput = '''open\n\n", 4, "not closed"),
        ("[train]\nfactors = 5.0", 2, "--factors needs a whole number"),
        ("[train]\nfactors = [5, 6]", 2, "--factors takes one value, not 2"),
        ("[train]\nfactors = {}", 2, "cannot hold a table"),
        ("[train]\nvalidation = [['a.csv']]", 2, "an array within an array"),
        (f"[train]\nseed = {LARGEST + 1}", 2, "--seed needs a whole number in its range"),
        ("[train]\nno-bias = 'banana'", 2, "--no-bias needs true or false"),
        ("[train]\nregularisation = 1", 2, "train.regularisation is unknown; did you mean regularization?"),
        ("[nmf]\ncolour = 1", 2, "nmf.colour is unknown (see halfstep nmf --help-all)"),
        ("[trian]\nseed = 1", 2, "did you mean [train]?"),
        ("seed = 1", 1, "keys go under their command"),
    ],
)
def test_a_fault_is_named_with_its_line(text, line, words):
    write(text)
    message = refusal(*TRAIN)
    assert f"job.toml, line {line}: " in message
    assert words in message


@pytest.mark.parametrize(
    ("before", "step", "after"),
    [("a = ", "[", ""), ("a = ", "{a = ", ""), ("", "a.", "a = 1"), ("[", "'='.", "a]"), ("a = {", "a . ", "a = 1}")],
)
def test_deep_nesting_is_refused(before, step, after):
    write(before + step * 200_000 + after)
    assert "job.toml, line 1: " in refusal(*TRAIN)


@pytest.mark.parametrize(
    ("text_of", "within", "beyond"),
    [
        (lambda n: f"[train]\nseed = {'[' * n}1{']' * n}", "an array within", "nests more than 32 levels deep"),
        (lambda n: f"[train]\nseed = {'{a=' * n}1{'}' * n}", "cannot hold a table", "nests more than 32 levels deep"),
        (lambda n: f"[{'.'.join('a' * n)}]\nseed = 1", "is unknown", "a key has more than 32 parts"),
        (lambda n: f"[{'a' * (220 + n)}]\nseed = 1", "is unknown", "a key is longer than 256 bytes"),
    ],
)
def test_the_limits_are_as_the_manual_states(text_of, within, beyond):
    for size, words in ((32, within), (33, beyond)):
        write(text_of(size))
        assert words in refusal(*TRAIN)


def test_an_empty_list_is_no_data_and_a_folder_is_no_job_file():
    write("[train]\ndata = []\noutput = 'model'")
    assert "data is required" in refusal("train", "--config", "job.toml")
    assert "cannot read the job file ." in refusal("train", "--config", ".")


def test_tunes_job_file_keeps_any_seed_and_any_name(sample):
    name = 'a"b\\c\x7f\n[train]#é.csv'
    shutil.copy(sample, name)
    run("tune", name, "--output", "model", "--trials", 1, "--factors", 2, "--seed", LARGEST, "--no-bias", "--header")
    assert f'seed = "{LARGEST}"\n' in Path("model/job.toml").read_text()
    run("train", "--config", "model/job.toml", "--output", "again")
    assert bytes_of("again") == bytes_of("model")


def test_settings_that_are_passed_over_are_named(sample):
    Path("job.toml").write_text("[train]\ncg-steps = 2\ncg_steps = 3\n")
    job = [sample, "--config", "job.toml", "--output", "model", "--overwrite", "--factors", 2, "--iterations", 1]
    assert "line 3: cg_steps is ignored, since line 2" in run("train", *job).stderr
    assert json.loads(Path("model/model.json").read_text())["options"]["cg_steps"] == 2
    assert "has [train], which is ignored: tune reads [tune]" in run("tune", *job, "--trials", 1).stderr


def test_a_time_may_have_its_digits_grouped():
    Path("a.csv").write_text("user,item,timestamp\n1,a,1262303999\n2,b,1262304000\n3,b,1262304001\n")
    trained_options("[train]\nsince = 1_262_304_000\n")
    assert ids_of("model", "user") == ["2", "3"]
