#!/usr/bin/env bash
# The README's commands, for an ordinary user on the Debian release that the second argument names, just
# after debootstrap has made it. It tests the last commit.
# shellcheck source=tests/slow/platforms/roots.sh
source "$(dirname "$0")/roots.sh"

suite=${2:?give a suite, such as trixie}
root=$work/root
home=$root/home/newcomer
rm -f "$results/host-$suite.json"
make_root "$suite" "$root" sudo git ca-certificates
echo 'newcomer ALL=NOPASSWD:SETENV: /usr/bin/apt-get' >"$root/etc/sudoers.d/newcomer"
git clone --quiet --bare "$project" "$root/srv/tracegate.git"
chown -R 1000 "$root/srv/tracegate.git"

# Only compiled objects are kept from one run of this test to the next.
objects=$results/ccache-$suite
install -d -o 1000 -g 1000 "$home/.cache"
if [[ -d $objects ]]; then cp -a "$objects" "$home/.cache/ccache"; fi
trap 'cp -aT "$home/.cache/ccache" "$objects"; rm -rf --one-file-system "$work"' EXIT

as_newcomer "$root" 'git clone file:///srv/tracegate.git && cd tracegate && scripts/quickstart --out ~/suite'
check "scripts/quickstart passes" '.verdict == "pass" and all(.cells[]; .status == "pass")' "$home/suite/result.json"
[[ ! -d $home/tracegate/build/quickstart ]] || fail "Debian's kernels are newer than the committed baselines; renew those"

# The three jobs come before scripts/test, whose packages could hide one that they lack.
as_newcomer "$root" 'cd tracegate
  build/tracegate run scenarios/open.toml --kernel debian:6.12 --append init_on_free=1 --out ~/gate || (($? == 1))
  build/tracegate validate --kernel debian:6.12 -e "p:opens do_sys_open" --out ~/probe || (($? == 1))
  sudo apt-get install -qq --no-install-recommends libbpf-tools >/dev/null
  build/tracegate validate --kernel debian:6.12 --agent /usr/sbin/filelife* --out ~/agent || (($? == 1))
  scripts/build installable >/dev/null
  build/tracegate run scenarios/read.toml --no-baseline --out ~/kernels \
    --kernel debian:6.1 --kernel debian:6.12 --kernel debian:7.3 --kernel debian:6.12-arm64'
check "the gate fails init_on_free, and names the function" \
  "$(cell none open)"' | .status == "fail" and (.explanation[0].function | startswith("memset"))' "$home/gate/result.json"
check "the probe on an inlined function is silent" '[.probes[].status] == ["silent"]' "$home/probe/validation.json"
# Debian 12's filelife misreads this kernel's arguments. Later ones are mended.
if [[ $suite == bookworm ]]; then status=suspect; else status=unexercised; fi
check "the agent is $status" "[.probes[].status] | unique == [\"$status\"]" "$home/agent/validation.json"
check "each tracer is measured on four kernels" '(.cells | length) == 20 and all(.cells[]; .status == "new")' "$home/kernels/result.json"

as_newcomer "$root" "cd tracegate && scripts/test ${TEST_ARGUMENTS:-}"
echo "ok: scripts/test"
keep_result "$suite" "$(release_of "$root")" "\`scripts/quickstart\`, \`scripts/test${TEST_ARGUMENTS:+ $TEST_ARGUMENTS}\`" \
  "$home/suite/result.json"

as_newcomer "$root" 'cd tracegate && cmake --install build --prefix ~/.local >/dev/null && cd && rm -rf tracegate
  .local/bin/tracegate run --kernel debian:6.12 --tracer ebpf --out installed'
check "installed from a clone, it runs the shipped suite" '.verdict == "pass" and (.cells | length) > 8' \
  "$home/installed/result.json"
