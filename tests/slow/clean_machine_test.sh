#!/usr/bin/env bash
# The README's two commands and the .deb, for an ordinary user on a Debian that debootstrap has just made. It
# tests the last commit, and needs root for the chroot.
# shellcheck source=tests/slow/checks.sh
source "$(dirname "$0")/checks.sh"

((EUID == 0)) || fail "debootstrap and chroot need root"
project=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
root=$work/root

# The archive, and the way to it, are this machine's.
# shellcheck disable=SC2016
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' 'Identifier: Packages' | head -n 1)
eval "$(apt-config shell http_proxy Acquire::http::Proxy)"
http_proxy=${http_proxy:-} debootstrap --variant=minbase --include=sudo,git,ca-certificates bookworm "$root" "$mirror" >/dev/null
rm "$root/etc/apt/sources.list"
cp -rL /etc/apt/{apt.conf.d,sources.list*} "$root/etc/apt/"
cp -L /etc/{hosts,resolv.conf} "$root/etc/"
cp -L /etc/ssl/certs/ca-certificates.crt "$root/etc/ssl/certs/"
printf '#!/bin/sh\nexit 101\n' | install -m 755 /dev/stdin "$root/usr/sbin/policy-rc.d"
chroot "$root" useradd --create-home newcomer
echo 'newcomer ALL=NOPASSWD:SETENV: /usr/bin/apt-get' >"$root/etc/sudoers.d/newcomer"
git clone --quiet --bare "$project" "$root/srv/tracegate.git"
chroot "$root" chown -R newcomer /srv/tracegate.git
cp -a "$root" "$work/second"

# as_newcomer ROOT SCRIPT. A new root and no chroot, in which the tests could not make namespaces.
as_newcomer() {
  # shellcheck disable=SC2016
  unshare --mount --pid --fork --kill-child bash -ec '
    mount --bind "$0" "$0" && cd "$0"
    mount -t proc none proc && mount --rbind /dev dev && mount --rbind /sys sys
    pivot_root . mnt && umount --lazy /mnt
    exec setpriv --reuid newcomer --regid newcomer --init-groups --reset-env bash -ec "cd; $1"' "$@"
}

as_newcomer "$root" 'git clone file:///srv/tracegate.git && cd tracegate && scripts/quickstart'
echo "ok: scripts/quickstart"
as_newcomer "$root" "cd tracegate && scripts/test ${TEST_ARGUMENTS:-}"
echo "ok: scripts/test"

as_newcomer "$root" 'cd tracegate && scripts/package && cmake --install build --prefix ~/.local'
cp "$root"/home/newcomer/tracegate/build/tracegate_*.deb "$work/second/tmp/tracegate.deb"
as_newcomer "$root" 'rm -rf tracegate && cd /tmp && ~/.local/bin/tracegate run --kernel debian:6.12 --tracer ebpf'
check "installed from a clone, it runs the shipped suite" '.verdict == "pass" and (.cells | length) > 8' \
  "$root/tmp/reports/latest/result.json"

as_newcomer "$work/second" 'sudo apt-get update -qq
  sudo DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends /tmp/tracegate.deb >/dev/null
  cd /tmp && tracegate run --kernel debian:6.12'
check "the package brings all that the shipped suite needs" '.verdict == "pass" and all(.cells[]; .status == "new")' \
  "$work/second/tmp/reports/latest/result.json"
