"""C++ programs that use join_job() and Context in their own ways. mpi_caller.cpp has them."""

import signal
import subprocess

import pytest
from conftest import ENVIRONMENT, MPIRUN, PROGRAM

# MPICH's launcher kills the ranks that are left, and ORs the statuses of all that it has seen end.
ONE_RANK_FAILED = {1, 1 | signal.SIGKILL} if "mpich" in MPIRUN[0] else {1}


def call(way, device):
    command = [*MPIRUN, "-n", "2", PROGRAM.with_name("halfstep_mpi_caller"), way, device]
    return subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT, timeout=90)


@pytest.mark.parametrize(
    ("way", "models"),
    [
        ("start_mpi_first", 2),
        ("start_mpi_first_with_threads", 2),
        ("end_mpi_early", 1),
        ("outlive_a_context", 3),
        ("join_twice", 2),
        ("keep_a_rank_busy", 1),
    ],
)
def test_every_context_trains_the_same_model(device, way, models):
    done = call(way, device[1])
    assert done.returncode == 0, done.stderr
    lines = done.stdout.splitlines()
    assert lines == models * [lines[0]]
    assert lines[0].startswith("2 ranks")


def test_joining_after_mpi_has_ended_is_an_error():
    assert "MPI has been finalised" in call("join_too_late", "cpu").stderr


def test_a_caller_can_exit_after_a_deadline(device):
    done = call("lose_a_rank", device[1])
    assert done.returncode in ONE_RANK_FAILED
    assert done.stderr.count("did not finish within 2 s") == 1
    assert "the job has lost a rank" in done.stderr


@pytest.mark.parametrize(
    ("way", "words"),
    [
        ("wait_for_each_other", "every rank is alive and waiting"),
        ("keep_a_rank_busy_without_threads", "has died or is frozen, or needs a longer --deadline"),
    ],
)
def test_the_deadline_ends_a_wait_that_no_heartbeat_excuses(way, words):
    done = call(way, "cpu")
    assert done.returncode in ONE_RANK_FAILED
    assert words in done.stderr


def test_a_rank_that_freezes_after_the_last_operation_does_not_hold_up_the_others():
    """The others exit with 0 and without finalising, which only Open MPI's launcher counts as a failure."""
    assert (call("freeze_at_the_end", "cpu").returncode == 0) == ("mpich" in MPIRUN[0])
