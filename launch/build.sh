#!/usr/bin/env bash
# Sets up and builds in build/. Arguments are the targets; CMAKE_ARGS holds further options for CMake.
set -euo pipefail
cd "$(dirname "$0")/.."
launch/setup.sh
[ ! -x /usr/local/cuda/bin/nvcc ] || PATH=$PATH:/usr/local/cuda/bin
read -ra options <<<"${CMAKE_ARGS:-}"
if [ ! -e build/build.ninja ] || [ ${#options[@]} -gt 0 ]; then
  cmake -S . -B build -G Ninja -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_CUDA_COMPILER_LAUNCHER=ccache "${options[@]}"
fi
CCACHE_BASEDIR=$PWD cmake --build build --parallel "$(nproc)" --target "${@:-all}"
