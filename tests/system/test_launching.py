"""Launchers, their scripts, and a GPU that is there but cannot be used."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ENVIRONMENT, PROGRAM, ROOT, refusal, run, run_json, write_events

TRAIN = ["train", "events.csv", "--output", "model", "--factors", 2, "--iterations", 1, "--quiet"]
# With this, MPI_Init fails.
BROKEN_MPI = "OMPI_MCA_pml=none-such"
UNUSED = "a GPU is present or granted, but the work goes to CPUs"


@pytest.fixture(autouse=True)
def events(in_temporary_folder):
    write_events("events.csv")


def script(name, *lines):
    Path(name).write_text("\n".join(["#!/bin/sh", *lines, ""]))
    Path(name).chmod(0o755)


@pytest.fixture
def old_driver():
    """The variable under which the driver says that it is for CUDA 11.4."""
    source = "int cuDriverGetVersion(int* version) { *version = 11040; return 0; } int cuInit(int flags) { return 0; }"
    subprocess.run(["gcc", "-shared", "-o", "libcuda.so.1", "-xc", "-"], input=source, text=True, check=True)
    return f"LD_LIBRARY_PATH={Path.cwd()}:{os.environ.get('LD_LIBRARY_PATH', '')}"


@pytest.mark.parametrize(
    "granted", ["CUDA_VISIBLE_DEVICES=0", "SLURM_JOB_ID=7 SLURM_JOB_GPUS=0,1", "SLURM_JOB_ID=7 CUDA_VISIBLE_DEVICES=0"]
)
def test_a_gpu_that_goes_unused_gets_a_warning_even_when_quiet(old_driver, granted):
    under = ["env", old_driver, *granted.split()]
    (warning,) = run(*TRAIN, "--log", "log", under=under, ranks=2).stderr.splitlines()
    assert Path("log").read_text().count(UNUSED) == 1
    assert warning.startswith(f"warning: {UNUSED}")
    built_with = run_json("info")["cuda"]
    cause = f"the driver is for CUDA 11.4, and this halfstep was built with CUDA {built_with}; update the driver"
    assert (cause if built_with else "built without CUDA; build it with nvcc") in warning
    assert run(*TRAIN, "--overwrite", "--device", "cpu", under=under).stderr == ""


@pytest.mark.parametrize(
    "withheld",
    ["CUDA_VISIBLE_DEVICES=", "CUDA_VISIBLE_DEVICES=-1", "CUDA_VISIBLE_DEVICES=NoDevFiles", "SLURM_JOB_ID=7"],
)
def test_a_gpu_that_was_withheld_gets_none(old_driver, withheld):
    assert run(*TRAIN, under=["env", old_driver, withheld]).stderr == ""


@pytest.mark.parametrize(
    "call",
    ["ALS(2).fit({'user': [1, 1, 2], 'item': [1, 2, 1]})", "Recommender('model').recommend([1, 2, 3] * 200)"],
)
def test_python_warns_of_it_too(old_driver, call):
    run(*TRAIN, "--device", "cpu")
    fit = f"import halfstep; halfstep.{call}"
    variables = [old_driver, "CUDA_VISIBLE_DEVICES=0", f"PYTHONPATH={ROOT}/build/python"]
    done = subprocess.run(["env", *variables, sys.executable, "-c", fit], capture_output=True, text=True, check=True)
    assert f"UserWarning: {UNUSED}" in done.stderr
    assert 'device="cpu"' in done.stderr


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ("PMI_SIZE=2", "the launcher started 2 processes, but MPI sees 1; use the mpirun of"),
        ("PALS_RANKID=0 PALS_LOCAL_SIZE=4", "the launcher started 4 processes"),
        ("PALS_RANKID=1", "the launcher started 2 processes"),
        ("SLURM_STEP_NUM_TASKS=3", "srun started 3 tasks, but MPI sees 1; use srun --mpi=pmix"),
        ("SLURM_STEP_NUM_TASKS=3 PMI_SIZE=3", "srun started 3 tasks"),
    ],
)
def test_a_launcher_that_mpi_does_not_see_is_refused(variables, words):
    assert words in refusal(*TRAIN, under=["env", *variables.split()])
    assert not Path("model").exists()


def test_mpirun_may_run_within_a_larger_step():
    assert run_json(*TRAIN, "--device", "cpu", under=["env", "SLURM_STEP_NUM_TASKS=8"], ranks=2)["ranks"] == 2


def test_commands_without_ranks_do_not_start_mpi_and_speak_once():
    broken = {"under": ["env", BROKEN_MPI], "ranks": 2}
    assert run(*TRAIN, status=None, **broken).returncode != 0
    assert run("--version", **broken).stdout == run("--version").stdout
    assert run_json("info", "events.csv", **broken)["rows"] == 300
    assert run_json("split", "events.csv", "--train", "a.csv", "--test", "b.csv", **broken)["test"] > 0
    assert "missing.csv" in refusal("split", "missing.csv", "--train", "a.csv", "--test", "b.csv", **broken)


@pytest.mark.parametrize(
    ("variables", "speaks"),
    [("PMIX_RANK=0 PMI_RANK=1", False), ("PMIX_RANK=1 PMI_RANK=0", True), ("PALS_RANKID=1", False)],
)
def test_the_innermost_launcher_gives_the_rank(variables, speaks):
    assert bool(run("--version", under=["env", *variables.split()]).stdout) == speaks


def test_the_check_of_a_cluster(device):
    Path("shared").mkdir()
    result = run_json("info", "--check", "shared", *device, ranks=3)
    assert [line.split()[1] for line in result["ranks"]] == ["0", "1", "2"]
    assert all(f": {device[1]} " in line for line in result["ranks"])
    assert min(result["all_gather_gb_s"], result["all_to_all_gb_s"]) > 0
    assert result["shares_folder"]
    assert not list(Path("shared").iterdir())
    assert run_json("info", "--check", *device)["all_gather_gb_s"] is None
    assert "there is no folder missing" in refusal("info", "--check", "missing", *device)


def launched_by(launcher, *command, **variables):
    """The arguments that a script gives the launcher, which is a pretended one."""
    script(
        launcher,
        '[ "$1" != --mpi=list ] || { printf "%s\\n" "MPI plugin types are..." $PLUGINS >&2; exit; }',
        f"exec {sys.executable} -c 'import json, sys; print(json.dumps(sys.argv[1:]))' \"$@\"",
    )
    environment = ENVIRONMENT | {"PATH": f"{Path.cwd()}:{os.environ['PATH']}", "HALFSTEP": str(PROGRAM)} | variables
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    return " ".join(json.loads(done.stdout)) if done.returncode == 0 else done.stderr


def test_mpirun_sh_passes_on_what_nccl_needs():
    launch = ROOT / "launch/mpirun.sh", "--ranks-per-node=2", "train"
    given = launched_by("mpirun", *launch, NCCL_DEBUG="INFO", LD_LIBRARY_PATH="/libraries")
    assert "ppr:2:node" in given
    assert "-x NCCL_DEBUG " in given
    assert "-x LD_LIBRARY_PATH " in given


@pytest.mark.parametrize(
    ("mpi", "variables", "words"),
    [
        ("Open MPI v4.1.6", {"PLUGINS": "cray_shasta pmi2 pmix"}, "--mpi=pmix "),
        ("Open MPI v4.1.6", {"PLUGINS": "none pmi2"}, "--mpi=pmi2 "),
        ("MPICH Version: 4.0.2", {"PLUGINS": "cray_shasta pmi2 pmix"}, "--mpi=pmi2 "),
        ("MPI VERSION : CRAY MPICH version 8.1", {"PLUGINS": "cray_shasta pmi2"}, "--mpi=cray_shasta "),
        ("Open MPI v4.1.6", {"PLUGINS": "pmix", "SLURM_MPI_TYPE": "pmix_v4"}, "--mpi=pmix_v4 "),
        ("Open MPI v4.1.6", {"PLUGINS": "none"}, "halfstep needs one of the MPI plug-ins pmix pmi2"),
    ],
)
def test_sbatch_chooses_a_plugin_that_the_site_has(mpi, variables, words):
    script("halfstep", f"echo 'mpi      {mpi}'")
    given = launched_by("srun", "bash", ROOT / "launch/train.sbatch", "job.toml", HALFSTEP="./halfstep", **variables)
    assert given.startswith(words)


@pytest.mark.parametrize(("restarts", "status", "words"), [("19", 0, "requeue 7"), ("20", 75, "requeued 20 times")])
def test_sbatch_does_not_requeue_for_ever(restarts, status, words):
    script("srun", "exit 75")
    script("scontrol", 'echo "$@"')
    variables = {"SLURM_MPI_TYPE": "pmix", "SLURM_JOB_ID": "7", "SLURM_RESTART_COUNT": restarts}
    environment = ENVIRONMENT | variables | {"PATH": f"{Path.cwd()}:{os.environ['PATH']}"}
    done = subprocess.run(["bash", ROOT / "launch/train.sbatch", "j"], capture_output=True, text=True, env=environment)
    assert done.returncode == status
    assert words in done.stdout + done.stderr


def test_sbatch_insists_on_the_gpus_that_were_granted():
    def flags(*given, **variables):
        return launched_by("srun", "bash", ROOT / "launch/train.sbatch", "j.toml", *given, PLUGINS="pmix", **variables)

    assert flags(SLURM_GPUS_ON_NODE="4").endswith("--resume --device cuda")
    assert flags("--device", "cpu", SLURM_GPUS_ON_NODE="4").endswith("--resume --device cpu")
    assert flags().endswith("--resume")
    Path("j.toml").write_text('[train]\ndevice = "cpu"\n')
    assert flags(SLURM_GPUS_ON_NODE="4").endswith("--resume")
