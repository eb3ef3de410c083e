#!/usr/bin/env bash
# The shipped suite and probes on every series that Debian serves.
# shellcheck source=tests/slow/platforms/roots.sh
source "$(dirname "$0")/roots.sh"

rm -rf "$results/series"
tracegate kernel list | grep --only-matching --extended-regexp '^debian:[0-9]+\.[0-9]+ ' >"$work/fleet"
(($(wc -l <"$work/fleet") > 3)) || fail "kernel list shows too few series"

tracegate run "$project/scenarios" --kernel "@$work/fleet" --no-baseline --out "$results/series/suite"
check "each cell is measured, or the kernel lacks its tracer" \
  'all(.cells[]; .status == "new" or (.status == "unsupported" and (.reason | contains("CONFIG_"))))' \
  "$results/series/suite/result.json"
tracegate validate "$project/probes" --kernel "@$work/fleet" --out "$results/series/probes"
check "each probe is ok, or the kernel lacks what it needs" \
  'all(.probes[]; .status == "ok" or .status == "unsupported")' "$results/series/probes/validation.json"
