#!/usr/bin/env bash
# The README's two commands, for an ordinary user on the Debian release that the second argument names, just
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
as_newcomer "$root" "cd tracegate && scripts/test ${TEST_ARGUMENTS:-}"
echo "ok: scripts/test"
keep_result "$suite" "$(release_of "$root")" "\`scripts/quickstart\`, \`scripts/test${TEST_ARGUMENTS:+ $TEST_ARGUMENTS}\`" \
  "$home/suite/result.json"

as_newcomer "$root" 'cd tracegate && cmake --install build --prefix ~/.local >/dev/null && cd && rm -rf tracegate
  .local/bin/tracegate run --kernel debian:6.12 --tracer ebpf --out installed'
check "installed from a clone, it runs the shipped suite" '.verdict == "pass" and (.cells | length) > 8' \
  "$home/installed/result.json"
