"""What --resume takes for damage, what --overwrite clears, and what a resumed job still has to do."""

import shutil
import signal
import socket
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import ENVIRONMENT, MPIRUN, bytes_of, command, distance, refusal, run, run_json, write_events

JOB = ["train", "r.csv", "--output", "m", "--factors", 4, "--device", "cpu"]


@pytest.fixture(autouse=True)
def data(in_temporary_folder):
    write_events("r.csv")


def checkpoints(folder="."):
    return sorted(int(path.name.split("-")[1]) for path in Path(folder).glob("m.checkpoints/iteration-*"))


def interrupted():
    run(*JOB, "--iterations", 7, "--checkpoint-every", 3)
    Path("m").rename("whole")


@pytest.mark.parametrize(
    ("blind", "lacking"),
    [
        (0, "m.checkpoints"),
        (1, "m.checkpoints"),
        (1, "m.checkpoints/iteration-0000000006/user_factors.npy"),
        (2, "m.checkpoints/iteration-0000000006/seen_items.npy"),
    ],
)
def test_a_checkpoint_that_one_rank_cannot_see_is_not_damaged(blind, lacking):
    interrupted()
    hosts = [Path(shutil.copytree(".", f"../{Path.cwd().name}-{rank}")).resolve() for rank in range(3)]
    path = hosts[blind] / lacking
    if path.name.endswith("factors.npy"):
        path.write_bytes(path.read_bytes()[:128].ljust(path.stat().st_size, b"\0"))
    else:
        subprocess.run(["rm", "-r", path], check=True)
    job = command(*JOB, "--resume", "--overwrite", "--checkpoint-every", 1)
    line = [part for host in hosts for part in (":", "-n", "1", "--wdir", str(host), *job)][1:]
    done = subprocess.run([*MPIRUN, *line], capture_output=True, text=True, env=ENVIRONMENT)
    assert (done.returncode, f"rank {blind} on {socket.gethostname()}" in done.stderr) == (2, True), done.stderr
    assert all(checkpoints(host) == [3, 6] for host in hosts if host != hosts[blind])


@pytest.mark.parametrize("call", ["pread64", "openat", "newfstatat,statx,stat"])
@pytest.mark.parametrize("name", ["model.json", "user_factors.npy"])
def test_a_read_error_is_not_damage(strace, call, name):
    interrupted()
    path = f"m.checkpoints/iteration-0000000006/{name}"
    failing = strace(f"{call}:error=EIO", flags=["-f", "-P", path, "-P", Path(path).absolute()])
    message = refusal(*JOB, "--iterations", 7, "--resume", "--checkpoint-every", 1, under=failing)
    assert f"rank 0 on {socket.gethostname()}" in message and "Input/output error" in message
    assert "resuming after iteration 6" in run(*JOB, "--iterations", 7, "--resume").stderr
    assert bytes_of("m") == bytes_of("whole")


def test_a_finished_model_that_cannot_be_read_is_not_trained_again(strace):
    run(*JOB)
    failing = strace("pread64:error=EIO", flags=["-f", "-P", Path("m/user_factors.npy").absolute()])
    assert "Input/output error" in refusal(*JOB, "--resume", "--overwrite", "--keep-previous", under=failing)
    assert not Path("m.previous").exists()


def test_a_later_releases_checkpoint_is_not_damage():
    interrupted()
    manifest = Path("m.checkpoints/iteration-0000000006/model.json")
    manifest.write_text(manifest.read_text().replace('"format_version": 2', '"format_version": 9'))
    assert "its format version is 9" in refusal(*JOB, "--resume", "--checkpoint-every", 1)
    assert checkpoints() == [3, 6]


def test_overwriting_clears_the_old_jobs_checkpoints_once_the_data_is_read():
    run(*JOB, "--iterations", 7, "--checkpoint-every", 3, "--cg-steps", 1)
    refusal("train", "absent.csv", "--output", "m", "--overwrite")
    assert checkpoints() == [3, 6]
    run(*JOB, "--iterations", 2, "--overwrite")
    assert checkpoints() == []
    assert "resuming after iteration 2" in run(*JOB, "--iterations", 8, "--resume").stderr


def test_a_job_that_resumes_and_overwrites_takes_only_its_own_checkpoints():
    both = ["--iterations", 7, "--resume", "--overwrite"]
    interrupted()
    assert "resuming after iteration 6" in run(*JOB, *both).stderr
    write_events("r.csv", seed=1)
    assert "removing the checkpoints of an earlier job: the data has changed" in run(*JOB, *both).stderr
    assert checkpoints() == []


def test_a_finished_job_says_which_changes_it_does_not_heed():
    run(*JOB)
    assert "warning" not in run(*JOB, "--resume").stderr
    assert "although --cg-steps was 6 and is now 2" in run(*JOB, "--resume", "--overwrite", "--cg-steps", 2).stderr


