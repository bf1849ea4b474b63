"""Two hosts that share no files agree on their job and its inputs, or do not start."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import ENVIRONMENT, PROGRAM, bytes_of, command, run

SMALL = ["--factors", 4, "--iterations", 1, "--device", "cpu"]
TRAIN = ["train", "r.csv", "--output", "model", *SMALL]
A, B = Path("hosta"), Path("hostb")


@pytest.fixture(autouse=True)
def hosts(in_temporary_folder, sample):
    probe = "unshare --net --uts --mount sh -ec 'ip link set lo up; mount -t tmpfs none /dev/shm'"
    if subprocess.run(probe, shell=True, capture_output=True).returncode != 0:
        pytest.skip("pretend hosts need root, namespaces and the ip command")
    for host in (A, B):
        host.mkdir()
        shutil.copy(sample, host / "r.csv")


def on_hosts(first, second=None, status=0, second_program=PROGRAM):
    ranks = ["--host", "hosta", "-n", "1", *command(*first), ":", "--host", "hostb", "-n", "1", second_program]
    launch = [Path(__file__).with_name("two_hosts.sh"), ".", *ranks, *map(str, second or first)]
    done = subprocess.run(launch, capture_output=True, text=True, env=ENVIRONMENT, stdin=subprocess.DEVNULL)
    assert done.returncode == status, done.stderr
    return done


def refused(*commands, **options):
    (message,) = [line for line in on_hosts(*commands, status=2, **options).stderr.splitlines() if "halfstep:" in line]
    assert "rank 1 on hostb" in message
    assert not (A / "model").exists()
    return message


def test_paths_and_what_suits_a_host_may_differ(sample):
    (B / "mounted").mkdir()
    (B / "r.csv").rename(B / "mounted/copy.csv")
    own = ["--threads", 1, "--memory-limit", "1G", "--deadline", 50, "--quiet", "--json"]
    on_hosts(TRAIN, ["train", "mounted/copy.csv", "--output", "elsewhere", *SMALL, *own])
    run("train", sample, "--output", "alone", *SMALL)
    assert bytes_of(A / "model") == bytes_of("alone")


def test_a_shorter_copy():
    whole = (B / "r.csv").read_text()
    half = whole[: whole.index("\n", len(whole) // 2) + 1]
    (B / "r.csv").write_text(half)
    message = refused(TRAIN)
    assert f"the input r.csv: rank 1 on hostb has {len(half)} bytes" in message
    assert f"rank 0 on hosta has {len(whole)} bytes" in message


def test_a_copy_of_the_same_size_with_other_rows_in_its_middle():
    lines = (B / "r.csv").read_text().splitlines(keepends=True)
    lines[50000:55000] = reversed(lines[50000:55000])
    (B / "r.csv").write_text("".join(lines))
    assert "the ranks differ in the input r.csv" in refused(TRAIN)


@pytest.mark.parametrize(("parts", "named"), [("ac", "b"), ("a", "b"), ("abc", "c")])
def test_folders_with_other_parts(parts, named):
    for host, names in ((A, "ab"), (B, parts)):
        (host / "parts").mkdir()
        for name in names:
            (host / f"parts/{name}.csv").write_text("ann,x,1\nbob,y,2\n")
    assert f"the input parts/{named}.csv" in refused(["train", "parts", "--output", "model", *SMALL])


def test_a_missing_copy():
    (B / "r.csv").unlink()
    assert "cannot read r.csv: there is no such file" in refused(TRAIN)


def test_other_validation_data():
    (A / "v.csv").write_text("1,1,5\n2,2,3\n")
    (B / "v.csv").write_text("1,1,5\n2,2,4\n")
    assert "the input v.csv" in refused([*TRAIN, "--validation", "v.csv"])


@pytest.mark.parametrize(
    ("second", "words"),
    [
        ([*TRAIN, "--seed", 7], "--seed of train: rank 1 on hostb has '7', and rank 0 on hosta has '0'"),
        ([*TRAIN, "--validation", "r.csv"], "--validation of train: rank 1 on hostb has 1 path, and"),
        (["tune", *TRAIN[1:]], "the command: rank 1 on hostb has tune, and rank 0 on hosta has train"),
    ],
)
def test_other_options_or_another_command(second, words):
    assert words in refused(TRAIN, second)


def test_job_files_that_differ_in_a_stage():
    for host, factors in ((A, 2), (B, 3)):
        (host / "job.toml").write_text(f'[train]\nstages = ["nmf"]\n[nmf]\niterations = 1\nfactors = {factors}\n')
    assert "--factors of the nmf stage" in refused([*TRAIN, "--config", "job.toml"])


def test_another_version():
    version = run("--version").stdout.split()[1]
    other = "9" + version[1:]
    program = Path(shutil.copy(PROGRAM, "other")).resolve()
    program.write_bytes(PROGRAM.read_bytes().replace(f"{version}\0".encode(), f"{other}\0".encode()))
    assert f"the version: rank 1 on hostb has halfstep {other}" in refused(TRAIN, second_program=program)


@pytest.mark.parametrize(("flag", "first", "second"), [("--block", "1\n", "2\n"), ("--history", "a,1,5\n", "a,2,5\n")])
def test_files_that_each_rank_reads_whole(flag, first, second):
    run("train", A / "r.csv", "--output", A / "old", *SMALL)
    shutil.copytree(A / "old", B / "old")
    (A / "own.txt").write_text(first)
    (B / "own.txt").write_text(second)
    assert "the input own.txt" in refused(["recommend", "old", flag, "own.txt", "--device", "cpu"])


def test_a_host_needs_only_the_matrices_that_it_is_dealt():
    np.save(A / "x.npy", np.eye(3))
    np.save(B / "y.npy", np.eye(3))
    job = ["polar", "x.npy", "y.npy", "--output", "out", "--overwrite", "--device", "cpu"]
    on_hosts(job)
    assert (A / "out/x/Q.npy").exists()
    assert (B / "out/y/Q.npy").exists()
    np.save(A / "y.npy", 2 * np.eye(3))
    assert "the input y.npy" in refused(job)


def test_the_check_of_a_cluster_finds_that_no_folder_is_shared():
    done = on_hosts(["info", "--check", "--device", "cpu", "--json"])
    assert "warning: the ranks do not share the folder '.'" in done.stderr
    result = json.loads(done.stdout)
    assert not result["shares_folder"]
    assert [line.split(":")[0] for line in result["ranks"]] == ["rank 0 on hosta", "rank 1 on hostb"]


def test_the_heartbeat_crosses_hosts():
    """Rank 0 alone reads the pairs of `predict`, from a pipe that stays silent past the deadline."""
    run("train", A / "r.csv", "--output", A / "old", *SMALL)
    with subprocess.Popen("mkfifo slow; exec timeout 60 sh -c '(sleep 4; echo 1,1) > slow'", shell=True, cwd=A):
        assert "\n1,1," in on_hosts(["predict", "old", "slow", "--deadline", 2, "--device", "cpu"]).stdout
