# shellcheck shell=bash
# Sourced by each test of this folder. Does what checks.sh does, makes new Debian systems, and sets:
#   project  this project's folder
#   results  the folder in which the tests leave what the table is made from
#   work     an empty folder, removed at the end
# shellcheck source=tests/slow/checks.sh
source "$(dirname "${BASH_SOURCE[0]}")/../checks.sh"

# shellcheck disable=SC2034
project=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../../..")
results=$(realpath "$1")/platforms
mkdir -p "$results"
work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT

# make_root SUITE ROOT [PACKAGE ...]: a minimal system with these packages, and the user `newcomer`.
make_root() {
  local suite=$1 root=$2 mirror http_proxy="" checks_expiry=true
  ((EUID == 0)) || fail "debootstrap and chroot need root"
  # The archive, and the way to it, are this machine's.
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Identifier: Packages' | sed -n 1p)
  eval "$(apt-config shell http_proxy Acquire::http::Proxy checks_expiry Acquire::Check-Valid-Until)"
  http_proxy=$http_proxy debootstrap --variant=minbase "$suite" "$root" "$mirror" >/dev/null
  {
    if [[ -n $http_proxy ]]; then echo "Acquire::http::Proxy \"$http_proxy\";"; fi
    echo "Acquire::Check-Valid-Until \"$checks_expiry\";"
  } >"$root/etc/apt/apt.conf.d/mirror"
  cp -L /etc/{hosts,resolv.conf} "$root/etc/"
  printf '#!/bin/sh\nexit 101\n' | install -m 755 /dev/stdin "$root/usr/sbin/policy-rc.d"
  echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/no-sync"
  echo newcomer:x:1000:1000::/home/newcomer:/bin/bash >>"$root/etc/passwd"
  echo 'newcomer:*:::::::' >>"$root/etc/shadow"
  echo newcomer:x:1000: >>"$root/etc/group"
  install -d -o 1000 -g 1000 "$root/home/newcomer"
  if (($# > 2)); then
    as_user root "$root" "apt-get update -qq
      DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends ${*:3} >/dev/null"
  fi
}

# as_user USER ROOT SCRIPT. A new root and no chroot, in which the tests could not make namespaces.
as_user() {
  # shellcheck disable=SC2016
  unshare --mount --pid --fork --kill-child bash -ec '
    mount --bind "$1" "$1" && cd "$1"
    mount -t proc none proc && mount --rbind /dev dev && mount --rbind /sys sys
    pivot_root . mnt && umount --lazy /mnt
    exec setpriv --reuid "$0" --regid "$0" --init-groups --reset-env bash -ec "cd; $2"' "$@"
}

as_newcomer() { as_user newcomer "$@"; }

# keep_result NAME HOST HOW FILE: for a row of the table of hosts.
keep_result() {
  jq --arg host "$2" --arg how "$3" '{host: $host, how: $how, kernels: [.kernels[] | del(.config)], cells}' "$4" \
    >"$results/host-$1.json"
}

# release_of ROOT: "Debian 13", or "Debian sid".
release_of() { sed -E 's/^([0-9]+).*/Debian \1/; s|^.*/sid$|Debian sid|' "$1/etc/debian_version"; }
