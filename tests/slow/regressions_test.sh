#!/usr/bin/env bash
# regressions_test.sh BUILD [NAME ...]: plants regressions of the kinds that kernels have had, one at a time.
# scenarios/kernel/ must fail on each, and name the function or the data. Standard output is the table for
# docs/kernel-patches.md. Each result is kept in BUILD/regressions, and a later call takes only those that are missing.
kept=$(realpath "${1:?give the folder that holds tracegate}")/regressions
# shellcheck source=tests/slow/setup.sh
source "$(dirname "$0")/setup.sh"
mkdir -p "$kept"

# edit FILE SED-SCRIPT
edit() {
  keep_original "$1"
  local before
  before=$(sha256sum <"$linux/$1")
  sed --in-place "$2" "$linux/$1"
  [[ $(sha256sum <"$linux/$1") != "$before" ]] || fail "$1 was not patched"
}

# insert FILE FUNCTION LINE CODE: puts the code before the function's first line that matches.
insert() {
  edit "$1" "/^[a-z_].*[ *]$2(/,/^}/ { /$3/ { x; /./ { x; b; }; s/^/done/; x; i $4
  } }"
  edit "$1" '0,/^#include/ s//#include <linux\/delay.h>\n#include/'
}

plant_nothing() { :; }
plant_udelay() {
  insert fs/eventfd.c eventfd_write 'spin_lock_irq' 'udelay(1);'
  # DWARF for this one file is enough to try source lines.
  edit fs/Makefile '1i CFLAGS_eventfd.o += -g'
}
plant_usleep() { insert fs/stat.c vfs_fstatat 'name = getname' 'usleep_range(10, 20);'; }
plant_slab_account() { edit fs/locks.c 's/sizeof(struct file_lock), 0, SLAB_PANIC/& | SLAB_ACCOUNT/'; }
plant_descriptor_scan() {
  insert fs/file.c alloc_fd 'fd = start;' 'for (fd = 0; fd < fdt->max_fds; fd++) READ_ONCE(fdt->fd[fd]);'
}
plant_no_fault_around() { edit mm/memory.c 's/^\t65536 >> PAGE_SHIFT;/\t1;/'; }
plant_no_huge_pages() { edit mm/huge_memory.c '/^\t(1<<TRANSPARENT_HUGEPAGE_\(REQ_MADV_\)\?FLAG)|$/d'; }
plant_leak() {
  insert kernel/fork.c copy_process 'p = dup_task_struct' '{ static void *volatile lost; lost = kmalloc(1024, GFP_KERNEL); }'
}
plant_large_task() { edit kernel/fork.c 's/^\t\t\tarch_task_struct_size, align,/\t\t\t2 * arch_task_struct_size, align,/'; }
plant_shared_counter() {
  edit fs/file_table.c 's/^static struct percpu_counter nr_files/static atomic_long_t nr_files/
    s/percpu_counter_\(inc\|dec\)(&nr_files)/atomic_long_\1(\&nr_files)/
    s/percpu_counter_\(read\|sum\)_positive(&nr_files)/atomic_long_read(\&nr_files)/
    /percpu_counter_init(&nr_files/d'
}
plant_barrier() { insert fs/read_write.c vfs_read 'FMODE_READ' 'barrier_nospec(); smp_mb();'; }
plant_global_atomic() {
  insert fs/read_write.c vfs_write 'FMODE_WRITE' '{ static atomic_t writes; atomic_inc(\&writes); }'
}

# judge NAME OPTION ...: leaves the suite's result on that kernel in $kept/NAME.
judge() {
  [[ -f $kept/$1/result.json ]] && return
  restore_originals
  "plant_$1"
  local kernel
  kernel=$(tracegate kernel build "$linux" --no-btf)
  tracegate run "$project/scenarios/kernel" --kernel "built=$kernel" --baseline "$kept/baselines" --out "$kept/$1" \
    "${@:2}" >&2 || true
}

# expect NAME DESCRIPTION SCENARIO WORDS: that scenario must fail, with these words in its explanation.
missed=0
wanted=("${@:2}")
expect() {
  [[ ${#wanted[@]} == 0 || " ${wanted[*]} " == *" $1 "* ]] || return 0
  judge "$1"
  local told
  told=$(tracegate report "$kept/$1" --format ktap | sed -n "/^\(not \)\?ok /! H; /^ok / { s/.*//; h; }
    /^not ok / { /built\/kernel-$3\/none\$/ { x; p; }; s/.*//; h; }") || true
  if [[ $told == *"$4"* ]]; then
    echo "| $2 | \`kernel-$3\` | \`$4\` |"
  else
    echo "| $2 | | Missed |"
    missed=$((missed + 1))
  fi
}

judge nothing --save-baseline
echo '| Regression | A cell that fails | Its explanation has |'
echo '|---|---|---|'
# shellcheck disable=SC2016
{
  expect udelay '`udelay` in `eventfd_write`' epoll,descriptors=10 'cause: eventfd_write'
  expect usleep '`usleep_range` in `vfs_fstatat`' stat,depth=1 'cause: vfs_fstatat'
  expect slab_account '`SLAB_ACCOUNT` on file locks' file-lock 'cause: fcntl_setlk'
  expect descriptor_scan 'A scan over all descriptors in `alloc_fd`' open,descriptors=1000 'cause: alloc_fd'
  expect no_fault_around 'Fault-around off' file-fault,size=1MiB 'no longer called: filemap_map_pages'
  expect no_huge_pages 'Transparent huge pages off' huge-fault 'no longer called: do_huge_pmd_anonymous_page'
  expect leak '1 KiB leaked for each fork' fork,size=4KiB 'in kmalloc-1k, allocated by copy_process'
  expect large_task '`task_struct` doubled' thread 'bytes in task_struct'
  expect shared_counter '`nr_files` made one shared atomic' open-processes 'on nr_files'
  expect barrier 'A barrier in `vfs_read`' read,size=1 '(lfence) in vfs_read'
  expect global_atomic 'A global atomic in `vfs_write`' write 'locked operation in vfs_write'
}
((missed == 0)) || fail "$missed were missed"
