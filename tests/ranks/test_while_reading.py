"""What can happen while a job reads: an input changes, a pipe falls silent, a rank freezes or a signal comes."""

import gzip
import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import ENVIRONMENT, children_of, command, run

SMALL = ["--factors", 2, "--iterations", 1, "--device", "cpu"]
ROWS = "".join(f"{n % 9},{n % 7},{1 + n % 5}\n" for n in range(60))


@contextmanager
def started(arguments):
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=ENVIRONMENT) as job:
        try:
            yield job
        finally:
            for process in [*children_of(job.pid), job.pid] if job.poll() is None else []:
                with suppress(ProcessLookupError):
                    os.kill(process, signal.SIGKILL)


@contextmanager
def reading_a_pipe(*arguments, ranks=1):
    """A job that has opened the pipe `slow` among its inputs, and the pipe's other end."""
    os.mkfifo("slow")

    def opened():
        with suppress(OSError):  # until there is a reader
            return os.open("slow", os.O_WRONLY | os.O_NONBLOCK)

    with started(command(*arguments, ranks=ranks)) as job, os.fdopen(wait_for(opened), "w") as pipe:
        yield job, pipe


def message_of(job, status):
    notes = job.communicate(timeout=30)[1]
    assert job.returncode == status, notes
    (message,) = [line for line in notes.splitlines() if line.startswith("halfstep:")]
    return message


def wait_for(condition):
    limit = time.monotonic() + 30
    while not (result := condition()):
        assert time.monotonic() < limit
        time.sleep(0.01)
    return result


def write(name, rows=ROWS):
    cells = np.loadtxt(rows.splitlines(), delimiter=",", dtype=int)
    if name.endswith(".parquet"):
        pq.write_table(pa.table(dict(zip(["user", "item", "rating"], cells.T, strict=True))), name)
    elif name.endswith(".mtx"):
        entries = "".join(f"{user + 1} {item + 1} {value}\n" for user, item, value in cells)
        Path(name).write_text(f"%%MatrixMarket matrix coordinate real general\n9 9 {len(cells)}\n{entries}")
    elif name.endswith(".npy"):
        np.save(name, cells.astype(float))
    else:
        Path(name).write_bytes(gzip.compress(rows.encode()) if name.endswith(".gz") else rows.encode())


