#include "support/command.h"

namespace tracegate {
namespace {

using WorkloadProgram = CommandTest;

// Under a uprobe or ltrace, `fork` stays in this program and copies their mappings. One more or one fewer
// moves the cost of such cells, and so needs a new method_version.
TEST_F(WorkloadProgram, LoadsTheLibrariesThatBaselinesWereTakenWith) {
  const Ran listed = shell(R"(ldd "$0-workload" | sed -n 's/\.so.* => .*//p')");
  EXPECT_THAT(split(listed.output),
              testing::UnorderedElementsAre("libbenchmark", "libc", "libfmt", "libgcc_s", "libm", "libstdc++",
                                            "libutf8proc", "libxxhash"));
}

}  // namespace
}  // namespace tracegate
