"""The check of includes in .ci/lint."""

import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT


def check(includes):
    """Of a tree in which each file includes one other."""
    for name, header in includes.items():
        for path in (name, header):
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(path).touch()
        Path(name).write_text(f'#include <vector>\n#include "{header.removeprefix("src/")}"\n')
    return subprocess.run([sys.executable, ROOT / ".ci/includes.py"], capture_output=True, text=True)


def test_includes_that_point_down_pass():
    done = check({"src/job/a.cpp": "src/als/b.hpp", "src/cli/a.cpp": "include/halfstep/b.hpp"})
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("src/als/a.cpp", "src/query/b.hpp"),
        ("src/als/a.cpp", "src/nmf/b.hpp"),
        ("src/cli/a.cpp", "src/base/b.hpp"),
        ("python/bindings/a.cpp", "src/job/b.hpp"),
        ("include/halfstep/a.hpp", "src/base/b.hpp"),
        ("mpi/a.cpp", "kernels/cuda/b.hpp"),
        ("src/job/a.cpp", "kernels/cpu/b.hpp"),
        ("kernels/common/a.hpp", "kernels/cuda/b.cuh"),
    ],
)
def test_an_include_that_points_the_wrong_way_is_named(name, header):
    done = check({name: header})
    assert done.returncode == 1
    assert f"{name}:2:" in done.stderr


def test_folders_of_one_layer_may_not_include_each_other():
    done = check({"kernels/cpu/als/a.hpp": "kernels/cpu/b.hpp", "kernels/cpu/c.cpp": "kernels/cpu/als/a.hpp"})
    assert "include each other" in done.stderr


def test_a_new_folder_needs_a_layer():
    assert "in no layer" in check({"src/misc/a.cpp": "src/base/b.hpp"}).stderr
