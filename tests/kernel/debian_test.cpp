// Debian's names, apt's files, and the packages that modules are built from. cli/ tests debian: as a whole.

#include <gmock/gmock.h>

#include <cstdlib>

#include "kernel/debian/downloads.h"
#include "kernel/packages/package.h"
#include "support/debian_archive.h"
#include "support/servers.h"

namespace tracegate {
namespace {

std::vector<DebianKernel> offered_kernels() {
  std::vector<DebianKernel> kernels;
  for (const char* entry :
       {"amd64 6.1.100-1", "6.12-amd64 6.12.10-1", "6.1.0-9-amd64 6.1.27-1",
        "6.1.0-10-amd64-unsigned 6.1.100-1", "6.1.0-10-amd64 6.1.100-1", "6.1.0-11-amd64-dbg 6.1.101-1",
        "6.1.0-9-rt-amd64 6.1.27-1", "6.12.9+deb12-amd64 6.12.9-1~deb12u1",
        "6.12.10+deb12-amd64-unsigned 6.12.10-1~deb12u1", "6.12.9+deb12-cloud-amd64 6.12.9-1~deb12u1"}) {
    const Strings words = split(entry);
    kernels.push_back({"linux-image-" + words[0], words[1]});
  }
  return kernels;
}

std::string newest(const std::string& version, const std::string& flavour = "") {
  return newest_match(offered_kernels(), {version, flavour}).value_or(DebianKernel{"none"}).package;
}

TEST(DebianKernels, MetaAndDebugPackagesAreNone) {
  for (const char* name : {"linux-image-amd64", "linux-image-6.12-amd64", "linux-image-6.1.0-11-amd64-dbg"})
    EXPECT_FALSE(spec_of_debian_package(name)) << name;
  EXPECT_EQ(spec_of_debian_package("linux-image-6.1.0-9-rt-amd64").value().text(), "6.1.0-9-rt");
}

TEST(DebianKernels, ASeriesMeansItsNewestByNumberSignedIfPossible) {
  EXPECT_EQ(newest("6.1"), "linux-image-6.1.0-10-amd64");
  EXPECT_EQ(newest("6.12"), "linux-image-6.12.10+deb12-amd64-unsigned");
  EXPECT_EQ(newest("6.2"), "none");
}

TEST(DebianKernels, FlavoursAndReleasesMatchExactly) {
  EXPECT_EQ(newest("6.1", "rt"), "linux-image-6.1.0-9-rt-amd64");
  EXPECT_EQ(newest("6.12", "cloud"), "linux-image-6.12.9+deb12-cloud-amd64");
  EXPECT_EQ(newest("6.12", "rt"), "none");
  EXPECT_EQ(newest("6.12.9"), "linux-image-6.12.9+deb12-amd64");
  EXPECT_EQ(newest("6.12.1"), "none");
  EXPECT_EQ(newest("6.1.27"), "linux-image-6.1.0-9-amd64");
  EXPECT_EQ(newest("6.1.0-9"), "linux-image-6.1.0-9-amd64");
}

// The test's own variables stand in for those of whoever runs it.
class MirrorSettings : public testing::Test {
 protected:
  void SetUp() override { TearDown(); }
  void TearDown() override {
    for (const std::string name : {"MIRROR", "SECURITY_MIRROR", "EXPIRY", "KEYRING"})
      unsetenv(("TRACEGATE_DEBIAN_" + name).c_str());
  }
  void write(const fs::path& name, std::string_view text) const {
    write_file_atomically(folder / name, text);
  }
  DebianMirror mirror() const { return find_debian_mirror(folder); }

