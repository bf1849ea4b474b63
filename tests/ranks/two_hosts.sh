#!/usr/bin/env bash
# Runs mpirun over two pretend hosts that share no data. It needs root, for namespaces.
#   two_hosts.sh FOLDER MPIRUN_ARGUMENT...
# Each host has its own name and /dev/shm, and starts in its own FOLDER/hosta or FOLDER/hostb, which it sees
# as FOLDER/job. They talk TCP over the loopback of a private network.
set -euo pipefail

# mpirun calls this script back in place of ssh, with a host and a command line.
if [ "${1:-}" = hosta ] || [ "${1:-}" = hostb ]; then
  host=$1
  shift
  exec unshare --uts --mount sh -ec \
    "hostname $host; mount -t tmpfs none /dev/shm; mount --bind '$HOSTS/$host' '$HOSTS/job'; cd '$HOSTS/job'; $*"
fi

HOSTS=$(realpath "${1:?give a folder}")
shift
OMPI_MCA_plm_rsh_agent=$(realpath "$0")
export HOSTS OMPI_MCA_plm_rsh_agent OMPI_MCA_plm_rsh_no_tree_spawn=1 OMPI_MCA_if_base_do_not_resolve=1
export OMPI_MCA_btl=self,tcp OMPI_MCA_pml=ob1 OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_oob_tcp_if_include=lo
mkdir -p "$HOSTS"/{hosta,hostb,job}
cd "$HOSTS/job"
exec unshare --net sh -ec 'ip link set lo up; exec timeout 60 mpirun --allow-run-as-root --bind-to none "$@"' sh "$@"
