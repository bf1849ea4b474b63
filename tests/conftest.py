"""Runs the real program. HALFSTEP_BIN and HALFSTEP_MPIRUN name another build's folder and launcher."""

import csv
import io
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parent.parent
PROGRAM = Path(os.environ.get("HALFSTEP_BIN", ROOT / "build/bin")) / "halfstep"
MPIRUN = os.environ.get("HALFSTEP_MPIRUN", "mpirun --allow-run-as-root --oversubscribe --bind-to none").split()
ENVIRONMENT = os.environ | {
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_plm_rsh_agent": "/bin/false",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    # Tests run side by side, and a waiting thread would spin on the core that another needs.
    "OMP_WAIT_POLICY": "passive",
    "NCCL_SOCKET_IFNAME": "lo",
    "NCCL_IB_DISABLE": "1",
}


def pytest_addoption(parser):
    parser.addoption("--one-case-except", metavar="REGEX", help="run one case of each test, but all in these files")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if whole := config.getoption("one_case_except"):
        # The last case, since that is often the one with most ranks.
        kept = {item.nodeid if re.search(whole, item.path.name) else item.function: item for item in items}
        items[:] = kept.values()


def command(*arguments, ranks=1):
    launcher = [*MPIRUN, "-n", str(ranks)] if ranks > 1 else []
    return [*launcher, str(PROGRAM), *map(str, arguments)]


def run(*arguments, ranks=1, status=0, under=(), **options):
    """`under` goes before the command, and with a `status` of None any will do."""
    done = subprocess.run(
        [*under, *command(*arguments, ranks=ranks)],
        capture_output=True,
        text=True,
        errors="surrogateescape",
        env=ENVIRONMENT,
        timeout=300,
        **options,
    )
    assert status in (None, done.returncode), done.stderr
    return done


def run_json(*arguments, **options):
    return json.loads(run(*arguments, "--json", **options).stdout)


def refusal(*arguments, status=2, **options):
    """The one message of a run that must fail."""
    done = run(*arguments, status=status, **options)
    messages = [line for line in done.stderr.splitlines() if line.startswith("halfstep:")]
    assert len(messages) == 1, done.stderr
    assert done.stdout == ""
    return messages[0]


def children_of(process):
    """In the order in which they were started, which for mpirun is that of the ranks. Process ids wrap around."""
    return list(map(int, Path(f"/proc/{process}/task/{process}/children").read_text().split()))


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def ids_of(model, side):
    return (Path(model) / f"{side}_ids.txt").read_bytes().decode(errors="surrogateescape").split("\n")[:-1]


def scores_of(model):
    """The whole score matrix, with NumPy alone."""
    model = Path(model)
    scores = np.load(model / "user_factors.npy").astype(float) @ np.load(model / "item_factors.npy").T
    if (model / "user_bias.npy").exists():
        scores += np.load(model / "user_bias.npy")[:, None] + np.load(model / "item_bias.npy")
    return scores + json.loads((model / "model.json").read_text())["mean"]


def history_of(model):
    return [json.loads(line) for line in Path(model, "history.jsonl").read_text().splitlines()]


def distance(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def bytes_of(model):
    files = {path.name: path.read_bytes() for path in Path(model).iterdir() if path.suffix in (".npy", ".txt")}
    assert len(files) >= 6
    return files


def write_events(path, rows=300, users=30, items=20, seed=0):
    draw = np.random.default_rng(seed).integers
    lines = (f"{draw(users)},{draw(items)},{draw(1, 6)},{10**9 + row}\n" for row in range(rows))
    Path(path).write_text("user,item,rating,timestamp\n" + "".join(lines))


@pytest.fixture(scope="session")
def strace():
    """Gives a command under which system calls fail or wait, as in strace("rename:error=EIO:when=2")."""
    if subprocess.run(["strace", "-o", os.devnull, "true"], capture_output=True).returncode != 0:
        pytest.skip("strace may not trace here")

    def under(*injections, log=os.devnull, flags=()):
        # The leak checker traces the process too, and only one can.
        quiet = ["strace", "-o", str(log), "-E", "ASAN_OPTIONS=detect_leaks=0", *map(str, flags)]
        return quiet + [f"--inject={injection}" for injection in injections]

    return under


@pytest.fixture(autouse=True)
def in_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True, scope="session")
def ctrl_c_interrupts():
    """A shell starts a background job with it ignored."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def no_gpu_reason():
    return run_json("info")["no_gpu_reason"]


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request, no_gpu_reason):
    """The flags that choose each back end in turn."""
    if request.param == "cuda" and no_gpu_reason:
        assert "HALFSTEP_REQUIRE_GPU" not in os.environ, no_gpu_reason
        pytest.skip(f"no GPU: {no_gpu_reason}")
    return ["--device", request.param, "--share-gpu"]


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    path = tmp_path_factory.mktemp("sample") / "ratings.csv"
    run("generate", "--shape", "sample", "--output", path)
    return path


@pytest.fixture(scope="session")
def public_data():
    if "HALFSTEP_DATA_DIR" not in os.environ:
        pytest.skip("HALFSTEP_DATA_DIR is not set")
    return Path(os.environ["HALFSTEP_DATA_DIR"])
