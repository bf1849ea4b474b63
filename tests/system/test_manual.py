"""The manual's fenced examples, and the installed package. Indented examples need a GPU, a cluster or a download."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ENVIRONMENT, PROGRAM, ROOT, run, run_json
from shop import shop_log, write_log

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
BUILD = ROOT / "build"


def examples_of(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.M | re.S)


def succeed(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def ratings(sample):
    """In the form of MovieLens, and a shop's events beside them."""
    lines = sample.read_text().splitlines()[1:20000]
    rows = "".join(f"{line},{10**9 + number}\n" for number, line in enumerate(lines))
    Path("ratings.csv").write_text("userId,movieId,rating,timestamp\n" + rows)
    write_log(shop_log(), "events.csv")


def wording_of(output):
    """Its lines, but for their figures and the items, which may differ on another processor."""
    masked = re.sub(r"(\w*-)?\d[\d.]*( (us|ms|s)\b)?", "#", output)
    return {" ".join(line.split()) for line in masked.splitlines()}


def follow(transcript, environment):
    for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", transcript, re.M):
        printed = succeed("bash", "-c", f"exec 2>&1; {command}", env=environment | {"CUDA_VISIBLE_DEVICES": ""})
        if "...\n" in shown:
            assert wording_of(shown) - {"..."} <= wording_of(printed), command
        else:
            assert wording_of(shown) == wording_of(printed), command


@pytest.mark.parametrize("page", [page for page in PAGES if examples_of(page)], ids=lambda page: page.name)
def test_a_pages_examples_run_in_order(page, ratings):
    environment = ENVIRONMENT | {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}", "PYTHONPATH": str(BUILD / "python")}
    shutil.copytree(ROOT / "examples/shop", ".", dirs_exist_ok=True)
    for language, code in examples_of(page):
        assert language in ("sh", "console", "python", "toml", "cpp")
        if language == "console":
            follow(code, environment)
        elif language == "toml":
            Path("job.toml").write_text(code)
            run("train", "--config", "job.toml", "--overwrite")
        elif language != "cpp":
            succeed(*(["bash", "-e"] if language == "sh" else [sys.executable]), "-c", code, env=environment)


def test_the_model_of_the_quickstart_beats_popularity():
    printed = succeed(ROOT / "launch/quickstart.sh", env=ENVIRONMENT | {"HALFSTEP_BIN": str(PROGRAM.parent)})
    model, baseline = re.search(r"^ndcg@10 +(\S+) +(\S+)", printed, re.M).groups()
    assert float(model) > 2 * float(baseline)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            assert anchor in [title.lower().replace(" ", "-") for title in re.findall("#+ (.*)", path.read_text())]


def test_a_build_that_needs_nccl_refuses_one_that_is_too_old():
    if not run_json("info")["cuda"]:
        pytest.skip("there is no nvcc")
    Path("nccl.h").write_text("#define NCCL_MAJOR 2\n#define NCCL_MINOR 13\n")
    nvcc = re.search("^CMAKE_CUDA_COMPILER:.*", (BUILD / "CMakeCache.txt").read_text(), re.M)[0]
    options = [f"-D{nvcc}", f"-DNCCL_INCLUDE_DIR={Path.cwd()}", "-DHALFSTEP_REQUIRE_NCCL=ON"]
    done = subprocess.run(["cmake", "-S", ROOT, "-B", "b", "-G", "Ninja", *options], capture_output=True, text=True)
    assert done.returncode != 0
    assert "NCCL 2.14 or later was not found" in done.stderr


def test_the_package_works_wherever_it_is_unpacked(ratings):
    succeed("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", "packed")
    succeed("tar", "xf", *Path("packed").glob("*.tar.gz"))
    prefix = next(Path.cwd().glob("halfstep-*"))
    program = prefix / "bin/halfstep"
    assert f"=> {ROOT}/" not in succeed("ldd", program)
    assert not any(re.search(f'[";]{ROOT}/', path.read_text()) for path in prefix.rglob("*.cmake"))
    succeed(program, "train", "ratings.csv", "--output", "trained")

    shutil.copytree(ROOT / "examples/cmake", "project")
    manual = "".join(f"{{\n{code}}}\n" for page in PAGES for language, code in examples_of(page) if language == "cpp")
    headers = "".join(f"#include <halfstep/{path.name}>\n" for path in prefix.glob("include/halfstep/*"))
    Path("project/manual.cpp").write_text(f"#include <iostream>\n{headers}int main() {{\n{manual}}}\n")
    with Path("project/CMakeLists.txt").open("a") as file:
        file.write("add_executable(manual manual.cpp)\n")
        file.write("target_link_libraries(manual halfstep::tables halfstep::mpi)\n")
    succeed("cmake", "-S", "project", "-B", "project/build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    succeed("cmake", "--build", "project/build")
    assert len(succeed("project/build/recommender", "ratings.csv", "example").splitlines()) == 5
    assert run_json("info", "example")["data"]["entries"] == run_json("info", "trained")["data"]["entries"] == 19999
    succeed("project/build/manual")
