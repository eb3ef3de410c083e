#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/error.h"
#include "kernel/spec.h"
#include "target/remote/carried_files.h"

namespace tracegate {
namespace {

TEST(SshSpecs, AreLabelledByTheirHost) {
  for (const char* spec : {"ssh://lab-3", "ssh://root@lab-3", "ssh://root@lab-3:2222/"}) {
    EXPECT_EQ(parse_kernel_spec(spec).label, "lab-3") << spec;
    EXPECT_TRUE(parse_kernel_spec(spec).is_remote()) << spec;
  }
  EXPECT_EQ(parse_kernel_spec("big=ssh://[::1]:22").text, "ssh://[::1]:22");
  for (const char* spec :
       {"ssh://", "ssh://root@", "ssh://-oOption", "ssh://a b", "ssh://lab:port", "ssh://lab/x"})
    EXPECT_THROW(parse_kernel_spec(spec), InputError) << spec;
}

TEST(CarriedFiles, AreSentOnceAndOnlyTheirPathsAreRewritten) {
  const TempFolder temp;
  const std::string folder = fs::canonical(temp.path());
  write_file_atomically(folder + "/my data", "payload");
  Bundle bundle;
  bundle.carry(folder + "/my data");
  bundle.carry("/bin/sh");

  CarriedFiles files("/there");
  std::string data;
  for (int twice = 0; twice < 2; ++twice) {
    files.carry(bundle, folder, [&](RelayFrame::Kind kind, std::string_view body) {
      if (kind == RelayFrame::Kind::data) data += body;
    });
  }
  EXPECT_EQ(data, "payload");

  const Request there = files.relocated(
      {.folder = folder, .command = {"/bin/sh", "p:x " + folder + "/my data:0x10", folder + "/my database"}});
  EXPECT_EQ(there.folder, "/there" + folder);
  EXPECT_THAT(there.command, testing::ElementsAre("/bin/sh", "p:x /there" + folder + "/my data:0x10",
                                                  folder + "/my database"));
}

TEST(Frames, ComeWholeHoweverTheyAreCut) {
  const std::string stream =
      encode_frame(RelayFrame::Kind::note, "one") + encode_frame(RelayFrame::Kind::alive, "");
  FrameReader reader;
  Strings bodies;
  for (const char byte : stream) {
    reader.feed({&byte, 1});
    if (const std::optional<RelayFrame> frame = reader.take()) bodies.push_back(frame->body);
  }
  EXPECT_THAT(bodies, testing::ElementsAre("one", ""));
  reader.feed("Welcome to the lab");
  EXPECT_THROW(reader.take(), Error);
}

}  // namespace
}  // namespace tracegate