  const TempFolder temp;
  const fs::path folder = temp.path();
};

TEST_F(MirrorSettings, OneLineSourcesGiveDebiansArchiveAlone) {
  write("sources.list", R"(# deb http://off.example/debian bookworm main
deb cdrom:[Debian GNU/Linux 12]/ bookworm main
deb-src http://source.example/debian bookworm main
deb [ arch=amd64 signed-by=/etc/vendor.gpg ] http://vendor.example/debian bookworm main
deb http://browser.example/deb stable main
deb [check-valid-until=no] http://near.example/debian/ bookworm contrib main # ours
deb http://safe.example/security bookworm-security main
)");
  EXPECT_EQ(mirror().main.url, "http://near.example/debian");
  EXPECT_EQ(mirror().security.url, "http://safe.example/security");
  EXPECT_FALSE(mirror().checks_expiry);
}

TEST_F(MirrorSettings, Deb822SourcesAreKnownByDebiansKeyring) {
  write("mirrors", "# The nearest comes first.\nhttps://listed.example/debian\tpriority:1\n");
  write("sources.list.d/a.list", "deb http://vendor.example/apt bookworm main\n");
  const std::string rest = "Components: main\nSigned-By: /usr/share/keyrings/debian-archive-keyring.pgp\n\n";
  write("sources.list.d/debian.sources",
        "Types: deb\nEnabled: no\nURIs: http://off.example/debian\nSuites: sid\n" + rest +
            "types: deb-src deb\n# A comment\nURIs: mirror+file://" + (folder / "mirrors").string() +
            "\nSuites:\n future future-updates\n" + rest);
  EXPECT_EQ(mirror().main.url, "https://listed.example/debian");
  EXPECT_TRUE(mirror().checks_expiry);
}

TEST_F(MirrorSettings, SecurityUpdatesAreSoughtBesideTheArchiveFirst) {
  write("sources.list", "deb http://near.example/debian sid main\n");
  EXPECT_EQ(mirror().security.url, "http://near.example/debian-security");
  EXPECT_THAT(mirror().other_security.value().url, testing::EndsWith(".debian.org/debian-security"));
}

TEST_F(MirrorSettings, AnotherDistributionsSourcesAreLikeNone) {
  const DebianMirror without_apt = mirror();
  EXPECT_THAT(without_apt.main.url, testing::EndsWith(".debian.org/debian"));
  write("sources.list",
        "deb http://other.example/ubuntu noble main\ndeb http://other.example/ubuntu noble-security main");
  EXPECT_EQ(mirror().main.url, without_apt.main.url);
  EXPECT_EQ(mirror().security.url, without_apt.security.url);
}

TEST_F(MirrorSettings, AptsProxyAndExpiryHoldUnlessAVariableNamesTheMirror) {
  write("sources.list",
        "deb https://near.example/debian sid main\ndeb http://safe.example:81/s trixie-security main");
  EXPECT_EQ(mirror().main.proxy, std::nullopt);
  write("apt.conf.d/01proxy",
        R"(/* Ours; "all" of it. */ Acquire { HTTP { Proxy "http://proxy.example:3142"; }; };
// Acquire::http::Proxy "http://off.example";
Acquire::http::Proxy::safe.example DIRECT;
Acquire::Check-Valid-Until "false";)");
  write("apt.conf.d/02proxy.dpkg-old", R"(Acquire::http::Proxy "http://old.example";)");
  EXPECT_EQ(mirror().main.proxy, "http://proxy.example:3142");
  EXPECT_EQ(mirror().security.proxy, "");
  EXPECT_FALSE(mirror().checks_expiry);

  setenv("TRACEGATE_DEBIAN_MIRROR", "http://given.example/debian/", 1);
  EXPECT_EQ(mirror().security.url, "http://given.example/debian-security");
  EXPECT_EQ(mirror().main.proxy, std::nullopt);
  EXPECT_TRUE(mirror().checks_expiry);
  setenv("TRACEGATE_DEBIAN_SECURITY_MIRROR", "http://other.example", 1);
  EXPECT_EQ(mirror().security.url, "http://other.example");
}

using DebianHeaders = MirrorSettings;

TEST_F(DebianHeaders, ComeWithThePartsOfTheirOwnBuild) {
  made_up::Archive served(folder);
  served.add_package("bookworm-security", "linux-headers-6.1.0-9-amd64", "6.1.27-1", {{"own", "own"}},
                     "linux-headers-6.1.0-9-common (= 6.1.27-1), linux-kbuild-6.1 (>= 6.1.27-1), gcc-12");
  for (const char* version : {"6.1.27-1", "6.1.100-1"}) {
    served.add_package("bookworm", "linux-headers-6.1.0-9-common", version, {{"common", version}});
    served.add_package("bookworm", "linux-kbuild-6.1", version, {{"kbuild", version}});
  }
  served.add_package("bookworm", "linux-image-6.1.0-9-amd64-dbg", "6.1.27-1",
                     {{"a", "a"}, {"b/c", "c"}, {"d", "d"}});
  setenv("TRACEGATE_DEBIAN_MIRROR", ("file://" + (folder / "debian").string()).c_str(), 1);
  setenv("TRACEGATE_DEBIAN_KEYRING", served.keyring().c_str(), 1);
  const Notify quiet = [](const std::string&) {};
  DebianArchive archive("amd64", Cache(folder / "cache"), quiet);

  for (const fs::path& package : download_debian_headers(archive, "6.1.0-9-amd64", folder / "got", quiet))
    unpack_package(package, folder / "root");
  EXPECT_EQ(read_file(folder / "root/own"), "own");
  EXPECT_EQ(read_file(folder / "root/common"), "6.1.27-1");
  EXPECT_EQ(read_file(folder / "root/kbuild"), "6.1.100-1");
  const fs::path debug = download_debian_debug_image(archive, "6.1.0-9-amd64", folder / "got", quiet);
  unpack_package(debug, folder / "debug", "b/c");
  EXPECT_THAT(list_folder(folder / "debug"), testing::ElementsAre(folder / "debug/b"));
  EXPECT_THROW(unpack_package(debug, folder / "debug", "e"), Error);
  EXPECT_THROW(download_debian_headers(archive, "6.1.0-8-amd64", folder / "got", quiet), Error);
}

TEST(Unpacking, KeepsLinksAndStaysInItsFolder) {
  const TempFolder temp;
  const fs::path& folder = temp.path();
  run_tool({"sh", "-ec", R"(mkdir root outside; echo text >root/file; chmod 755 root/file
ln root/file root/twin; ln -s ../outside root/link
pack() { name=$1; shift; tar -P -C root -cf data.tar "$@"; ar rc $name.deb data.tar; }
pack good .
pack up --transform 's,file,../outside/file,' file
pack through --transform 's,file,link/file,' link file)"},
           folder);
  unpack_package(folder / "good.deb", folder / "good");
  EXPECT_TRUE(fs::equivalent(folder / "good/twin", folder / "good/file"));
  EXPECT_NE(fs::status(folder / "good/file").permissions() & fs::perms::owner_exec, fs::perms::none);
  EXPECT_EQ(fs::read_symlink(folder / "good/link"), "../outside");
  EXPECT_THROW(unpack_package(folder / "up.deb", folder / "up"), Error);
  EXPECT_THROW(unpack_package(folder / "through.deb", folder / "through"), Error);
  EXPECT_THAT(list_folder(folder / "outside"), testing::IsEmpty());
}

}  // namespace
}  // namespace tracegate
