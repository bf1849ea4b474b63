#!/usr/bin/env bash
# Runs halfstep under Open MPI with one rank for each GPU, and each node's cores divided among its ranks.
#   launch/mpirun.sh [--hostfile FILE] [--ranks-per-node N] train ratings.csv --output model
# Nodes are taken to be like this one. HALFSTEP names the program, and MPIRUN_ARGS holds more options for mpirun.
set -euo pipefail
halfstep=${HALFSTEP:-$(cd "$(dirname "$(readlink -f "$0")")/.." && pwd)/build/bin/halfstep}
read -ra options <<<"${MPIRUN_ARGS:-}"
ranks=
case ${1:-} in -h | --help) exec sed -n '2,4s/^# //p' "$0" ;; esac
while [ $# -ge 2 ]; do
  case $1 in
    --hostfile=* | --ranks-per-node=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" && continue ;;
    --hostfile) options+=(--hostfile "$2") ;;
    --ranks-per-node) ranks=$2 ;;
    *) break ;;
  esac
  shift 2
done
[ -n "$ranks" ] || ranks=$("$halfstep" info --json | grep -c '"uuid"') || ranks=1
if ! [[ $ranks =~ ^[1-9][0-9]*$ ]]; then
  echo "$0: --ranks-per-node needs a number from 1, not '$ranks'" >&2
  exit 2
fi

# Left alone, mpirun binds each of one or two ranks to a single core, which starves their threads.
threads=$(($(env -u OMP_NUM_THREADS nproc) / ranks))
if [ "$threads" -ge 1 ]; then
  options+=(--use-hwthread-cpus --map-by "ppr:$ranks:node:PE=$threads" --bind-to hwthread)
else
  options+=(--oversubscribe --map-by "ppr:$ranks:node" --bind-to none)
fi
# Other hosts get only the variables that are named.
for name in "${!NCCL_@}" LD_LIBRARY_PATH; do
  [ ! -v "$name" ] || options+=(-x "$name")
done
exec mpirun "${options[@]}" "$halfstep" "$@"
