#!/usr/bin/env bash
# LTTng-UST. It is in this tier because Debian's lttng-tools starts a daemon when it is installed.
# shellcheck source=tests/slow/checks.sh
source "$(dirname "$0")/checks.sh"

here=$(realpath "$(dirname "$0")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
gcc -O2 -I "$here" "$here/lttng_calls.c" -o lttng_calls -llttng-ust
gcc -O2 -I "$here" "$here/lttng_calls.c" -o preload.so -llttng-ust -shared -fPIC -DPRELOADED

# lttng NAME KEYS ...
lttng() { tracer lttng-ust "$1" 'events = ["example:call"]' "${@:2}"; }
{
  echo 'workload = {command = ["./lttng_calls", "1000"], operations = 1000}'
  lttng own
} >program.toml
{
  # At this priority it keeps the consumer from the guest's only CPU.
  echo 'workload = {command = ["chrt", "-f", "1", "./lttng_calls", "20000"], operations = 20000}'
  lttng small 'buffer_kb = 16'
} >flood.toml
{
  echo 'workload = {builtin = "getppid"}'
  lttng preloaded 'preload = "preload.so"'
  lttng uninstrumented
  lttng refused 'preload = "preload.so"' 'filter = "value >"'
} >getppid.toml

tracegate run . --kernel debian:6.12 --no-baseline --timeout 10m --out out || true
result=out/result.json
for name in own preloaded; do
  check "$name sees each call" \
    "first(.cells[] | select(.tracer == \"$name\"))"' | .status == "new" and .events.seen == .operations' $result
done
check "a small buffer fails, and every event is accounted for" \
  "$(cell small flood)"' | .status == "fail" and .events.lost > 0 and .events.seen + .events.lost == .operations' $result
check "a program with no tracepoint fails" "$(cell uninstrumented getppid)"' | .reason | contains("saw no event")' $result
check "a bad filter is an error" "$(cell refused getppid)"' | .status == "error" and .metrics.cost == null' $result
