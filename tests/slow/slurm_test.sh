#!/usr/bin/env bash
# `run --slurm` on a real Slurm of one node, which lives and dies in namespaces of its own.
if [[ ${IN_NAMESPACES:-} != yes ]]; then
  as_root=()
  if ((EUID != 0)); then as_root=(--map-root-user); fi
  IN_NAMESPACES=yes exec unshare "${as_root[@]}" --net --uts --mount --pid --fork --kill-child --mount-proc "$0" "$@"
fi
# shellcheck source=tests/slow/checks.sh
source "$(dirname "$0")/checks.sh"

work=$(mktemp -d)
trap 'kill $(jobs -p); wait; rm -rf "$work"' EXIT
cd "$work"
ip link set lo up
# Slurm's lookups give no IPv4 address on a machine that has none but 127.0.0.1.
ip address add 127.0.0.2/8 dev lo
hostname node
mkdir state spool suite
export SLURM_CONF=$work/slurm.conf
cat >slurm.conf <<END
ClusterName=test
SlurmctldHost=node(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$work/munge.socket
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=node NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=node Default=YES State=UP
END
mungekey --create --keyfile munge.key
munged --foreground --force --key-file munge.key --socket "$work/munge.socket" --pid-file munged.pid \
  --seed-file munge.seed 2>munged.log &
await() {
  for _ in {1..600}; do
    if eval "$1" 2>/dev/null; then return; fi
    sleep 0.1
  done
  tail ./*.log >&2
  fail "waited in vain for: $1"
}
await '[[ -S munge.socket ]]'
slurmctld -D 2>slurmctld.log &
slurmd -D 2>slurmd.log &
await 'sinfo --noheader --format %t | grep -qx idle'

for builtin in getppid open read; do
  {
    echo "workload.builtin = '$builtin'"
    tracer perf-stat counters 'events = ["raw_syscalls:sys_enter"]'
  } >suite/$builtin.toml
done
run=(tracegate run suite --kernel debian:6.12)
"${run[@]}" --save-baseline >/dev/null
"${run[@]}" --out whole >/dev/null

"${run[@]}" --slurm --out '100% sharded' 2>messages &
submitter=$!
await 'squeue --noheader --states RUNNING --format %K | grep -qx 3'
scancel "$(squeue --noheader --format %F | head -n 1)_3"
wait $submitter || fail "the run failed: $(<messages)"
grep -q '1 lost shard' messages || fail "the cancelled shard was not submitted again: $(<messages)"

# shellcheck disable=SC2016
outline='[.verdict, .notes, (.cells[] | .scenario, .tracer, .status, .events, (.metrics.cost.value / 10 | round))]'
check "the merged result is the unsharded one" "$outline == $(jq "$outline" whole/result.json)" '100% sharded/result.json'
[[ -s '100% sharded/slurm-shards/1.log' ]] || fail "the shard has no log"

"${run[@]}" --slurm --slurm-option=--hold 2>messages &
submitter=$!
await 'grep -q "Slurm holds job" messages'
kill $submitter
wait $submitter || true
await '! squeue --noheader | grep -q tracegat'
echo "ok: SIGTERM cancels the job"

status=0
"${run[@]}" --slurm --slurm-option=--hold --slurm-hold-limit 2s --out held >/dev/null 2>messages || status=$?
((status == 3)) || fail "a job that stayed held gave status $status: $(<messages)"
check "a job that stays held is given up, with Slurm's reason" \
  '.verdict == "incomplete" and (.cells | all(.status == "error" and (tostring | test("JobHeld"))))' held/result.json
await '! squeue --noheader | grep -q tracegat'
echo "ok: the held job is cancelled"
