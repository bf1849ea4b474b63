"""Every writing command meets a kill, a full disk or an I/O error at each of its file operations in turn.

A seed draws one fault for each operation that changes a file, and a twentieth of those that only look, and keeps
at most MOST_DRAWN. With HALFSTEP_ALL_FAULTS=1, each operation gets every fault that it can have.
"""

import json
import os
import random
import re
import shutil
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from conftest import run, write_events

MOST_DRAWN = 100
NO_EXCHANGE = "renameat2:error=EINVAL"
CHANGING = re.compile(
    r"(write|pwrite64|ftruncate|fsync|rename\w*|mkdir\w*|rmdir|unlink\w*|link\w*|symlink\w*|\w*chmod\w*|\w*chown\w*"
    r"|flock|sendfile)\(|open\w*\(.*O_(WRONLY|RDWR)"
)


class Case(NamedTuple):
    """`{}` in the line is 1 for the old output and 2 for the new. Each group of outputs changes as one."""

    line: str
    groups: tuple[str, ...]
    file_system: tuple[str, ...] = ()
    first_time: bool = False


TRAIN = "train ../{}.csv --output m --factors 2 --iterations 2 --overwrite"
SPLIT = "split ../{}.csv --train a.csv --test b.parquet"
CASES = {
    "train": Case(TRAIN, ("m",)),
    "train anew": Case(TRAIN.replace("--output m", "--output new/m"), ("new/m",), first_time=True),
    "train without exchange": Case(TRAIN + " --keep-previous", ("m",), (NO_EXCHANGE,)),
    "train with checkpoints": Case(TRAIN + " --checkpoint-every 1 --resume", ("m",)),
    "train with stages": Case(
        TRAIN + " --resume --config ../stages.toml",
        ("m", "m.nmf/rank-0", "m.polar/user_factors", "m.polar/item_factors"),
    ),
    "tune": Case(TRAIN.replace("train", "tune") + " --trials 1", ("m",)),
    "nmf": Case("nmf ../{}.npy --output m --factors 2 --iterations 2 --overwrite", ("m",)),
    "polar": Case("polar ../{}.npy --output m --overwrite", ("m",)),
    "sequence": Case("sequence ../model1 ../{}.csv --output m --epochs 1 --hidden 4 --overwrite", ("m",)),
    "align": Case("align ../model{} --to ../model1 --output m --overwrite", ("m",)),
    "recommend": Case("recommend ../model{} --output a.csv.gz", ("a.csv.gz",)),
    "similar": Case("similar ../model{} --output a.parquet", ("a.parquet",)),
    "predict": Case("predict ../model{} ../1.csv --output a.csv", ("a.csv",)),
    "audience": Case("audience ../model{} --output a.csv", ("a.csv",)),
    "explain": Case("explain ../model{} ../1.csv --user 1 --item 1 --output a.csv", ("a.csv",)),
    "extend": Case("extend ../model{} ../1.csv --output m --overwrite", ("m",)),
    "split": Case(SPLIT, ("a.csv b.parquet",)),
    "split anew": Case(SPLIT, ("a.csv b.parquet",), first_time=True),
    "export implicit": Case("export ../model{} --format implicit --output a.npz", ("a.npz",)),
    "export parquet": Case(
        "export ../model{} --format parquet --output a",
        ("a/userFactors/part-00000.parquet a/itemFactors/part-00000.parquet",),
    ),
    "export spark": Case(
        "export ../model{} --format spark --output a",
        ("a/userFactors/part-00000.parquet a/itemFactors/part-00000.parquet a/metadata/part-00000",),
    ),
    "generate": Case("generate --shape sample --entries 5000 --seed {} --output a.csv", ("a.csv",)),
}


def contents_of(path):
    """None if it is not there. A model must be whole."""
    aside = path.with_name(f".{path.name}.old")
    path = path if path.exists() else aside
    if not path.is_dir():
        return path.read_bytes() if path.exists() else None
    if (path / "model.json").exists():
        for name, listed in json.loads((path / "model.json").read_text())["files"].items():
            assert zlib.crc32((path / name).read_bytes()) == listed["crc32"]
    return {
        file.name: file.suffix == ".npy" and file.read_bytes() for file in path.glob("[!.]*") if file.suffix != ".html"
    }


