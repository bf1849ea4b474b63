#!/usr/bin/env bash
# Trains a job file under Slurm, with a checkpoint ahead of the time limit, and requeues itself until it is done.
#   sbatch --nodes=2 --gpus-per-node=4 --ntasks-per-node=4 --cpus-per-task=8 --time=4:00:00 launch/train.sbatch JOB.toml [FLAG...]
# Give as many tasks as GPUs. HALFSTEP names the program if it is not build/bin/halfstep under the working directory.
# SLURM_MPI_TYPE names the MPI plug-in, should the one that is chosen here not do.
#SBATCH --job-name=halfstep
#SBATCH --requeue
#SBATCH --open-mode=append
# The signal goes to the ranks. Raise its lead if an iteration and a save can take longer than five minutes.
#SBATCH --signal=USR1@300
set -euo pipefail
job=${1:?give a job file}
shift

# Some versions of srun do not inherit this from sbatch.
[ -z "${SLURM_CPUS_PER_TASK:-}" ] || export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK
halfstep=${HALFSTEP:-build/bin/halfstep}

# The first of the site's plug-ins that the MPI of this halfstep can start from.
choose_plugin() {
  local suitable offered plugin
  case $("$halfstep" info | grep '^mpi ') in
    *'Open MPI'*) suitable=(pmix pmi2) ;;
    *CRAY*) suitable=(cray_shasta pmi2) ;;
    *) suitable=(pmi2 pmix) ;;
  esac
  offered=$(srun --mpi=list 2>&1)
  for plugin in "${suitable[@]}"; do
    if grep -qw "$plugin" <<<"$offered"; then
      echo "$plugin"
      return
    fi
  done
  printf 'halfstep needs one of the MPI plug-ins %s, and srun --mpi=list says:\n%s\n' "${suitable[*]}" "$offered" >&2
  return 2
}
plugin=${SLURM_MPI_TYPE:-$(choose_plugin)}

# A job that was granted GPUs fails if it cannot use them, and does not go on for hours on CPUs unasked.
device=()
if [ -n "${SLURM_GPUS_ON_NODE:-${SLURM_JOB_GPUS:-}}" ] && [[ " $* " != *' --device'[\ =]* ]] &&
  ! grep -Eqs '^[^#]*\bdevice\s*=\s*.cpu' "$job"; then
  device=(--device cuda)
fi

# Every rank sees all of its node's GPUs, which NCCL needs for peer-to-peer copies, and picks its own.
# Under KillOnBadExit, the first rank to end with 75 would have the others killed, and the status would be theirs.
# --wait still ends them if one has crashed.
status=0
srun "--mpi=$plugin" --gpu-bind=none --kill-on-bad-exit=0 --wait=120 \
  "$halfstep" train --config "$job" --resume "${device[@]}" "$@" || status=$?
if [ "$status" -eq 75 ]; then
  # A slot that is too short for reading the data would otherwise be repeated for ever.
  if [ "${SLURM_RESTART_COUNT:-0}" -ge "${HALFSTEP_MOST_REQUEUES:-20}" ]; then
    echo "halfstep was stopped, and has been requeued $SLURM_RESTART_COUNT times; give it more --time, or raise HALFSTEP_MOST_REQUEUES" >&2
    exit "$status"
  fi
  echo "halfstep was stopped; requeueing job $SLURM_JOB_ID"
  exec scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
