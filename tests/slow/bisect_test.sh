#!/usr/bin/env bash
# Among a dozen commits, the recipe of docs/bisect.md finds the one that adds three nops to getppid, and the
# failing cell names the function. One commit does not compile.
# shellcheck source=tests/slow/setup.sh
source "$(dirname "$0")/setup.sh"

export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_SYSTEM=/dev/null GIT_DIR=$work/git
export GIT_AUTHOR_NAME=test GIT_AUTHOR_EMAIL=test@example.org
export GIT_COMMITTER_NAME=test GIT_COMMITTER_EMAIL=test@example.org

# The history tracks only the files that it changes. It is made on copies, so that make sees no change yet.
export GIT_WORK_TREE=$work/copies
for file in kernel/sys.c fs/sync.c mm/mlock.c; do
  keep_original "$file"
  install -D -m 644 "$linux/$file" "copies/$file"
done
cd copies
git init --quiet --initial-branch main
git add .
git commit --quiet --message "Start from Debian's source"
git tag good

# add_to FILE CALL LINE: commits LINE as the start of a system call that has no arguments.
add_to() {
  sed --in-place "/^SYSCALL_DEFINE0($2)/,/^{/ s/^{/{\n\t$3/" "$1"
  git commit --quiet --all --message "Change $2"
}
nop='asm volatile("nop");'
for call in getuid geteuid getgid getegid; do add_to kernel/sys.c "$call" "$nop"; done
add_to fs/sync.c sync "$nop"
add_to mm/mlock.c munlockall 'not_declared();'
git tag broken
git revert --no-edit broken >/dev/null
add_to kernel/sys.c getpgrp "$nop"
add_to kernel/sys.c getppid 'asm volatile("nop; nop; nop");'
git tag culprit
for call in setsid getuid geteuid; do add_to kernel/sys.c "$call" "$nop"; done
git tag bad
(($(git rev-list --count good..bad) == 12)) || fail "the history is not a dozen commits long"

export GIT_WORK_TREE=$linux
cd "$linux"
git reset --quiet good

cat >"$work/scenario.toml" <<'END'
name = "getppid"
workload = {builtin = "getppid"}
gate = {tolerance = "0.2%"}
END
# With BTF, the build is the one that the other tests use.
export good=good bad=bad work options=
recipe=$(sed --quiet '/^## The recipe/,/^## /p' "$project/docs/bisect.md" | awk '/^```/ { fence++; next } fence == 3')
[[ $recipe == *"git bisect run"* ]] || fail "the second block under 'The recipe' is not the recipe"
sh -e -c "$recipe"

git bisect log
[[ $(git rev-parse refs/bisect/bad) == $(git rev-parse culprit) ]] || fail "git blames another commit"
git bisect log | grep "first bad commit: \[$(git rev-parse culprit)\]" || fail "git found no single commit"
git bisect log | grep "^git bisect skip $(git rev-parse broken)" || fail "the broken commit was not skipped"

result=$work/$(git rev-parse --short culprit)/result.json
jq '.cells[0] | {reason, cost: .metrics.cost, explanation: .explanation[:3]}' "$result"
check "the cost grows by 3" '.cells[0].metrics.cost | .value - .baseline - 3 | fabs < 0.3' "$result"
check "getppid comes first, with +3" \
  '.cells[0] | .status == "fail" and
   (.explanation[0] | (.function | endswith("sys_getppid")) and (.after - .before - 3 | fabs < 0.05))' "$result"
