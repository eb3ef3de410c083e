#include "kernel/fleet.h"

#include <gmock/gmock.h>

#include "base/error.h"
#include "base/text.h"
#include "kernel/download/url.h"

namespace tracegate {
namespace {

class Fleets : public testing::Test {
 protected:
  // Each kernel as LABEL=SPEC.
  Strings read(std::string_view text) const {
    write_file_atomically(folder / "fleet", text);
    Strings kernels;
    for (const KernelSpec& spec : parse_kernel_specs("@" + (folder / "fleet").string()))
      kernels.push_back(spec.label + "=" + replace_all(spec.text, folder.native(), ""));
    return kernels;
  }
  std::string fault_in(std::string_view text) const {
    try {
      return "accepted: " + join(read(text), " ");
    } catch (const InputError& error) {
      return replace_all(error.what(), folder.native() + "/", "");
    }
  }

  const TempFolder temp;
  const fs::path folder = temp.path();
  const std::string checksum = "#sha256=" + std::string(64, 'a');
};

TEST_F(Fleets, HaveOneKernelOnEachLine) {
  write_file_atomically(folder / "more/O=out/bzImage", "");
  write_file_atomically(folder / "more/fleet", "O=out/bzImage\nssh://me@lab");
  EXPECT_THAT(read("\xef\xbb\xbf# Ours\r\n\r\n  debian:6.1 # old\r\nweb = mainline:6.6\t\r\n@more/fleet\r\n"
                   "https://a.example/b%2B1.deb" +
                   checksum + "\r\ntree=more"),
              testing::ElementsAre("debian-6.1=debian:6.1", "web=mainline:6.6", "bzImage=/more/O=out/bzImage",
                                   "lab=ssh://me@lab", "b+1.deb=https://a.example/b%2B1.deb" + checksum,
                                   "tree=/more"));
}

TEST_F(Fleets, ShowEveryBadLineByItsPlace) {
  const std::string faults = fault_in(
      "debian:6.1\n\ndebain:6.12\ndebian:6.1\n@fleet\n@none\na=@fleet\nb=\n"
      "https://me:secret@a.example/b\n");
  for (const char* fault :
       {"fleet:3: error: there is no kernel 'debain:6.12'; did you mean",
        "fleet:4: error: the kernel at fleet:1 is labelled 'debian-6.1' too",
        "fleet:5: error: the fleet includes itself", "fleet:6: error: there is no file none",
        "fleet:7: error: a fleet takes no label", "fleet:8: error: there is no kernel ''",
        "fleet:9: error: 'https://a.example/b' needs a checksum"})
    EXPECT_THAT(faults, testing::HasSubstr(fault));
  EXPECT_THAT(faults, testing::Not(testing::HasSubstr("secret")));
  EXPECT_THAT(fault_in("# None yet\n"), testing::HasSubstr("the fleet names no kernel"));
}

TEST(RemoteSpecs, GetTheirDefaultLabels) {
  const std::string digest = "@sha256:" + std::string(64, 'b');
  for (const auto& [text, label] : std::map<std::string, std::string>{
           {"mainline:6.6", "mainline-6.6"},
           {"mainline:6.6.0", "mainline-6.6"},
           {"mainline:6.7-rc1", "mainline-6.7-rc1"},
           {"oci://a.example:5000/team/ci-kernels:6.6", "ci-kernels-6.6"},
           {"oci://a.example/kernels:6.6" + digest, "kernels-6.6"},
           {"oci://localhost/kernels" + digest, "kernels-bbbbbbbbbbbb"},
           {"https://a.example/vmlinuz?key=a/b#sha256=" + std::string(64, 'A'), "vmlinuz"}})
    EXPECT_EQ(parse_kernel_spec(text).label, label) << text;
}

TEST(RemoteSpecs, ThatAreMalformedAreRefused) {
  for (const std::string& text :
       Strings{"mainline:", "mainline:6", "mainline:6..6", "mainline:6.6-rc", "mainline:6.6/..", "oci://",
               "oci://a.example/kernels", "oci://a.example:5000/kernels", "oci://team/kernels:6.6",
               "oci://a.example/kernels@sha256:12", "oci://a.example/a b:1",
               "oci://me:secret@a.example/kernels:1", "https://a.example/vmlinuz",
               "https://a.example/vmlinuz#sha256=12", "https://a.example/#sha256=" + std::string(64, 'a')})
    EXPECT_THROW(parse_kernel_spec(text), InputError) << text;
}

TEST(Urls, LoseTheirSecrets) {
  for (const char* url :
       {"https://host:1/a@b#c", "https://me:p@ss@host:1/a@b#c", "https://token@host:1/a@b?key=1#c"})
    EXPECT_EQ(without_secrets(url), "https://host:1/a@b#c") << url;
  EXPECT_EQ(without_secrets("ci=https://me:pa/ss@host/a?key"), "ci=https://host/a");
  EXPECT_EQ(without_secrets("me@what?"), "me@what?");
}

}  // namespace
}  // namespace tracegate
