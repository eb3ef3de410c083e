// debian: kernels, from an archive of our own.

#include "support/command.h"
#include "support/debian_archive.h"
#include "support/kernels.h"
#include "support/servers.h"

namespace tracegate {
namespace {

using testing::Contains;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class DebianSource : public CommandTest {
 protected:
  void SetUp() override {
    // No program is on this PATH, so none is needed.
    variables = {"TRACEGATE_CACHE=" + (folder / "cache").string(),
                 "PATH=" + folder.string(),
                 "no_proxy=*",
                 "TRACEGATE_DEBIAN_MIRROR=" + server.url() + "/debian/",
                 "TRACEGATE_DEBIAN_SECURITY_MIRROR=",
                 "TRACEGATE_DEBIAN_EXPIRY=",
                 "TRACEGATE_DEBIAN_KEYRING=" + archive.keyring().string()};
    archive.publish("bookworm");
    package = archive.add_kernel("bookworm-security", "6.1.0-10-amd64", "6.1.100-1");
  }

  Ran fetch(const std::string& spec) const { return tracegate({"kernel", "fetch", spec}); }
  std::string release_of(const std::string& spec) const {
    const Ran ran = fetch(spec);
    return ran.status == 0 ? split(ran.output).at(1) : ran.errors;
  }
  // As a run takes a kernel. The made-up one then fails to boot.
  Ran use(const std::string& spec) const { return tracegate({"doctor", "--kernel", spec}); }
  void let_a_day_pass() const {
    for (const fs::path& record : list_folder(folder / "cache/specs"))
      fs::last_write_time(record, fs::last_write_time(record) - std::chrono::hours(25));
  }
  void expect_refusal(const std::string& words) const {
    EXPECT_TRUE(exited(fetch("debian:6.1"), 3, words));
    EXPECT_THAT(list_folder(folder / "cache/kernels"), IsEmpty());
  }

  made_up::Archive archive{folder / "www"};
  WebServer server{folder / "www"};
  const fs::path release_file = archive.suite_folder("bookworm-security") / "InRelease";
  fs::path package;
};

TEST_F(DebianSource, FetchingPutsTheImageInTheCacheOnce) {
  EXPECT_THAT(tracegate({"kernel", "list"}).output,
              ContainsRegex("debian:6.1 +6.1.0-10-amd64 +6.1.100-1 +no"));
  const Ran first = fetch("debian:6.1");
  ASSERT_TRUE(exited(first, 0, "downloading"));
  EXPECT_THAT(first.output, testing::StartsWith("debian-6.1 6.1.0-10-amd64 "));
  EXPECT_EQ(read_file(split(first.output).back()), made_up::bzimage("6.1.0-10-amd64"));
  EXPECT_THAT(tracegate({"kernel", "list"}).output, ContainsRegex("debian:6.1 .* yes"));
  server.take_requests();
  EXPECT_EQ(fetch("debian:6.1").errors, "");
  EXPECT_THAT(server.take_requests(), testing::Each(testing::EndsWith("/InRelease")));
}

TEST_F(DebianSource, ASeriesComesFromTheOldestReleaseSinceDebian12) {
  archive.add_kernel("bullseye-security", "5.10.0-46-amd64", "5.10.250-1");
  archive.add_kernel("bullseye-security", "6.1.0-0.deb11.52-amd64", "6.1.200-1~deb11u1");
  archive.add_kernel("bookworm", "6.1.0-11-amd64", "6.1.101-1");
  archive.add_kernel("bookworm-security", "6.12.10+deb12-amd64", "6.12.10-1~deb12u1");
  archive.add_kernel("bookworm-backports", "6.12.9+deb12-amd64", "6.12.9-1~bpo12+1");
  archive.add_kernel("trixie-security", "6.12.11+deb13-amd64", "6.12.11-1");
  archive.add_kernel("sid", "7.3.1+deb14-amd64", "7.3.1-1");
  const std::string list = tracegate({"kernel", "list"}).output;
  for (const auto& [series, release] : std::map<std::string, std::string>{{"5.10", "5.10.0-46-amd64"},
                                                                          {"6.1", "6.1.0-11-amd64"},
                                                                          {"6.12", "6.12.10+deb12-amd64"},
                                                                          {"7.3", "7.3.1+deb14-amd64"}}) {
    EXPECT_EQ(release_of("debian:" + series), release);
    EXPECT_THAT(join(split(list), " "), HasSubstr(join({"debian:" + series, release}, " ")));
  }
  EXPECT_EQ(release_of("debian:6.12.9"), "6.12.9+deb12-amd64");
  EXPECT_EQ(release_of("debian:6.12.11"), "6.12.11+deb13-amd64");
  EXPECT_EQ(release_of("debian:6.12"), "6.12.10+deb12-amd64");
}

TEST_F(DebianSource, OnlyIndexesThatMayHaveTheSeriesAreDownloaded) {
  archive.publish("sid");
  archive.add_kernel("trixie-backports", "7.0.1+deb13-amd64", "7.0.1-1~bpo13+1");
  EXPECT_TRUE(exited(fetch("debian:7.0"), 0, "has no trixie-security"));
  EXPECT_THAT(server.take_requests(), Not(Contains(ContainsRegex("dists/(bookworm|sid|bullseye.*)/"))));
}

TEST_F(DebianSource, AFutureReleaseIsFoundByItsAlias) {
  archive.add_kernel("sid", "9.0.2+deb16-amd64", "9.0.2-1");
  archive.add_kernel("future", "9.0.1+deb15-amd64", "9.0.1-1");
  fs::create_directory_symlink("future", archive.suite_folder("stable"));
  EXPECT_EQ(release_of("debian:9.0"), "9.0.1+deb15-amd64");
}

TEST_F(DebianSource, ASplitKernelComesWithItsParts) {
  const std::string release = "7.3.8+deb13-amd64";
  const std::string modules = "usr/lib/modules/" + release;
  const auto add = [&](const std::string& part, const std::string& file, const std::string& contents,
                       const std::string& depends = "") {
    return archive.add_package("sid", "linux-" + part + "-" + release, "7.3.8-1", {{file, contents}},
                               depends);
  };
  add("base", modules + "/config", "CONFIG_HZ=123\n");
  const fs::path image = add(
      "image", "usr/share/doc/copyright", "text",
      replace_all("dracut | other, linux-base-R (= 7.3.8-1), linux-binary-R, linux-modules-R", "R", release));
  EXPECT_TRUE(exited(fetch("debian:7.3"), 3, "lacks linux-binary-" + release));
  add("binary", modules + "/vmlinuz", made_up::bzimage(release));
  EXPECT_TRUE(exited(fetch("debian:7.3"), 0, "so this kernel has no modules"));
  fs::remove_all(folder / "cache");
  add("modules", modules + "/kernel/loop.ko", "a module");
  const Ran ran = fetch("debian:7.3");
  ASSERT_TRUE(exited(ran, 0));
  const fs::path entry = fs::path(split(ran.output).back()).parent_path();
  EXPECT_TRUE(fs::exists(entry / ("linux-modules-" + release + "_7.3.8-1_amd64.deb")));
  EXPECT_EQ(release_of(image), release);
}

TEST_F(DebianSource, ARunAsksTheArchiveOnceADay) {
  ASSERT_TRUE(exited(fetch("debian:6.1"), 0));
  archive.add_kernel("bookworm-security", "6.1.0-11-amd64", "6.1.101-1");
  server.take_requests();
  use("debian:6.1");
  EXPECT_EQ(release_of("debian:6.1.0-10"), "6.1.0-10-amd64");
  EXPECT_THAT(server.take_requests(), IsEmpty());
  let_a_day_pass();
  EXPECT_THAT(use("debian:6.1").errors, HasSubstr("downloading linux-image-6.1.0-11-amd64"));
}

TEST_F(DebianSource, AWarmCacheWorksOffline) {
  const Ran first = fetch("debian:6.1");
  server.stop();
  let_a_day_pass();
  EXPECT_THAT(use("debian:6.1").errors, HasSubstr("using the cached debian:6.1: cannot download"));
  EXPECT_THAT(use("debian:6.1").errors, Not(HasSubstr("using the cached")));
  fs::remove_all(folder / "cache/specs");
  EXPECT_EQ(fetch("debian:6.1").output, first.output);
  const Ran list = tracegate({"kernel", "list"});
  EXPECT_TRUE(exited(list, 0, "the list lacks"));
  EXPECT_THAT(list.output, ContainsRegex("debian:6.1 .* yes"));
  EXPECT_TRUE(exited(fetch("debian:6.12"), 3, "cannot download " + server.url()));
}

TEST_F(DebianSource, WhatTheArchiveLacksIsBadInput) {
  EXPECT_TRUE(exited(fetch("debian:6.1-rt"), 2, "has no kernel for debian:6.1-rt"));
  EXPECT_TRUE(exited(fetch("host"), 2, "needs no fetching"));
}

TEST_F(DebianSource, AWrongAddressIsNamed) {
  variables[3] = "TRACEGATE_DEBIAN_MIRROR=" + server.url() + "/elsewhere";
  expect_refusal("/elsewhere has none of Debian's releases");
  variables[3] = "TRACEGATE_DEBIAN_MIRROR=mirror";
  EXPECT_TRUE(exited(fetch("debian:6.1"), 2, "TRACEGATE_DEBIAN_MIRROR: 'mirror' is not"));
}

TEST_F(DebianSource, AStrangersSignatureIsRefused) {
  variables.back() = "TRACEGATE_DEBIAN_KEYRING=";
  expect_refusal("no key that tracegate trusts");
  variables.back() += package;
  EXPECT_TRUE(exited(fetch("debian:6.1"), 2, "cannot read OpenPGP keys"));
}

TEST_F(DebianSource, OneKnownKeyIsEnough) {
  variables.back() = "TRACEGATE_DEBIAN_KEYRING=" + archive.older_keyring().string();
  EXPECT_EQ(release_of("debian:6.1"), "6.1.0-10-amd64");
}

TEST_F(DebianSource, OnlyTheSignedTextOfAReleaseFileCounts) {
  const std::string whole = read_file(release_file);
  write(release_file, replace_all(whole, "By-Hash: yes", "By-Hash: no"));
  expect_refusal("its signature is not valid");
  write(release_file, whole.substr(0, whole.find("-----BEGIN PGP SIGNATURE")));
  expect_refusal("its signature is not valid");
  write(release_file, whole.substr(whole.find("Codename")));
  expect_refusal("it is not signed");
  archive.publish("trixie");
  write(release_file,
        read_file(archive.suite_folder("trixie") / "InRelease") + "Codename: bookworm-security\n");
  expect_refusal("is refused");
  write(release_file, read_file(archive.suite_folder("trixie") / "InRelease"));
  expect_refusal("its release file is that of 'trixie'");
}

TEST_F(DebianSource, AnAlteredIndexOrPackageIsRefused) {
  for (const fs::path& file : {release_file.parent_path() / "main/binary-amd64/Packages.xz", package}) {
    const std::string whole = read_file(file);
    write(file, whole.substr(0, whole.size() - 1) + "?");
    expect_refusal(file.filename().string() + " is refused: its SHA-256 is");
    write(file, whole + "more");
    expect_refusal(file.filename().string() + " is refused: it has more than");
    write(file, whole);
  }
  EXPECT_TRUE(exited(fetch("debian:6.1"), 0));
}

TEST_F(DebianSource, AnExpiredSuiteIsRefusedUnlessTheUserAllowsIt) {
  archive.publish("bookworm-security", "Valid-Until: Mon, 01 Jan 2024 00:00:00 UTC\n");
  expect_refusal("bookworm-security expired on Mon, 01 Jan 2024");
  std::string& expiry = *std::ranges::find(variables, "TRACEGATE_DEBIAN_EXPIRY=");
  expiry += "ignore";
  EXPECT_TRUE(exited(fetch("debian:6.1"), 0));
  expiry = "TRACEGATE_DEBIAN_EXPIRY=check";
  archive.publish("bookworm-security", "Valid-Until: Fri, 01 Jan 2100 00:00:00 UTC\n");
  EXPECT_EQ(fetch("debian:6.1").errors, "");
}

}  // namespace
}  // namespace tracegate
