#!/usr/bin/env bash
# `kernel build --arch arm64` makes a kernel that boots with the four tracers, and eight nops in it are found and named.
# shellcheck source=tests/slow/setup.sh
source "$(dirname "$0")/setup.sh"

build() { tracegate kernel build "$linux" --arch arm64 --no-btf; }
gate() { tracegate run "$project"/scenarios/{getppid,read}.toml --kernel "built=$kernel" --baseline baselines "$@"; }

kernel=$(build 2> >(tee build.log >&2))
gate --save-baseline --out before
check "the tracers that need no BTF see each read" \
  '[.cells[] | select(.scenario == "read" and .tracer != "none" and .outcome == "measured" and .events.seen == .operations)] | length >= 3' \
  before/result.json

keep_original kernel/sys.c
sed --in-place '/^SYSCALL_DEFINE0(getppid)/,/^}/ s/^\trcu_read_lock();/\tasm volatile("nop; nop; nop; nop; nop; nop; nop; nop");\n&/' "$linux/kernel/sys.c"
build >/dev/null
if gate --out after; then fail "the nops passed"; fi
check "they are counted, and their function is named" \
  "$(cell none getppid) | .status == \"fail\" and (.explanation[0] | (.function | test(\"sys_getppid\")) and (.after - .before | round) == 8)" \
  after/result.json
