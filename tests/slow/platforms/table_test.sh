#!/usr/bin/env bash
# Holds the QEMUs of the other tests to one result, and writes the tables of docs/platforms.md.
# shellcheck source=tests/slow/platforms/roots.sh
source "$(dirname "$0")/roots.sh"

cd "$results"
hosts=(host-{bookworm,trixie,sid,deb,archive-trixie,archive-sid,archive-bullseye}.json)
# All were judged against the committed baselines. A change leaves out what another compiler or libc adds.
jq --slurp 'map(. + {calls: [.cells[] | select(.scenario | IN("getppid", "read", "open")) | .metrics]})
  | map(. + {furthest: (.calls | map(.cost.change | fabs) | max)})' "${hosts[@]}" >"$work/hosts.json"
check "three releases of QEMU were run" \
  'map(.kernels[].environment.qemu // empty | split(".")[0]) | unique | length >= 3' "$work/hosts.json"
check "each loaded the plugin" 'all(.[]; .calls == [] or any(.calls[]; .user_cost.value > 0))' "$work/hosts.json"
check "they agree within 0.1% on system calls" 'map(.furthest) | max | . != null and . <= 0.001' "$work/hosts.json"

{
  echo '| Host | How | Built by | QEMU | Cells | System calls differ from the baselines by |'
  echo '|---|---|---|---|---|---:|'
  jq --raw-output '.[] | .kernels[0].environment as $on
    | [.host, .how, $on.compiler, $on.qemu // "", (.cells | group_by(.status) | map("\(length) \(.[0].status)") | join(", ")),
       if .furthest then "\(.furthest * 1e5 | round / 1e3)%" else "" end]
    | "| \(join(" | ")) |"' "$work/hosts.json"
  echo
  echo '| Series | Release | Cells measured | Probes ok | Unsupported for want of |'
  echo '|---|---|---:|---:|---|'
  jq --raw-output --slurpfile validation series/probes/validation.json '
    .cells as $cells | .kernels[] | .label as $name
    | [$cells[] | select(.kernel == $name)] as $own | [$validation[0].probes[] | select(.kernel == $name)] as $probes
    | [.spec, .environment.release,
       "\($own | map(select(.status == "new")) | length) of \($own | length)",
       "\($probes | map(select(.status == "ok")) | length) of \($probes | length)",
       ([($own + $probes)[] | select(.status == "unsupported") | .reason // .hints[] | scan("CONFIG_\\w+")]
        | unique | map("`\(.)`") | join(", "))]
    | "| \(join(" | ")) |"' series/suite/result.json
} | tee tables.md
