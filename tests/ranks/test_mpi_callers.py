"""C++ programs that use join_job() and Context in their own ways. mpi_caller.cpp has them."""

import subprocess

import pytest
from conftest import ENVIRONMENT, MPIRUN, PROGRAM


def call(way, device):
    command = [*MPIRUN, "-n", "2", PROGRAM.with_name("halfstep_mpi_caller"), way, device]
    return subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT, timeout=90)


@pytest.mark.parametrize(("way", "models"), [("start_mpi_first", 2), ("outlive_a_context", 3), ("join_twice", 2)])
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
    assert done.returncode == 1
    assert done.stderr.count("did not finish within 2 s") == 1
    assert "the job has lost a rank" in done.stderr