def state_of(case, folder):
    return [[contents_of(folder / name) for name in group.split()] for group in case.groups]


def operations_in(log, folder):
    """Each call on a file of this test: its name, its number among the calls of that name, and its text."""
    counts = Counter()
    for line in log.read_text(errors="replace").splitlines():
        name = line.split("(")[0]
        counts[name] += 1
        subject = re.sub(r"AT_FDCWD<[^>]*>", "", line)
        if name not in ("execve", "getcwd", "mmap") and re.search(
            f'[<"]{re.escape(str(folder))}/|^\\w+\\((, )?"[^/"]', subject
        ):
            yield name, counts[name], line


def faults_for(operations, seed):
    draw = random.Random(seed)
    for name, number, line in operations:
        # A kill before a call that only looks is the same as one before the next that changes something.
        kinds = ["signal=KILL", "error=ENOSPC", "error=EIO"] if CHANGING.match(line) else ["error=EIO"]
        if "HALFSTEP_ALL_FAULTS" not in os.environ:
            kinds = [draw.choice(kinds)] if len(kinds) > 1 or draw.random() < 0.05 else []
        yield from ((f"{name}:{kind}:when={number}", line) for kind in kinds)


@pytest.mark.parametrize("name", CASES)
def test_the_output_is_the_old_or_the_new_and_the_next_run_succeeds(name, strace, tmp_path):
    case = CASES[name]
    for number in (1, 2):
        write_events(f"{number}.csv", seed=number)
        np.save(f"{number}.npy", np.random.default_rng(number).random((6, 4)))
        run("train", f"{number}.csv", "--output", f"model{number}", "--factors", 2, "--device", "cpu")
    Path("stages.toml").write_text('[train]\nstages = ["nmf", "polar"]\n[nmf]\nfactors = 2\niterations = 2\n')
    flags = [] if name.split()[0] in ("split", "export", "generate") else ["--threads", 1, "--device", "cpu"]

    def write(number, folder, *faults, **options):
        log = folder.with_suffix(".log")
        under = (
            strace(*case.file_system, *faults, log=log, flags=["-y", "-E", "OMP_NUM_THREADS=1"])
            if faults or case.file_system or options
            else ()
        )
        done = run(*case.line.format(number).split(), *flags, "--quiet", under=under, cwd=folder, **options)
        return done, log

    def copy_of_old(folder):
        return Path(shutil.copytree(tmp_path / "old", tmp_path / folder, symlinks=True))

    (tmp_path / "old").mkdir()
    if not case.first_time:
        write(1, tmp_path / "old")
    _, log = write(2, copy_of_old("new"), status=0)
    old, new = state_of(case, tmp_path / "old"), state_of(case, tmp_path / "new")
    assert all(before != after for before, after in zip(old, new, strict=True))

    def attempt(number, fault, line):
        folder = copy_of_old(f"try{number}")
        done, log = write(2, folder, fault, status=None)
        where = f"{fault} at {line}\n{done.stderr}"
        assert re.search(r"E(IO|NOSPC) .*\(INJECTED\)|killed by SIGKILL", log.read_text(errors="replace")), where
        assert done.returncode in (0, 1, 2, -9), where
        if done.returncode > 0:
            assert re.search("Input/output error|No space left", done.stderr), where
        for now, before, after in zip(state_of(case, folder), old, new, strict=True):
            assert now == after or (now == before and done.returncode != 0), where
        assert write(2, folder)[0].returncode == 0
        assert state_of(case, folder) == new, where
        assert not [path for path in folder.rglob(".*") if re.search(r"partial|\.old", path.name)], where
        shutil.rmtree(folder)

    operations = [call for call in operations_in(log, tmp_path) if not (case.file_system and call[0] == "renameat2")]
    faults = list(faults_for(operations, seed=name))
    if "HALFSTEP_ALL_FAULTS" not in os.environ:
        faults = random.Random(name).sample(faults, min(len(faults), MOST_DRAWN))
    assert sum(bool(CHANGING.match(line)) for _, line in faults) >= 5
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(attempt, range(len(faults)), *zip(*faults, strict=True)))
    print(f"{name}: {len(faults)} faults at {len(operations)} operations")
