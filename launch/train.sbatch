#!/usr/bin/env bash
# Trains a job file under Slurm, with a checkpoint ahead of the time limit, and requeues itself until it is done.
#   sbatch --nodes=2 --gpus-per-node=4 --ntasks-per-node=4 --cpus-per-task=8 --time=4:00:00 launch/train.sbatch JOB.toml [FLAG...]
# Give as many tasks as GPUs. HALFSTEP names the program if it is not build/bin/halfstep under the working directory.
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
# Every rank sees all of its node's GPUs, which NCCL needs for peer-to-peer copies, and picks its own.
status=0
srun --mpi=pmix --gpu-bind=none "${HALFSTEP:-build/bin/halfstep}" train --config "$job" --resume "$@" || status=$?
if [ "$status" -eq 75 ]; then
  echo "halfstep saved a checkpoint; requeueing job $SLURM_JOB_ID"
  exec scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
