"""Stopping, killing and resuming real jobs."""

import os
import random
import re
import resource
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from conftest import (
    ENVIRONMENT,
    ROOT,
    bytes_of,
    children_of,
    command,
    distance,
    refusal,
    run,
    run_json,
    scores_of,
    write_events,
)


def job(sample, output, iterations, *flags):
    return ["train", sample, "--output", output, "--factors", 16, "--iterations", iterations, *flags]


@contextmanager
def training(arguments, ranks=1):
    """A job that has finished an iteration."""
    with subprocess.Popen(command(*arguments, ranks=ranks), stderr=subprocess.PIPE, text=True, env=ENVIRONMENT) as job:
        try:
            assert any(line.startswith("iteration") for line in job.stderr)
            yield job
        finally:
            job.terminate()


def checkpoints():
    return sorted(Path("model.checkpoints").glob("iteration-*"))


@pytest.mark.parametrize(
    ("sent", "ranks", "feedback"),
    [(signal.SIGUSR1, 2, "implicit"), (signal.SIGINT, 1, "explicit"), (signal.SIGTERM, 1, "implicit")],
)
def test_a_signalled_job_resumes_to_the_same_bytes(sample, device, sent, ranks, feedback):
    flags = ["--feedback", feedback, "--deadline", 20, *device]
    with training(job(sample, "model", 10**6, *flags), ranks) as stopped:
        os.kill(children_of(stopped.pid)[-1] if ranks > 1 else stopped.pid, sent)
        assert "--resume continues" in stopped.communicate(timeout=40)[1]
        assert stopped.returncode == 75
    assert not Path("model").exists()
    iterations = int(checkpoints()[-1].name.split("-")[1]) + 3
    assert "resuming after" in run(*job(sample, "model", iterations, "--resume", *flags), ranks=ranks).stderr
    run(*job(sample, "whole", iterations, *flags), ranks=ranks)
    assert bytes_of("model") == bytes_of("whole")


@pytest.mark.parametrize("source", ["checkpoint", "model"])
def test_a_job_that_keeps_its_eigenvectors_resumes_to_the_same_bytes(device, source):
    write_events("r.csv", rows=9000, users=300, items=200)
    many = ["train", "r.csv", "--feedback", "implicit", "--factors", 130, *device]
    run(*many, "--output", "model", "--iterations", 6, "--checkpoint-every", 5)
    saved = checkpoints()[-1] if source == "checkpoint" else Path("model")
    basis = (saved / "item_basis.npy").read_bytes()
    shutil.rmtree("model" if source == "checkpoint" else "model.checkpoints")
    iterations = 6 if source == "checkpoint" else 7
    assert "resuming after" in run(*many, "--output", "model", "--iterations", iterations, "--resume").stderr
    run(*many, "--output", "whole", "--iterations", iterations)
    assert bytes_of("model") == bytes_of("whole")
    assert bytes_of("model")["item_basis.npy"] == basis


def test_touching_a_file_stops_a_job_and_one_from_before_does_not(sample):
    Path("model.stop").touch()
    with training(job(sample, "model", 10**6, "--device", "cpu"), ranks=2) as stopped:
        with pytest.raises(subprocess.TimeoutExpired):
            stopped.communicate(timeout=1.5)
        Path("model.stop").touch()
        assert "--resume continues" in stopped.communicate(timeout=40)[1]
        assert stopped.returncode == 75
    iterations = int(checkpoints()[-1].name.split("-")[1]) + 1
    assert "resuming after" in run(*job(sample, "model", iterations, "--resume")).stderr


def test_a_signal_that_comes_twice_still_gives_a_checkpoint(sample, strace):
    """As from `timeout`. This one comes at each step of saving."""
    twice = strace("fsync:signal=TERM:when=1..3")
    run(*job(sample, "model", 10**6, "--checkpoint-every", 1, "--threads", 1), under=twice, status=75)
    assert [path.name[-1] for path in checkpoints()] == ["1", "2"]


def test_resuming_on_other_ranks_and_devices(sample, device):
    run(*job(sample, "whole", 5, "--feedback", "implicit", "--device", "cpu"))
    run(*job(sample, "model", 4, "--feedback", "implicit", "--device", "cpu", "--checkpoint-every", 1), ranks=2)
    assert [path.name[-1] for path in checkpoints()] == ["2", "3"]
    shutil.rmtree("model")
    done = run(*job(sample, "model", 5, "--feedback", "implicit", "--resume", *device), ranks=3)
    assert "resuming after iteration 3" in done.stderr
    if "cuda" in device:
        assert distance(scores_of("model"), scores_of("whole")) < 1e-2
    else:
        assert bytes_of("model") == bytes_of("whole")


def test_a_finished_job_is_left_alone_unless_it_is_to_go_further(sample):
    run(*job(sample, "model", 3, "--resume"))
    before = Path("model/history.jsonl").read_text()
    assert run_json(*job(sample, "model", 3, "--resume"))["iterations"] == 3
    assert Path("model/history.jsonl").read_text() == before
    run(*job(sample, "model", 5, "--resume"))
    run(*job(sample, "whole", 5))
    assert Path("model/history.jsonl").read_text().startswith(before)
    assert bytes_of("model") == bytes_of("whole")


@pytest.mark.parametrize("name", ["user_factors.npy", "seen_items.npy", "model.json"])
def test_a_damaged_checkpoint_gives_way_to_the_one_before(sample, name):
    run(*job(sample, "model", 5, "--checkpoint-every", 2))
    Path("model").rename("whole")
    with (checkpoints()[-1] / name).open("r+b") as file:
        file.seek(200)
        file.write(b"damage")
    notes = run(*job(sample, "model", 5, "--checkpoint-every", 2, "--resume")).stderr
    assert re.search(f"warning: .*damaged checkpoint.*{name}(.*\n)+resuming after iteration 2", notes)
    assert bytes_of("model") == bytes_of("whole")


