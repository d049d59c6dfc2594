#!/usr/bin/env bash
# one_node.sh FOLDER PORT PORT COMMAND...: runs a command beside a Slurm of one node, with its own key and files.
# It needs root, and a UTS namespace of its own: Slurm listens on the address of the host's name, here loopback.
set -euo pipefail
folder=$1 controller_port=$2 node_port=$3
shift 3
hostname localhost
export SLURM_CONF=$folder/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=pinproof
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$controller_port
SlurmdPort=$node_port
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SlurmUser=root
AuthInfo=socket=$folder/munge.socket
StateSaveLocation=$folder/controller
SlurmdSpoolDir=$folder/node
SlurmctldPidFile=$folder/controller.pid
SlurmdPidFile=$folder/node.pid
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=localhost Default=YES State=UP
END
echo CgroupPlugin=cgroup/v1 >"$folder/cgroup.conf"
mkdir -p "$folder/controller" "$folder/node"
chmod 755 "$folder"
mungekey --create --force --keyfile "$folder/munge.key"

daemons=()
trap 'kill "${daemons[@]}"; wait' EXIT
start() {
    "$@" >"$folder/$1.log" 2>&1 &
    daemons+=($!)
}
await() {
    for _ in $(seq 120); do
        "$@" && return
        sleep 0.5
    done
    tail "$folder"/*.log >&2
    return 1
}
is_idle() {
    [ "$(sinfo --noheader --format %t 2>/dev/null)" = idle ]
}
start munged --foreground --socket "$folder/munge.socket" --key-file "$folder/munge.key" \
    --pid-file "$folder/munge.pid" --seed-file "$folder/munge.seed"
await test -S "$folder/munge.socket"
start slurmctld -D
start slurmd -D
await is_idle
"$@"
