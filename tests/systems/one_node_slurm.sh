#!/usr/bin/env bash
# Runs a command beside a Slurm of one node on loopback. For a throwaway Debian machine, as root.
set -euo pipefail
conf=/etc/slurm/slurm.conf  # jobs lose SLURM_CONF, so it has to lie in the default place
if [ -e $conf ] || [ -e /etc/slurm/cgroup.conf ]; then
    echo "This machine has a Slurm config of its own in /etc/slurm, which this test would overwrite." >&2
    exit 1
fi
command -v slurmctld >/dev/null ||
    { apt-get update && apt-get install -y --no-install-recommends slurmctld slurmd slurm-client munge; }

state=$(mktemp -d) && chmod 755 "$state"
trap 'scancel --me || true; kill $(jobs -p); wait; rm -rf "$state" $conf /etc/slurm/cgroup.conf' EXIT
echo CgroupPlugin=cgroup/v1 >/etc/slurm/cgroup.conf
cat >$conf <<END
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthInfo=socket=$state/munge.socket
SlurmUser=root
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MinJobAge=3600
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
NodeName=$(hostname -s) NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000
PartitionName=main Nodes=ALL Default=YES State=UP
END
mungekey --create --keyfile "$state/munge.key"
munged --foreground --force --key-file "$state/munge.key" --socket "$state/munge.socket" \
    --pid-file "$state/munged.pid" --seed-file "$state/munged.seed" 2>"$state/munged.log" &
sleep 1
slurmctld -D 2>"$state/slurmctld.log" &
slurmd -D 2>"$state/slurmd.log" &
for _ in $(seq 30); do [ "$(sinfo --noheader --format %t 2>/dev/null)" = idle ] && break || sleep 1; done
[ "$(sinfo --noheader --format %t)" = idle ] || { tail "$state"/*.log; exit 1; }
"$@"
