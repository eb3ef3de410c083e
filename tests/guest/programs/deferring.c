// Makes a file of 16 MiB in memory and drops it. If there is a file `defer`, it leaves the freeing to the
// kworker that collects unreachable Unix sockets.

#include <linux/memfd.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void) {
  int pair[2];
  const int file = (int)syscall(SYS_memfd_create, "ballast", MFD_CLOEXEC);
  if (syscall(SYS_fallocate, file, 0, 0L, 16L << 20) != 0 || socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) != 0)
    return 1;
  if (access("defer", F_OK) != 0) return 0;

  // A socket that waits in its own queue can be freed by nothing else.
  const int passed[] = {pair[1], file};
  union {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof passed)];
  } control = {
      .header = {.cmsg_len = CMSG_LEN(sizeof passed), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
  memcpy(CMSG_DATA(&control.header), passed, sizeof passed);
  const struct msghdr message = {.msg_control = &control, .msg_controllen = sizeof control};
  if (sendmsg(pair[0], &message, 0) != 0) return 1;
  close(file);
  close(pair[1]);
  return 0;
}
