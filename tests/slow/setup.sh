# shellcheck shell=bash
# Sourced by each slow test that builds a kernel. Does what checks.sh does, and sets:
#   project  this project's folder
#   linux    Debian's kernel source, kept in tracegate's cache so that only the first test builds from cold
#   work     an empty folder, removed at the end
# shellcheck source=tests/slow/checks.sh
source "$(dirname "${BASH_SOURCE[0]}")/checks.sh"

# shellcheck disable=SC2034
project=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
tarball=/usr/src/linux-source-6.12.tar.xz
sources=${TRACEGATE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tracegate}/sources
mkdir -p "$sources"
sources=$(realpath "$sources")
linux=$sources/linux-source-6.12

# keep_original FILE: call it before editing a file of the source. Even after a kill, the next test restores it.
keep_original() {
  [[ -f $sources/originals/$1 ]] || install -D -m 644 "$linux/$1" "$sources/originals/$1"
}

restore_originals() {
  [[ -d $sources/originals ]] || return 0
  local file
  while read -r file; do
    cmp --quiet "$sources/originals/$file" "$linux/$file" || cp "$sources/originals/$file" "$linux/$file"
  done < <(find "$sources/originals" -type f -printf '%P\n')
  rm -r "$sources/originals"
}

exec {lock}>"$sources/lock"
flock "$lock"

[[ -f $tarball ]] || fail "there is no $tarball; run scripts/test --slow"
state=$(stat --format '%s %Y' "$tarball")
if [[ ! -d $linux || ! -f $sources/unpacked || $(<"$sources/unpacked") != "$state" ]]; then
  rm -rf "$linux" "$sources/originals" "$sources/unpacked"
  # With the archive's own dates, make could take the files of a newer release for old ones.
  tar --extract --touch --file "$tarball" --directory "$sources"
  echo "$state" >"$sources/unpacked"
fi
restore_originals

work=$(mktemp -d)
trap 'restore_originals; rm -rf "$work"' EXIT
cd "$work"
