#include "support/command.h"

namespace tracegate {
namespace {

using WorkloadProgram = CommandTest;

// `fork` copies their mappings, so one more or one fewer would move its cost past every stored baseline.
TEST_F(WorkloadProgram, LoadsTheLibrariesThatBaselinesWereTakenWith) {
  const Ran listed = shell(R"(ldd "$0-workload" | sed -n 's/\.so.* => .*//p')");
  EXPECT_THAT(split(listed.output),
              testing::UnorderedElementsAre("libbenchmark", "libc", "libfmt", "libgcc_s", "libm", "libstdc++",
                                            "libxxhash"));
}

}  // namespace
}  // namespace tracegate
