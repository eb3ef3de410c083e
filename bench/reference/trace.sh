#!/bin/sh
# trace.sh TRACER COMMAND...: runs the command under a tracer of scenarios/read.toml, set up with plain tools,
# and prints the number of events.
set -eu

if [ ! -d /.tracegate ]; then
  echo "$0 does not undo its changes, so it runs only in a guest of 'tracegate exec'" >&2
  exit 2
fi
top=/sys/kernel/tracing

# Runs a command whose pid is in the filter file $1.
filtered() {
  sh -c 'echo $$ >"$0" && exec "$@"' "$@"
}

perf_stat() {
  perf stat -x ' ' -o /tmp/counts -e '{page-faults,syscalls:sys_enter_read}' -- "$@"
  sed -n 's/^\([0-9]*\) .*sys_enter_read.*/events \1/p' /tmp/counts
}

function_graph() {
  mkdir $top/instances/bare
  cd $top/instances/bare
  grep -q function_graph available_tracers || cd $top
  echo 32768 >buffer_size_kb
  echo vfs_read >set_ftrace_filter
  echo 1 >options/function-fork
  # No process is traced before the command's.
  echo 2 >set_ftrace_pid
  echo function_graph >current_tracer
  filtered set_ftrace_pid "$@"
  # A call leaves two records.
  echo "events $(($(sed -n 's/^entries: //p' per_cpu/cpu0/stats) / 2))"
}

# shellcheck disable=SC2016  # the variables are the kernel's
kprobe_hist() {
  echo 'p:bare/enter vfs_read' >>$top/kprobe_events
  echo 'r:bare/leave vfs_read' >>$top/kprobe_events
  echo 'took u64 ns' >>$top/synthetic_events
  mkdir $top/instances/bare
  cd $top/instances/bare
  echo 1 >options/event-fork
  echo 2 >set_event_pid
  echo 'hist:keys=ns.log2:vals=ns' >events/synthetic/took/trigger
  echo 'hist:keys=common_pid:t0=common_timestamp' >events/bare/enter/trigger
  echo 'hist:keys=common_pid:dt=common_timestamp-$t0:onmatch(bare.enter).trace(took,$dt)' \
    >events/bare/leave/trigger
  filtered set_event_pid "$@"
  sed -n 's/^ *Hits:/events/p' events/synthetic/took/hist
}

tracer=$1
shift
case $tracer in
  perf-stat) perf_stat "$@" ;;
  function-graph) function_graph "$@" ;;
  kprobe-hist) kprobe_hist "$@" ;;
  *)
    echo "there is no tracer '$tracer'" >&2
    exit 2
    ;;
esac
