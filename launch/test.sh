#!/usr/bin/env bash
# Builds everything and runs every test.
#   HALFSTEP_REQUIRE_GPU=1   fail the GPU tests where there is no GPU, instead of skipping them
#   HALFSTEP_DATA_DIR=DIR    also run the checks on the public data sets in DIR (CONTRIBUTING.md)
set -euo pipefail
cd "$(dirname "$0")/.."
launch/setup.sh python3-dev strace
.deps/venv/bin/pip install -q --disable-pip-version-check -r tests/requirements.txt
CMAKE_ARGS="-DHALFSTEP_PYTHON=ON ${CMAKE_ARGS:-}" launch/build.sh

# Shows a run as it goes, and keeps its last line for the summary.
summary=()
part() {
  "${@:2}" | tee build/test.log
  summary+=("$1: $(tail -n 1 build/test.log)")
}
part "GoogleTest on the CPU" build/bin/halfstep_tests --gtest_brief=1 --gtest_filter='-*cuda*'
part "pytest on the CPU" .deps/venv/bin/python -m pytest -q --disable-warnings -n 2 -m 'not gpu' tests
no_gpu=$(build/bin/halfstep info --json | sed -n 's/.*"no_gpu_reason": "\(.*\)".*/\1/p')
if [ -z "$no_gpu" ] || [ -v HALFSTEP_REQUIRE_GPU ]; then
  part "GoogleTest on the GPU" build/bin/halfstep_tests --gtest_brief=1 --gtest_filter='*cuda*'
  # One at a time, since they share the GPU's memory.
  part "pytest on the GPU" .deps/venv/bin/python -m pytest -q --disable-warnings -m gpu tests
else
  summary+=("The GPU's tests were not run: $no_gpu")
fi
[ -v HALFSTEP_DATA_DIR ] || summary+=("The checks on public data were skipped, since HALFSTEP_DATA_DIR is not set")
printf '%s\n' '' "${summary[@]}"
