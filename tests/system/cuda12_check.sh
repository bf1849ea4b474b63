#!/usr/bin/env bash
# Builds everything from environment.yml with the oldest CUDA that is supported, and runs GoogleTest and a job of two
# ranks. It needs micromamba and no root, and is not part of launch/test.sh. The environment stays in .deps/cuda12.
set -euo pipefail
cd "$(dirname "$0")/../.."
environment=$PWD/.deps/cuda12
build='build-cuda12'
[ -d "$environment" ] || micromamba create --yes --quiet --prefix "$environment" --file environment.yml cuda-version=12.2 nanobind
inside() { micromamba run --prefix "$environment" "$@"; }

read -ra options <<<"${CMAKE_ARGS:-}"
inside cmake -S . -B $build -G Ninja -DHALFSTEP_CUDA=ON -DHALFSTEP_REQUIRE_NCCL=ON -DHALFSTEP_PYTHON=ON \
  "-DPython_EXECUTABLE=$environment/bin/python" -DHALFSTEP_PYARROW=none "${options[@]}"
inside cmake --build $build --parallel "$(nproc)"
$build/bin/halfstep info --json | grep '"cuda": "12.2"'
$build/bin/halfstep_tests --gtest_brief=1 | grep -E 'Failure|^\[  (PASSED|FAILED|SKIPPED) +\] [0-9]'
inside mpirun --allow-run-as-root --oversubscribe -n 2 $build/bin/halfstep info --check $build --share-gpu
PYTHONPATH=$build/python inside python -c 'import halfstep; halfstep.ALS(2).fit({"user": [1, 1, 2], "item": [1, 2, 1]})'
echo "The build with CUDA 12.2 works."
