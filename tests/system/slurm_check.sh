#!/usr/bin/env bash
# Submits launch/train.sbatch to a throwaway two-node Slurm, stops it by a signal and by a file, and checks that
# the requeued jobs end with the bytes of an uninterrupted one. It needs root and a built halfstep, and is not part of launch/test.sh.
# The cluster lives in a network namespace of its own, because Slurm's daemons listen on every address.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
if [ -z "${HALFSTEP_OWN_NETWORK:-}" ]; then
  "$root/launch/setup.sh" slurmctld slurmd slurm-client munge libpmix-dev iproute2
  HALFSTEP_OWN_NETWORK=1 exec unshare --net "$0"
fi
ip link set lo up
# Slurm and Open MPI both want an address that is not the loopback's.
ip link add near type veth peer name far
ip address add 10.77.0.1/24 dev near
ip link set near up
ip link set far up

work=$(mktemp -d)
chmod 755 "$work"
cd "$work"
finish() {
  timeout 5 scancel --me || true
  # A job that ends after the controller would try to tell it for ever, and its node's daemon would wait.
  timeout 60 sh -c 'while squeue --noheader | grep -q .; do sleep 0.2; done' || true
  jobs -p | xargs -r kill
  wait
  rm -rf "$work"
}
trap finish EXIT

wait_for() {
  for _ in $(seq 600); do
    if "$@" 2>/dev/null; then return; fi
    sleep 0.2
  done
  echo "gave up waiting for: $*" >&2
  tail ./*.log >&2
  exit 1
}

export SLURM_CONF=$work/slurm.conf
host=$(hostname -s)
printf '%s\n' ClusterName=check "SlurmctldHost=$host(127.0.0.1)" SlurmUser=root \
  "AuthInfo=socket=$work/munge.socket,cred_expire=5" "StateSaveLocation=$work" "SlurmctldPidFile=$work/control.pid" \
  "SlurmdSpoolDir=$work/%n" "SlurmdPidFile=$work/%n.pid" "TmpFS=$work/%n" MailProg=/bin/true \
  ProctrackType=proctrack/linuxproc SelectType=select/cons_tres SlurmdParameters=config_overrides \
  SchedulerParameters=sched_interval=1,batch_sched_delay=0 GresTypes=gpu KillOnBadExit=1 \
  "NodeName=a NodeHostname=$host NodeAddr=127.0.0.1 Port=17101 CPUs=2 Gres=gpu:1" \
  "NodeName=b NodeHostname=$host NodeAddr=127.0.0.1 Port=17102 CPUs=2 Gres=gpu:1" \
  "PartitionName=all Nodes=a,b Default=YES" >slurm.conf
mknod pretend-gpu c 1 3
echo "Name=gpu File=$work/pretend-gpu" >gres.conf
mkdir a b
mungekey --create --keyfile munge.key
munged --foreground --key-file "$work/munge.key" --socket "$work/munge.socket" --pid-file "$work/munge.pid" \
  --seed-file "$work/munge.seed" >munge.log 2>&1 &
wait_for test -S munge.socket
slurmctld -D >control.log 2>&1 &
for node in a b; do slurmd -D -N $node >$node.log 2>&1 & done
both_idle() { [ "$(sinfo -h -t idle -o %D)" = 2 ]; }
wait_for both_idle

export HALFSTEP=$root/build/bin/halfstep OMPI_MCA_btl=self,tcp OMPI_MCA_pml=ob1
"$HALFSTEP" generate --output ratings.csv
# The first rank ends a little after the other, as one does that has more to write.
printf '%s\n' '#!/bin/sh' "trap : USR1; '$HALFSTEP' \"\$@\"; status=\$?" \
  "[ \"\$SLURM_STEP_NUM_TASKS:\$SLURM_PROCID\" != 2:0 ] || sleep 2; exit \$status" >late.sh
chmod +x late.sh
submit() {
  sbatch --parsable --nodes=2 --gpus-per-node=1 --ntasks-per-node=1 --cpus-per-task=1 --output="$1.log" \
    "$root/launch/train.sbatch" "$root/configs/implicit.toml" --output "$1" --iterations 200 --threads 1 "${@:2}"
}
# The GPUs are pretended, and NCCL would not join two ranks on a real one.
submit granted >/dev/null
wait_for grep -E -- '--device cuda needs a GPU|would share a GPU' granted.log
HALFSTEP=$work/late.sh submit touched --device cpu >/dev/null
wait_for grep -q '^iteration 2/' touched.log
touch touched.stop
wait_for grep -q '^saved' touched.log
srun --mpi=pmix --nodes=2 --ntasks-per-node=1 sh -c "'$HALFSTEP' --version && '$HALFSTEP' info --check --device cpu"

job=$(submit interrupted --device cpu)
wait_for grep -q '^iteration 2/' interrupted.log
scancel --signal=USR1 "$job"
wait_for grep -q '^saved' interrupted.log
submit whole --device cpu >/dev/null
wait_for grep -q '^saved' whole.log

for job in interrupted touched; do
  grep -E '2 ranks|stopped|requeueing|resuming' "$job.log"
  grep -q resuming "$job.log"
  for file in whole/*.npy whole/*.txt; do cmp "$file" "$job/${file#whole/}"; done
done
echo "The requeued jobs ended with the same bytes."
