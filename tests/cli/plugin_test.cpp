// The plugin, loaded by a host that exports none of QEMU's own symbols.

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include "plugin/qemu_api.h"
#include "plugin/records.h"

namespace tracegate {
namespace {

[[noreturn]] void exit_with_status_of_install(const qemu_plugin_host& host) {
  dup2(memfd_create("start", 0), plugin::start_fd);
  void* const library = dlopen(BUILD_DIR "/tracegate-plugin.so", RTLD_LAZY);
  using Install = int(std::uint64_t, const qemu_plugin_host*, int, char**);
  _exit(reinterpret_cast<Install*>(dlsym(library, "qemu_plugin_install"))(0, &host, 0, nullptr));
}

TEST(Plugin, RefusesSeveralCpusThatItCannotTellApart) {
  const qemu_plugin_host qemu_10{.target_name = "x86_64",
                                 .oldest_version = 2,
                                 .version = 4,
                                 .system_emulation = true,
                                 .initial_cpus = 2,
                                 .most_cpus = 2};
  EXPECT_EXIT(exit_with_status_of_install(qemu_10), testing::ExitedWithCode(1),
              "built with --enable-modules");
}

}  // namespace
}  // namespace tracegate
