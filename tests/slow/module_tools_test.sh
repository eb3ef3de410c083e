#!/usr/bin/env bash
# SystemTap and sysdig, whose modules are built against the headers of Debian's 6.1.
# shellcheck source=tests/slow/checks.sh
source "$(dirname "$0")/checks.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# on_read GLOBALS STATEMENT
on_read() {
  echo "script = '$1 probe kprobe.function(\"vfs_read\") { if (pid() == target() || ppid() == target()) $2 }'"
}

{
  echo 'workload = {builtin = "read"}'
  tracer systemtap counting "$(on_read 'global reads;' 'reads++')"
  tracer systemtap printing "$(on_read '' 'printf("%503d\n", pid())')"
  tracer systemtap slip "script = 'probe kprobe.function(\"vfs_reed\") { println(1) }'"
  tracer sysdig capturing 'syscalls = ["read"]'
  tracer sysdig system 'scope = "system"' 'syscalls = ["read"]' 'filter = "fd.name=/dev/zero"'
  tracer sysdig refused 'filter = "no.such.field=1"'
} >read.toml
{
  echo 'workload = {command = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=500"], operations = 500}'
  tracer sysdig capturing 'syscalls = ["read"]' 'filter = "fd.name=/dev/zero"'
} >child.toml
{
  # At this priority it keeps the readers from the guest's only CPU.
  echo 'workload = {command = ["chrt", "-f", "1", "dd", "if=/dev/zero", "of=/dev/null", "bs=4k", "count=3000"]}'
  tracer systemtap printing "$(on_read '' 'printf("%503d\n", pid())')" 'buffer_mb = 1'
  tracer sysdig capturing 'options = ["--snaplen=4096"]'
} >flood.toml

status=0
tracegate run . --kernel debian:6.1 --no-baseline --explain --jobs 1 --timeout 10m --out out || status=$?
((status == 1)) || fail "the run ended with status $status, though two cells should fail"

exact='.status == "new" and .events.seen == .operations and .events.lost == 0 and .metrics.overhead.value > 0'
for name in counting printing capturing system; do
  check "$name sees each read" "$(cell $name) | $exact" out/result.json
done
check "sysdig sees the reads of a child" "$(cell capturing child) | $exact" out/result.json
for name in printing capturing; do
  check "the reader of $name is cost" \
    "$(cell $name)"' | .metrics | .consumer_cost.value > 0 and .consumer_cost.value < .overhead.value' \
    out/result.json
done
check "SystemTap's module is named in the explanation" \
  "$(cell counting)"' | any(.explanation[]; .function == "[tracegate_stap]" and .after > 0)' out/result.json
for name in printing capturing; do
  check "$name fails when its buffer overflows" "$(cell $name flood)"' | .status == "fail" and .events.lost > 0' \
    out/result.json
done
for name in slip refused; do
  check "$name is an error, with no cost" "$(cell $name)"' | .status == "error" and .metrics.cost == null' \
    out/result.json
done

# Whether they compile for a newer kernel depends on their releases.
tracegate run read.toml --kernel debian:6.12 --tracer counting --tracer capturing --no-baseline --jobs 1 \
  --timeout 10m --out newer || true
for name in counting capturing; do
  check "on 6.12, $name sees each read or is unsupported" \
    "$(cell $name) | ($exact)"' or (.status == "unsupported" and (.reason | contains("does not compile")))' \
    newer/result.json
done