def stage_file(factors):
    Path("job.toml").write_text(
        f'[train]\nresume = true\nstages = ["nmf", "polar"]\n[nmf]\nfactors = {factors}\niterations = 3\n'
    )
    return ["--config", "job.toml"]


def test_a_stage_runs_again_when_its_options_change_or_its_results_are_gone():
    run(*JOB, *stage_file(2))
    stages = run_json(*JOB, *stage_file(3))["stages"]
    assert ([result["factors"] for result in stages["nmf"]], stages["polar"]) == ([3], [])
    assert np.load("m.nmf/rank-0/W.npy").shape == (30, 3)
    shutil.rmtree("m.polar/item_factors")
    assert [len(results) for results in run_json(*JOB, *stage_file(3))["stages"].values()] == [0, 2]
    Path("m.nmf/rank-0/H.npy").write_text("cut")
    assert [len(results) for results in run_json(*JOB, *stage_file(3))["stages"].values()] == [1, 0]


@pytest.mark.parametrize("gone", ["model.json", "model.json seen_items.npy seen_offsets.npy W.npy"])
def test_a_half_removed_result_does_not_block_resuming(gone):
    run(*JOB, *stage_file(2))
    before = bytes_of("m.nmf/rank-0")
    for name in (".made-from", *(f"rank-0/{name}" for name in gone.split())):
        Path("m.nmf", name).unlink()
    Path("m/model.json").unlink()
    run(*JOB, *stage_file(2))
    assert bytes_of("m.nmf/rank-0") == before
    run("info", "m")


def test_a_resumed_job_writes_the_report_and_aligns_if_that_was_left():
    run(*JOB, "--seed", 1)
    Path("m").rename("older")
    run(*JOB)
    run("align", "m", "--to", "older", "--output", "aligned")
    Path("m/report.html").unlink()
    before = bytes_of("m")
    run(*JOB, "--resume")
    assert (Path("m/report.html").exists(), bytes_of("m")) == (True, before)
    run(*JOB, "--resume", "--align-to", "older")
    assert distance(np.load("m/item_factors.npy"), np.load("aligned/item_factors.npy")) < 1e-5
    Path("link").symlink_to("older")
    line = [
        part for name in ("older", "link") for part in (":", "-n", "1", *command(*JOB, "--resume", "--align-to", name))
    ]
    done = subprocess.run([*MPIRUN, *line[1:]], capture_output=True, text=True, env=ENVIRONMENT, timeout=60)
    assert (done.returncode, "already finished" in done.stderr) == (0, True)


@pytest.mark.parametrize(
    ("rows", "tables", "cause"),
    [
        ("user,item\na,x\na,y\n", 'stages = ["sequence"]', "needs the time of each event"),
        ("user,item,time\na,x,soon\n", 'stages = ["sequence"]', "soon"),
        ("a,x,1\nb,y,-1\n", 'stages = ["nmf"]', "not negative"),
        ("a,x,1\n", 'stages = ["nmf"]\n[nmf]\nstart-w = "absent.npy"', "absent.npy"),
        ("a,x,1\n", 'stages = ["polar"]\n[polar]\nmatrix = "r.csv"', "neither a .npy"),
    ],
)
def test_what_a_stage_needs_is_checked_before_training(rows, tables, cause):
    Path("r.csv").write_text(rows)
    Path("job.toml").write_text(f"[train]\n{tables}\n")
    assert cause in refusal(*JOB, "--config", "job.toml")
    assert sorted(path.name for path in Path().iterdir()) == ["job.toml", "r.csv"]


@pytest.mark.parametrize("sent", [signal.SIGUSR1, signal.SIGTERM])
@pytest.mark.parametrize(
    "stage",
    [
        "[nmf]\niterations = 100000000\ntolerance = 0\nfactor-tolerance = 0",
        "[sequence]\nepochs = 1000\nhidden = 1024\nbatch = 1\nlearning-rate = 1e-6",
    ],
)
def test_a_signal_stops_a_stage(stage, sent):
    name = stage[1 : stage.index("]")]
    Path("job.toml").write_text(f'[train]\nstages = ["{name}"]\n{stage}\n')
    with subprocess.Popen(command(*JOB, "--config", "job.toml"), stderr=subprocess.PIPE, text=True) as job:
        assert any(line.startswith("saved m") for line in job.stderr)
        assert any(line.startswith("iteration") for line in job.stderr)
        job.send_signal(sent)
        try:
            assert f"stopped in the {name} stage" in job.communicate(timeout=60)[1]
        finally:
            job.kill()
    assert job.returncode == 75
    assert len(run_json(*JOB, "--resume", "--stages", name)["stages"][name]) == 1
