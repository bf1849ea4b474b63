#!/usr/bin/env bash
# Builds everything and runs every test.
#   HALFSTEP_REQUIRE_GPU=1   fail the GPU tests where there is no GPU, instead of skipping them
#   HALFSTEP_DATA_DIR=DIR    also run the checks on the public data sets in DIR (CONTRIBUTING.md)
set -euo pipefail
cd "$(dirname "$0")/.."
launch/setup.sh python3-dev strace
.deps/venv/bin/pip install -q --disable-pip-version-check -r tests/requirements.txt
CMAKE_ARGS="-DHALFSTEP_PYTHON=ON ${CMAKE_ARGS:-}" launch/build.sh
# Each skipped test gives the same reason, so it is shown once.
build/bin/halfstep_tests --gtest_brief=1 | awk '!/: Skipped$/ && !(/driver|CUDA/ && seen[$0]++)'
.deps/venv/bin/python -m pytest -q -rs -n 2 -k 'not cuda' tests
# One at a time, since they share a GPU's memory.
.deps/venv/bin/python -m pytest -q -rs -k cuda tests
