#!/usr/bin/env bash
# A fence, or a lock prefix, in a cheap system call adds at most one instruction. The gate on cycles names both.
# shellcheck source=tests/slow/setup.sh
source "$(dirname "$0")/setup.sh"

# judge_with INSTRUCTIONS OPTION ...: builds a kernel that executes them in vfs_read, and runs `read` on it.
judge_with() {
  restore_originals
  keep_original fs/read_write.c
  sed --in-place "/^ssize_t vfs_read(/,/^}/ s/^\tssize_t ret;/&\n\tstatic int calls;\n\tasm volatile(\"$1\" : \"+m\"(calls));/" \
    "$linux/fs/read_write.c"
  grep --quiet 'static int calls' "$linux/fs/read_write.c" || fail "vfs_read was not patched"
  local kernel
  kernel=$(tracegate kernel build "$linux" --no-btf)
  tracegate run "$project/scenarios/read.toml" --tracer none --kernel "built=$kernel" "${@:2}"
}

judge_with 'incl %0' --save-baseline

# As atomic_inc() has it, which the kernel patches out when it finds one CPU.
if judge_with '" LOCK_PREFIX "incl %0' --out locked; then fail "a lock prefix passed"; fi
check "the lock prefix fails, by event and function" \
  "$(cell none)"' | .status == "fail" and (.reason | contains("+1 locked operation in vfs_read"))' locked/result.json
check "it added no instruction" "$(cell none) | .metrics.cost.change | fabs < 0.001" locked/result.json

if judge_with 'incl %0; lfence' --out fenced; then fail "an lfence passed"; fi
check "the lfence fails, by event and function" \
  "$(cell none)"' | .status == "fail" and (.reason | contains("+1 load fence (lfence) in vfs_read"))' fenced/result.json
