#!/usr/bin/env bash
# The kernel of `kernel build` boots, has every tracer, and is not rebuilt without need.
# shellcheck source=tests/slow/setup.sh
source "$(dirname "$0")/setup.sh"

kernel=$(tracegate kernel build "$linux" 2> >(tee build.log >&2))
if grep 'did not take' build.log; then fail "an option of the shipped fragment did not take"; fi

image=$kernel/arch/x86/boot/bzImage
built=$(stat --format %y "$image")
[[ $(tracegate kernel build "$linux") == "$kernel" ]] || fail "a second build went to another folder"
[[ $(stat --format %y "$image") == "$built" ]] || fail "a second build made the image again"

# A copy has no build tree around it, so its config has to come from the image.
cp "$image" bzImage
tracegate run "$project/scenarios/read.toml" --kernel bzImage --no-baseline --jobs 1 --out read
check "every tracer of the read scenario sees each read" \
  '[.cells[] | select(.tracer != "none")] | length >= 4 and
   all(.outcome == "measured" and .events.seen == .operations and .events.lost == 0)' read/result.json
check "the result holds the image's config" \
  '.kernels[0].config.y | split(" ") | index("TIMERLAT_TRACER")' read/result.json

cat >look.sh <<'END'
#!/bin/sh
cd /sys/kernel/tracing
cat available_tracers /proc/filesystems /proc/net/protocols
ls . /dev /sys/kernel/btf
END
chmod +x look.sh
tracegate exec --kernel bzImage -- ./look.sh >found
for name in function function_graph irqsoff preemptoff preemptirqsoff wakeup wakeup_rt wakeup_dl hwlat osnoise \
  timerlat blk mmiotrace kprobe_events uprobe_events synthetic_events snapshot function_profile_enabled \
  stack_trace vmlinux ext4 loop0 ram0 TCP UDP; do
  grep --quiet --word-regexp "$name" found || fail "the guest has no $name"
done
echo "ok: the guest has every tracer"

tracegate validate --kernel bzImage --strict --out probes -e 'f:reads vfs_read count'
echo "ok: an fprobe fires, and finds its argument by BTF"
