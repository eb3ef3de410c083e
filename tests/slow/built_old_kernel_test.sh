#!/usr/bin/env bash
# `kernel build` gives BTF on Linux 5.10, the oldest series that Debian serves.
# shellcheck source=tests/slow/checks.sh
source "$(dirname "$0")/checks.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# Debian 11 has the source, so apt gets lists of its own for that release.
# shellcheck disable=SC2016
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Identifier: Packages' | sed -n 1p)
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror bullseye main" >sources.list
mkdir -p lists/partial
apt=(apt-get -qq -o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=$work/lists"
  -o "Dir::Cache=$work" -o APT::Sandbox::User="$(id -un)")
"${apt[@]}" update
"${apt[@]}" download linux-source-5.10
dpkg-deb --fsys-tarfile linux-source-5.10_*.deb | tar -xO ./usr/src/linux-source-5.10.tar.xz | tar -xJ

kernel=$(tracegate kernel build linux-source-5.10 --out build)
tracegate run "$(dirname "$0")/../../scenarios/read.toml" --kernel "old=$kernel" --no-baseline --out read
check "all four tracers see each read, fentry among them" \
  '[.cells[] | select(.tracer != "none")] | length == 4 and all(.status == "new" and .events.seen == .operations)' \
  read/result.json
