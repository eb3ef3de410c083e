// The relocatable archive: unpacked, moved, and reached through a link.

#include "guest/fixture.h"
#include "model/documents.h"

namespace tracegate {
namespace {

using testing::HasSubstr;

class Archive : public GuestTest {
 protected:
  void SetUp() override {
    ASSERT_TRUE(exited(shell(R"sh(tar --extract --file "$("$1/scripts/make-archive" "$(dirname "$0")" . tar)"
mv tracegate-*/ 'moved here'
ln -s 'moved here/bin/tracegate' link)sh"),
                       0));
  }

  const fs::path programs = folder / "moved here/libexec/tracegate";
};

// A uprobe's cost depends on the order of the process's mappings, and only the carried libc can give its
// hits.
TEST_F(Archive, PassesTheBaselinesOfTheBuild) {
  scenario("read", "builtin = 'read'", {"type = 'ebpf', attach = 'uprobe/libc.so.6:read'"});
  ASSERT_TRUE(exited(tracegate({"run", "read.toml", "--kernel", new_kernel, "--save-baseline"}), 0));
  ASSERT_TRUE(exited(shell("./link run read.toml --kernel debian:6.12 --out moved >&2"), 0));
  const Result moved = result_from_json(read_file(folder / "moved/result.json"), "the result");
  ASSERT_EQ(moved.cells.size(), 2);
  EXPECT_TRUE(saw_exactly(moved.cells[1], 1));
  for (const Cell& cell : moved.cells) EXPECT_TRUE(has_status(cell, Status::pass));
}

TEST_F(Archive, SharesNoLibraryWithItsHost) {
  const Ran ran = shell(R"sh(./link exec -- sh -c 'cat /proc/self/maps; env')sh");
  ASSERT_TRUE(exited(ran, 0));
  EXPECT_THAT(ran.output, testing::Not(HasSubstr("carried")));

  // The loader reports each library that it starts, in a file for each process.
  scenario("getppid", "builtin = 'getppid'");
  const Ran started = shell(R"sh(mkdir logs
LD_LIBRARY_PATH=/usr/lib/x86_64-linux-gnu LD_DEBUG=libs LD_DEBUG_OUTPUT=$PWD/logs/of \
  ./link run getppid.toml --time-budget 0 >&2
grep -lE 'initialize program: .*(link|tracegate)' logs/* | xargs sed -n 's/.*calling init: //p' | sort -u)sh");
  ASSERT_TRUE(exited(started, 0));
  EXPECT_THAT(started.output, HasSubstr("/libc.so.6\n"));
  EXPECT_THAT(split(started.output, "\n"), testing::Each(testing::StartsWith(programs / "carried/")));

  // The host's QEMU loads the plugin, with the host's C library.
  EXPECT_EQ(shell("readelf --dynamic moved*/libexec/tracegate/*.so | grep -o '\\[lib.*'").output,
            "[libc.so.6]\n");
  const Ran newest = shell(R"sh({ echo GLIBC_2.17; readelf --version-info moved*/libexec/tracegate/*.so; } |
grep -o 'GLIBC_2[.0-9]*' | sort --version-sort | tail -n 1)sh");
  EXPECT_EQ(newest.output, "GLIBC_2.17\n");

  EXPECT_THAT(read_file(folder / "moved here/share/doc/tracegate/third-party/libc6.copyright"),
              HasSubstr("GNU C Library"));
  fs::remove_all(programs / "carried");
  EXPECT_TRUE(exited(shell("./link --version"), 3, "the archive must stay whole"));
}

}  // namespace
}  // namespace tracegate
