"""Real mpirun jobs in which each rank reads, holds and writes only its own users."""

import os
import subprocess
from pathlib import Path

import pytest
from conftest import ENVIRONMENT, MPIRUN, bytes_of, command, ids_of, refusal, run

SMALL = ["--factors", 8, "--iterations", 2, "--device", "cpu"]


def test_a_warm_start_from_a_model_of_other_users(sample):
    header, *lines = sample.read_text().splitlines(keepends=True)
    for name, kept in (("older", lambda user: user % 3 and user < 1500), ("newer", lambda user: user > 700)):
        Path(f"{name}.csv").write_text(header + "".join(line for line in lines if kept(int(line.split(",")[0]))))
    run("train", "older.csv", "--output", "older", *SMALL)
    job = ["train", "newer.csv", "--warm-start", "older", "--align-to", "older", *SMALL]
    notes = [run(*job, "--output", ranks, ranks=ranks).stderr for ranks in (1, 3)]
    assert bytes_of("3") == bytes_of("1")
    shared = len(set(ids_of("older", "user")) & set(ids_of("1", "user")))
    assert all(f"\n{shared} users and " in text for text in notes)


def test_queries_give_what_one_rank_gives(sample):
    run("split", sample, "--train", "train.csv", "--test", "test.csv")
    run("train", "train.csv", "--output", "model", *SMALL)
    with Path("test.csv").open("a") as file:
        file.write("!,1,3\nstranger,2,4\n7,novelty,5\n")
    Path("history.csv").write_text("user,item,rating\nann,1,5\nann,2,1\nbob,novelty,3\n")
    for query in (
        ["evaluate", "model", "test.csv", "--json"],
        ["recommend", "model", "--user", 1999, "--user", 3, "--user", 1000, "--user", 3],
        ["recommend", "model", "--history", "history.csv"],
    ):
        assert run(*query, "--device", "cpu", ranks=3).stdout == run(*query, "--device", "cpu").stdout != ""
    assert "no user 'eve'" in refusal("recommend", "model", "--user", 3, "--user", "eve", "--device", "cpu", ranks=3)


@pytest.mark.parametrize("seen", ["model", "test.csv"])
def test_evaluate_needs_its_files_on_the_first_host_alone(sample, seen):
    run("split", sample, "--train", "train.csv", "--test", "test.csv")
    run("train", "train.csv", "--output", "model", *SMALL)
    Path("other").mkdir()
    Path("other", seen).symlink_to(Path(seen).resolve())
    query = ["evaluate", "model", "test.csv", "--json", "--device", "cpu"]
    hosts = [*MPIRUN, "-n", "1", *command(*query), ":", "-n", "1", "--wdir", "other", *command(*query)]
    assert subprocess.check_output(hosts, env=ENVIRONMENT, text=True, timeout=60) == run(*query).stdout


def test_ranks_that_cannot_see_the_output_save_through_the_first(sample):
    Path("out").mkdir()
    hidden = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none out && exec "$@"', "sh"]
    if subprocess.run([*hidden, "true"], capture_output=True).returncode != 0:
        pytest.skip("this user cannot mount a folder")
    job = command("train", sample, "--output", "out/model", *SMALL)
    subprocess.run([*MPIRUN, "-n", "2", *job, ":", "-n", "1", *hidden, *job], env=ENVIRONMENT, check=True, timeout=60)
    run("train", sample, "--output", "alone", *SMALL)
    assert bytes_of("out/model") == bytes_of("alone")
    assert sorted(os.listdir("out/model")) == sorted(os.listdir("alone"))
    run("info", "out/model")