def cut(name):
    os.truncate(name, Path(name).stat().st_size // 2)


def replace(name):
    """With a file of the same size and time of change."""
    Path(shutil.copy2(name, "new")).replace(name)


def rewrite(name):
    before = Path(name).stat()
    Path(name).write_bytes(Path(name).read_bytes().replace(b",1\n", b",2\n"))
    os.utime(name, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    ("name", "change", "ranks"),
    [
        *[(name, cut, 1) for name in ("a.csv", "a.csv.gz", "a.parquet", "a.mtx")],
        *[("a.csv", change, 1) for change in (replace, rewrite, os.unlink)],
        ("a.csv", cut, 2),
        ("a.parquet", replace, 2),
    ],
)
def test_an_input_that_changes_stops_the_job(name, change, ranks):
    write(name)
    with reading_a_pipe("train", "slow", name, "--output", "model", *SMALL, ranks=ranks) as (job, pipe):
        change(name)
        pipe.write(ROWS)
        pipe.close()
        assert f"{name} changed while it was read" in message_of(job, 2)
    assert not Path("model").exists()


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize(
    ("change", "words"),
    [(lambda: write("parts/b.csv"), "it gained parts/b.csv"), (Path("parts/c.csv").unlink, "removed")],
)
def test_so_does_a_folder_that_gains_or_loses_a_part(change, words, ranks):
    Path("parts").mkdir()
    write("parts/a.csv")
    write("parts/c.csv")
    with reading_a_pipe("train", "slow", "parts", "--output", "model", *SMALL, ranks=ranks) as (job, pipe):
        change()
        pipe.write(ROWS)
        pipe.close()
        assert words in message_of(job, 2)


@pytest.mark.parametrize("name", ["a.npy", "a.mtx"])
@pytest.mark.parametrize("change", [cut, replace])
def test_so_does_a_matrix(name, change):
    """strace freezes the job once it has opened the file."""
    if shutil.which("strace") is None or subprocess.run(["strace", "true"], capture_output=True).returncode != 0:
        pytest.skip("strace is missing, or may not trace")
    write(name)
    path = Path(name).resolve()
    trace = ["strace", "-o", "trace", "-P", path, "-e", "trace=openat", "-e", "inject=openat:signal=STOP:when=1"]
    with started([*trace, *command("polar", path, "--output", "out", "--dtype", "float64", "--device", "cpu")]) as job:
        wait_for(lambda: Path("trace").exists() and "stopped by SIGSTOP" in Path("trace").read_text())
        change(name)
        os.kill(children_of(job.pid)[0], signal.SIGCONT)
        assert f"{name} changed while it was read" in message_of(job, 2)


@pytest.mark.parametrize(
    ("name", "sent", "ranks", "to"),
    [
        ("train", signal.SIGTERM, 1, 0),
        ("train", signal.SIGUSR1, 1, 0),
        ("tune", signal.SIGINT, 1, 0),
        ("train", signal.SIGUSR1, 2, 1),
        ("tune", signal.SIGTERM, 2, 0),
    ],
)
def test_a_signal_stops_a_job_whose_pipe_is_silent(name, sent, ranks, to):
    with reading_a_pipe(name, "slow", "--output", "model", *SMALL, ranks=ranks) as (job, _):
        os.kill(children_of(job.pid)[to] if ranks > 1 else job.pid, sent)
        assert "stopped while reading" in message_of(job, 75)
    assert os.listdir() == ["slow"]


def test_and_one_whose_pipe_has_no_writer():
    os.mkfifo("slow")
    with started(command("train", "slow", "--output", "model", *SMALL)) as job:
        assert job.stderr.readline().startswith("device:")
        job.terminate()
        assert "stopped while reading" in message_of(job, 75)


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_signal_stops_the_search_of_tune(sample, ranks):
    search = ["tune", sample, "--output", "model", "--iterations", 10**6, "--device", "cpu"]
    with started(command(*search, ranks=ranks)) as job:
        assert any("user is" in line for line in job.stderr)
        os.kill(children_of(job.pid)[-1] if ranks > 1 else job.pid, signal.SIGUSR1)
        assert "stopped during the search" in message_of(job, 75)


@pytest.mark.parametrize("job", [["train", "slow", "--output", "new"], ["predict", "model", "slow"]])
def test_the_deadline_spares_a_rank_that_waits_for_its_pipe(job):
    write("a.csv")
    run("train", "a.csv", "--output", "model", *SMALL)
    with reading_a_pipe(*job, "--deadline", 2, "--device", "cpu", ranks=3) as (busy, pipe):
        time.sleep(4)
        pipe.write(ROWS)
        pipe.close()
        notes = busy.communicate(timeout=60)[1]
        assert busy.returncode == 0, notes


@pytest.mark.parametrize("frozen", [0, 2])
def test_the_deadline_names_a_frozen_rank_while_another_is_busy(frozen):
    write("a.csv")
    run("train", "a.csv", "--output", "model", *SMALL)
    with reading_a_pipe("predict", "model", "slow", "--deadline", 2, "--device", "cpu", ranks=3) as (job, _):
        os.kill(children_of(job.pid)[frozen], signal.SIGSTOP)
        assert f"rank {frozen} on {os.uname().nodename} has died or is frozen" in message_of(job, 1)


def test_a_job_that_is_suspended_as_a_whole_goes_on():
    with reading_a_pipe("train", "slow", "--output", "model", "--deadline", 2, *SMALL, ranks=2) as (job, pipe):
        for sent, pause in ((signal.SIGSTOP, 3), (signal.SIGCONT, 0)):
            for rank in children_of(job.pid):
                os.kill(rank, sent)
            time.sleep(pause)
        pipe.write(ROWS)
        pipe.close()
        notes = job.communicate(timeout=60)[1]
        assert job.returncode == 0, notes
