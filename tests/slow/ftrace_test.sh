#!/usr/bin/env bash
# The tracers of ftrace that Debian's generic kernels lack, on the kernel of `kernel build`.
# shellcheck source=tests/slow/setup.sh
source "$(dirname "$0")/setup.sh"

kernel=$(tracegate kernel build "$linux")
programs=$(dirname "$(command -v tracegate)")/tests/guest
cp "$programs/naps" "$programs/attach_all" .

# tracers 'NAME [KEYS]' ...: a table for each.
tracers() {
  local entry
  for entry in "$@"; do
    printf '[[tracer]]\ntype = "ftrace"\nname = "%s"\ntracer = "%s"\n' "${entry%% *}" "${entry%% *}"
    [[ $entry != *' '* ]] || echo "${entry#* }"
  done
}

quiet='options = ["nofunction-trace"]'
mkdir scenarios
{
  echo 'workload = {command = ["chrt", "-d", "-T", "4000000", "-P", "5000000", "0", "../naps"], operations = 100}'
  tracers "wakeup_dl $quiet"
} >scenarios/deadline.toml
{
  echo 'workload = {command = ["chrt", "-f", "50", "../naps"], operations = 100}'
  tracers 'wakeup functions = ["*schedule*"]' "wakeup_rt $quiet" "irqsoff $quiet" "preemptoff $quiet" \
    "preemptirqsoff $quiet" 'hwlat runtime_us = 100' 'osnoise runtime_us = 100' timerlat
} >scenarios/naps.toml
{
  echo 'workload = {builtin = "read"}'
  tracers 'function_profile functions = ["vfs_read"]'
} >scenarios/read.toml
{
  echo 'workload = {command = ["dd", "if=/dev/ram0", "of=/dev/null", "iflag=direct", "count=100"], operations = 100}'
  tracers 'blk devices = ["ram0"]'
} >scenarios/disk.toml

tracegate run scenarios --kernel "built=$kernel" --no-baseline --jobs 1 --timeout 10m --out out
cell() { echo "first(.cells[] | select(.tracer == \"$1\"))"; }

check "each saw events and lost none" \
  '[.cells[] | select(.tracer != "none")] | length == 11 and all(.events.seen > 0 and .events.lost == 0)' \
  out/result.json
for name in wakeup wakeup_rt wakeup_dl irqsoff preemptoff preemptirqsoff; do
  # shellcheck disable=SC2016  # the variable is jq's
  check "$name keeps the trace behind its maximum" \
    "$(cell $name)"' | (.metrics.max_latency.value / 1000) as $us | $us > 0 and
     (.trace | contains("# latency: \($us) us"))' out/result.json
done
for name in hwlat osnoise timerlat; do
  check "$name has no maximum to gate on an emulated CPU" \
    "$(cell $name)"' | .metrics | has("emulated_max_latency") and (has("max_latency") | not)' out/result.json
done
# shellcheck disable=SC2016
check "timerlat's worst sample comes first" \
  "$(cell timerlat)"' | .metrics.emulated_max_latency.value as $ns | .trace | split("\n")[0] |
   endswith("timer_latency=\($ns)")' out/result.json
check "the profiler counts and times each read" \
  "$(cell function_profile)"' | .events.seen == .operations and .metrics["time.vfs_read"].value > 0 and
   .metrics["time.vfs_read"].value < .metrics.latency_p50.value' out/result.json
check "blk sees each request queued" "$(cell blk)"' | .events.seen >= .operations' out/result.json

# Those in one list can run side by side.
for list in 'function_profile|wakeup|osnoise|stack' 'blk|irqsoff|timerlat|hwlat'; do
  {
    echo 'workload = {command = ["./attach_all"]}'
    for name in ${list//|/ }; do
      case $name in
        function_profile | stack | wakeup | irqsoff) tracers "$name functions = [\"vfs_read\"]" ;;
        hwlat | osnoise) tracers "$name threshold_us = 3" ;;
        *) tracers "$name" ;;
      esac
    done
  } >together.toml
  tracegate exec --kernel "$kernel" --timeout 10m --carry together.toml -- ./attach_all together.toml 2>errors ||
    fail "$list: $(<errors)"
  if grep warning errors; then fail "$list: a change could not be undone"; fi
  echo "ok: $list leave the tracing state as it was"
done
