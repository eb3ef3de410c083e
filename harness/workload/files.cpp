// Workloads on files in the temporary folder.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "workload/buffer.h"
#include "workload/builtins.h"
#include "workload/descriptors.h"
#include "workload/driver.h"

namespace tracegate {

void open_benchmark(benchmark::State& state, Driver& driver) {
  const std::vector<Fd> others = open_eventfds(driver.tuning().descriptors);
  // A new name is first in its chain of the dentry hash. An old one may sit behind any number of others,
  // and the cost would depend on what else the kernel has cached.
  const TempFolder temporary;
  const Fd folder = Fd::open(temporary.path(), O_PATH | O_DIRECTORY);
  Fd::open(temporary.path() / "file", O_WRONLY | O_CREAT);
  driver.repeat(state, [folder_fd = folder.get()] {
    const int fd = openat(folder_fd, "file", O_RDONLY);
    must(fd >= 0, "open");
    close(fd);
  });
}

void stat_benchmark(benchmark::State& state, Driver& driver) {
  const TempFolder temporary;
  const Fd folder = Fd::open(temporary.path(), O_PATH | O_DIRECTORY);
  fs::path file;
  for (std::int64_t depth = 1; depth < driver.tuning().depth; ++depth) file /= "d";
  create_folder(temporary.path() / file);
  Fd::open(temporary.path() / (file /= "file"), O_WRONLY | O_CREAT);
  const Buffer path(file.native().size() + 1);
  std::strcpy(path.data(), file.c_str());
  struct stat info {};
  driver.repeat(state, [folder_fd = folder.get(), name = path.data(), &info] {
    must(fstatat(folder_fd, name, &info, 0) == 0, "stat");
  });
}

void create_benchmark(benchmark::State& state, Driver& driver) {
  const TempFolder temporary;
  const Fd folder = Fd::open(temporary.path(), O_PATH | O_DIRECTORY);
  driver.repeat(state, [folder_fd = folder.get()] {
    const int fd = openat(folder_fd, "file", O_WRONLY | O_CREAT | O_EXCL, 0600);
    must(fd >= 0, "open");
    close(fd);
    must(unlinkat(folder_fd, "file", 0) == 0, "unlink");
  });
}

void file_lock_benchmark(benchmark::State& state, Driver& driver) {
  const TempFolder temporary;
  const Fd file = Fd::open(temporary.path() / "file", O_RDWR | O_CREAT);
  struct flock lock {
    .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = 1
  };
  struct flock unlock {
    .l_type = F_UNLCK, .l_whence = SEEK_SET, .l_len = 1
  };
  if (fcntl(file.get(), F_SETLK, &unlock) != 0 && errno == EACCES)
    throw KernelLacks("the kernel has no file locks (CONFIG_FILE_LOCKING)");
  driver.repeat(state, [fd = file.get(), &lock, &unlock] {
    must(fcntl(fd, F_SETLK, &lock) == 0 && fcntl(fd, F_SETLK, &unlock) == 0, "fcntl");
  });
}

// The file is written out beforehand, so that no operation allocates blocks and all cost the same.
void file_io_benchmark(benchmark::State& state, Driver& driver) {
  constexpr off_t least_file_size = 1 << 20;
  const TempFolder temporary;
  const Fd file = Fd::open(temporary.path() / "file", O_RDWR | O_CREAT);
  const Buffer buffer(driver.size());
  const off_t file_size = std::max<off_t>(least_file_size / buffer.ssize(), 1) * buffer.ssize();
  write_all(file.get(), std::string(file_size, 'x'), "the workload's file");
  must(fsync(file.get()) == 0, "fsync");
  driver.repeat(state, [fd = file.get(), data = buffer.data(), size = buffer.ssize(), file_size,
                        offset = off_t{0}]() mutable {
    must(pwrite(fd, data, size, offset) == size, "write");
    must(fdatasync(fd) == 0, "fdatasync");
    must(pread(fd, data, size, offset) == size, "read");
    offset = (offset + size) % file_size;
  });
}

}  // namespace tracegate