@pytest.mark.parametrize("finished", [False, True])
def test_a_changed_job_is_not_resumed(sample, finished):
    implicit = ["--feedback", "implicit"]
    run(*job(sample, "model", 2, "--checkpoint-every", 1, *implicit))
    if not finished:
        shutil.rmtree("model")
        assert "holds checkpoints" in refusal(*job(sample, "model", 2))
    for flags in (["--regularization", 0.5], ["--alpha", 9], ["--ridge", "plain"], ["--seed", 1]):
        assert f"{flags[0]} was" in refusal(*job(sample, "model", 4, "--resume", *implicit, *flags))
    assert "--feedback was implicit" in refusal(*job(sample, "model", 4, "--resume"))
    Path("other.csv").write_text(sample.read_text()[:-2] + "9\n")
    assert "the data has changed" in refusal(*job("other.csv", "model", 4, "--resume", *implicit))


def test_killing_a_rank_at_any_moment_loses_nothing(sample, device):
    """Every fourth kill waits for a save to begin, and hits the rank that writes."""
    flags = ["--checkpoint-every", 1, "--resume", *device]
    # On a slow machine no victim may live to finish a save, and there must be something to lose.
    with training(job(sample, "model", 10**6, *flags)) as first:
        first.terminate()
        first.communicate(timeout=60)
    newest = checkpoints()[-1]
    moments = random.Random(0)
    during_a_save = 0
    for kill in range(20):
        with training(job(sample, "model", 10**6, *flags), ranks=2) as victim:
            time.sleep(moments.uniform(0, 0.06))
            ranks, saving = children_of(victim.pid), time.monotonic() + 10
            while kill % 4 == 0 and not any(Path("model.checkpoints").glob(f".iteration-*-{ranks[0]}")):
                assert time.monotonic() < saving
            os.kill(ranks[kill % 2], signal.SIGKILL)
            assert victim.wait(60) != 0
        during_a_save += any(Path().glob("**/.iteration-*"))
        for checkpoint in checkpoints():
            run("info", checkpoint)
        assert checkpoints()[-1] >= newest
        newest = checkpoints()[-1]
    assert during_a_save > 0
    iterations = int(newest.name.split("-")[1]) + 2
    run(*job(sample, "model", iterations, *flags), ranks=2)
    run(*job(sample, "whole", iterations, *device), ranks=2)
    assert bytes_of("model") == bytes_of("whole")


def test_a_frozen_rank_ends_the_job_at_the_deadline(sample, device):
    with training(job(sample, "model", 10**6, "--deadline", 5, *device), ranks=2) as stuck:
        frozen = children_of(stuck.pid)[1]
        os.kill(frozen, signal.SIGSTOP)
        try:
            notes = stuck.communicate(timeout=30)[1]
        finally:
            with suppress(ProcessLookupError):
                os.kill(frozen, signal.SIGKILL)
    print(*re.findall("halfstep: .*", notes))
    assert stuck.returncode == 1
    assert re.search("halfstep: rank .*(MPI|NCCL) .* did not finish within 5 s", notes)


def test_a_failed_write_leaves_the_earlier_model_whole(sample):
    def small_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    run(*job(sample, "model", 1))
    before = bytes_of("model")
    assert "cannot write" in refusal(*job(sample, "model", 2, "--overwrite"), status=1, preexec_fn=small_disk)
    assert (bytes_of("model"), os.listdir()) == (before, ["model"])


def test_an_unwritable_place_is_found_before_reading():
    assert "cannot write" in refusal("train", "absent.csv", "--output", "/proc/model")
    assert "cannot write" in refusal("train", "absent.csv", "--output", "model", "--checkpoint-dir", "/proc/saved")


def test_too_little_memory_is_refused_with_the_ranks_that_would_do(sample, device):
    flags = ["--placement", "resident", *device]
    message = refusal(*job(sample, "model", 1, "--memory-limit", "3M", *flags))
    needed, allowed, ranks = map(int, re.findall(r"(\d+) (?:bytes|ranks)", message))
    # On a GPU, a part of the limit is left for CUDA.
    assert needed > allowed == (3 << 20) * (0.75 if "cuda" in device else 1)
    run(*job(sample, "model", 1, "--memory-limit", "3M", *flags), ranks=ranks)
    assert "no number of ranks" in refusal(*job(sample, "other", 1, "--memory-limit", "10KiB", *flags))
    assert "--memory-limit needs a size" in refusal(*job(sample, "other", 1, "--memory-limit", "lots"))


@pytest.mark.parametrize(
    "config",
    sorted(path for path in (ROOT / "configs").glob("*.toml") if "[train]" in path.read_text()),
    ids=lambda path: path.name,
)
def test_the_shipped_job_files_load(sample, config):
    gate = ["--validation", sample, "--must-beat", "model"] if "must-beat" in config.read_text() else []
    result = run_json("train", sample, "--config", config, "--iterations", 1, *gate)
    assert f'feedback = "{result["feedback"]}"' in config.read_text()
    assert f"factors = {run_json('info', 'model')['factors']}\n" in config.read_text()


def test_the_mpirun_wrapper_starts_its_ranks(sample):
    arguments = command(*job(sample, "model", 1, "--device", "cpu"))
    done = subprocess.run(
        [ROOT / "launch/mpirun.sh", "--ranks-per-node", "2", *arguments[1:]],
        env=ENVIRONMENT | {"HALFSTEP": arguments[0], "MPIRUN_ARGS": "--allow-run-as-root"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "; 2 ranks" in done.stderr
