#!/usr/bin/env bash
# What scripts/package makes here, on systems that have never built anything.
# shellcheck source=tests/slow/platforms/roots.sh
source "$(dirname "$0")/roots.sh"

rm -f "$results"/host-{archive-*,deb}.json
"$project/scripts/package"
root=$work/root
home=$root/home/newcomer
measured='(.cells | length) > 4 and all(.cells[]; .status == "new")'

# bare_root SUITE [PACKAGE ...]: with the archive unpacked, and with no way to install more.
bare_root() {
  rm -rf --one-file-system "$root"
  make_root "$1" "$root" "${@:2}"
  rm "$root"/usr/bin/{apt,dpkg,gpgv,sqv}* -f
  cp "$project"/build/tracegate-*-linux-x86_64.tar.gz "$home/archive.tar.gz"
  cp -r "$project/baselines" "$home/"
  as_newcomer "$root" 'mkdir "some where" && tar xf archive.tar.gz -C "some where" && ln -s "some where"/*/bin/tracegate .'
}

for suite in trixie sid; do
  bare_root "$suite" qemu-system-x86 qemu-system-arm
  as_newcomer "$root" './tracegate run --kernel debian:6.1 --kernel debian:6.12 --baseline baselines --out suite'
  check "on $suite, the archive passes against the committed baselines" 'all(.cells[]; .status == "pass")' \
    "$home/suite/result.json"
  as_newcomer "$root" './tracegate validate --strict --kernel debian:6.12 "some where"/*/share/tracegate/probes'
  as_newcomer "$root" './tracegate run "some where"/*/share/tracegate/scenarios/read.toml --kernel debian:6.12-arm64 --no-baseline --out arm64
    ./tracegate exec --kernel debian:6.12-arm64 -- sh -c "uname -m" | grep aarch64'
  check "on $suite, the archive measures an arm64 kernel" "$measured" "$home/arm64/result.json"
  keep_result "archive-$suite" "$(release_of "$root")" "The archive, with only QEMU" "$home/suite/result.json"
done

bare_root bullseye
# This kernel is not the test's own, so only a counter on the workload's process is attached.
{
  echo 'workload = {builtin = "page-fault"}'
  tracer perf-stat counter 'events = ["page-faults:u"]'
} >"$home/faults.toml"
as_newcomer "$root" './tracegate run faults.toml --kernel host --no-baseline --out suite'
check "on bullseye, the archive measures the running kernel" \
  "$(cell none faults)"' | .status == "new" and .metrics.cost.value > 0' "$home/suite/result.json"
keep_result archive-bullseye "$(release_of "$root")" "The archive, \`--kernel host\`" "$home/suite/result.json"

rm -rf --one-file-system "$root"
# shellcheck source=/dev/null
make_root "$(source /etc/os-release && echo "$VERSION_CODENAME")" "$root"
cp "$project"/build/tracegate_*.deb "$root/tmp/tracegate.deb"
cp -r "$project/baselines" "$home/"
as_user root "$root" 'apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends /tmp/tracegate.deb >/dev/null'
as_newcomer "$root" 'tracegate run --kernel debian:6.12 --baseline baselines --out suite'
check "the .deb brings all that the shipped suite needs" 'all(.cells[]; .status == "pass")' "$home/suite/result.json"
as_user root "$root" 'DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends qemu-system-arm >/dev/null'
as_newcomer "$root" 'tracegate run /usr/share/tracegate/scenarios/read.toml --kernel debian:6.12-arm64 --no-baseline --out arm64'
check "with QEMU for arm64, the .deb measures such a kernel" "$measured" "$home/arm64/result.json"
keep_result deb "$(release_of "$root")" "The \`.deb\`" "$home/suite/result.json"
