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
configure() {
  inside cmake -S . -B $build -G Ninja -DHALFSTEP_CUDA=ON -DHALFSTEP_PYTHON=ON \
    "-DPython_EXECUTABLE=$environment/bin/python" -DHALFSTEP_PYARROW=none "${options[@]}" "$@" 2>&1
}

# First with an NCCL that is too old: the image's configuration fails, and any other says so, as does its program.
mkdir -p $build/old-nccl
echo '#define NCCL_VERSION_CODE 21304' >$build/old-nccl/nccl.h
old_nccl=-DNCCL_INCLUDE_DIR=$PWD/$build/old-nccl
configure "$old_nccl" -DHALFSTEP_REQUIRE_NCCL=ON >$build/log && exit 1
grep -A 1 'CMake Error' $build/log | grep 'NCCL 2.14 or later was not found'
configure "$old_nccl" -DHALFSTEP_REQUIRE_NCCL=OFF | grep -A 1 'CMake Warning' | grep 'NCCL 2.14 or later was not found'
inside cmake --build $build --parallel "$(nproc)" --target halfstep_cli
$build/bin/halfstep info | grep 'built without NCCL 2.14'

configure -UNCCL_INCLUDE_DIR -DHALFSTEP_REQUIRE_NCCL=ON
inside cmake --build $build --parallel "$(nproc)"
$build/bin/halfstep info --json | grep '"cuda": "12.2"'
$build/bin/halfstep_tests --gtest_brief=1 | grep -E 'Failure|^\[  (PASSED|FAILED|SKIPPED) +\] [0-9]'
inside mpirun --allow-run-as-root --oversubscribe -n 2 $build/bin/halfstep info --check $build --share-gpu
PYTHONPATH=$build/python inside python -c 'import halfstep; halfstep.ALS(2).fit({"user": [1, 1, 2], "item": [1, 2, 1]})'
echo "The build with CUDA 12.2 works."
