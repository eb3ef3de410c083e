# shellcheck shell=bash
# Sourced by each slow test, whose argument is the build folder. Puts tracegate on PATH.
set -euo pipefail

PATH=$(realpath "${1:?give the folder that holds tracegate}"):$PATH

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# check WHAT FILTER FILE: the jq filter must hold for the file.
check() {
  jq --exit-status "$2" "$3" >/dev/null || fail "$1 ($3 does not satisfy: $2)"
  echo "ok: $1"
}

# tracer TYPE NAME KEYS ...
tracer() {
  printf '[[tracer]]\ntype = "%s"\nname = "%s"\n' "$1" "$2"
  printf '%s\n' "${@:3}"
}

# cell TRACER [SCENARIO]: a jq filter that finds it.
cell() { echo "first(.cells[] | select(.scenario == \"${2:-read}\" and .tracer == \"$1\"))"; }
