// Reads a member that struct inode had until Linux 6.6.

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

char license_name[] SEC("license") = "GPL";

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
// NOLINTNEXTLINE(readability-identifier-naming): the name is the kernel's
struct timespec64 {
  long long tv_sec;
};
struct inode {
  struct timespec64 i_atime;
};
struct file {
  struct inode* f_inode;
};
#pragma clang attribute pop

long long latest;

SEC("fentry/vfs_read")
int note_access_time(struct file** arguments) {
  latest = arguments[0]->f_inode->i_atime.tv_sec;
  return 0;
}

SEC("tp/syscalls/sys_enter_getppid")
int count_getppid(void) {
  return 0;
}
