#!/usr/bin/env bash
# Builds with MPICH, from which Cray's and Intel's MPIs derive, and runs the tests of ranks under its mpiexec. Each
# MPI's build must also refuse the other's launcher. Run launch/test.sh first; this is not part of it.
set -euo pipefail
cd "$(dirname "$0")/../.."
launch/setup.sh mpich libmpich-dev
cmake -S . -B build-mpich -G Ninja -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_CUDA_COMPILER_LAUNCHER=ccache \
  -DHALFSTEP_WARNINGS_AS_ERRORS=ON -DMPI_CXX_COMPILER=mpicxx.mpich >/dev/null
CCACHE_BASEDIR=$PWD cmake --build build-mpich --parallel "$(nproc)" --target halfstep_cli halfstep_mpi_caller
build-mpich/bin/halfstep info | grep MPICH

is_refused() { ! "$@" info --check build-mpich >build-mpich/log 2>&1 && grep -m 1 'but MPI sees 1' build-mpich/log; }
is_refused mpiexec.mpich -n 2 build/bin/halfstep
is_refused mpirun.openmpi --allow-run-as-root --oversubscribe -n 2 build-mpich/bin/halfstep

# A waiting rank of MPICH spins, so no two tests run at once.
HALFSTEP_BIN=$PWD/build-mpich/bin HALFSTEP_MPIRUN=mpiexec.mpich .deps/venv/bin/python -m pytest -q \
  tests/ranks/test_ranks.py tests/ranks/test_placement.py tests/ranks/test_shares.py tests/ranks/test_mpi_callers.py \
  tests/system/test_launching.py::test_the_check_of_a_cluster \
  tests/system/test_checkpoints.py::test_touching_a_file_stops_a_job_and_one_from_before_does_not
echo "The build with MPICH works."
