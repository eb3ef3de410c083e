// https://, mainline: and oci:// kernels, and fleets of them. The kernels are made up; guest/ boots real
// ones.

#include <fmt/format.h>

#include "support/command.h"
#include "support/kernels.h"
#include "support/servers.h"

namespace tracegate {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;
using testing::StartsWith;

class Downloads : public CommandTest {
 protected:
  Downloads() {
    variables = {"TRACEGATE_CACHE=" + (folder / "cache").string(), "HOME=" + folder.string(), "no_proxy=*",
                 "CURL_CA_BUNDLE=", "TRACEGATE_DEBIAN_MIRROR=file://" + folder.string()};
  }

  // The value replaces any earlier one.
  void set(const std::string& name, const std::string& value) {
    std::erase_if(variables, [&](const std::string& variable) { return variable.starts_with(name + "="); });
    variables.push_back(name + "=" + value);
  }
  Ran fetch(const std::string& spec) const { return tracegate({"kernel", "fetch", spec}); }
  void expect_refusal(const std::string& spec, int status, const std::string& words) const {
    EXPECT_TRUE(exited(fetch(spec), status, words));
    EXPECT_THAT(list_folder(folder / "cache/kernels"), IsEmpty());
  }
  // With no room, the cache keeps only what the last command has used.
  void expect_trimming() {
    set("TRACEGATE_CACHE_SIZE", "0KiB");
    EXPECT_TRUE(exited(fetch(write("local", image)), 0));
    EXPECT_THAT(list_folder(folder / "cache/kernels"), IsEmpty());
  }

  const std::string image = made_up::bzimage("6.99.1-test");
};

class WebSource : public Downloads {
 protected:
  std::string spec_of(const std::string& name, const std::string& url = "") const {
    return fmt::format("{}/{}#sha256={}", url.empty() ? server.url() : url, name,
                       sha256_of(folder / "www" / name));
  }

  WebServer server{folder / "www"};
  const fs::path served = write("www/bzImage", image);
};

TEST_F(WebSource, TakesWhatAPathMayNameAndAsksOnce) {
  made_up::write_package(folder / "www/linux.deb", "boot/vmlinuz-6.99.1-test", image);
  made_up::write_rpm(folder / "www", "kernel-core", {{"lib/modules/6/vmlinuz", image}});
  made_up::write_tar(folder / "www/tree.tgz", {{"linux/arch/x86/boot/bzImage", image}});
  const Strings names{"bzImage", "linux.deb", "kernel-core-6.99.1-1.x86_64.rpm", "tree.tgz"};
  std::string fleet = "host\n";
  for (const std::string& name : names) fleet += spec_of(name) + "\n";
  write("fleet", fleet);
  const Ran first = fetch("@fleet");
  ASSERT_TRUE(exited(first, 0));
  const Strings lines = split(first.output, "\n");
  ASSERT_THAT(lines, SizeIs(names.size()));
  for (std::size_t i = 0; i < names.size(); ++i) {
    EXPECT_THAT(lines[i], StartsWith(names[i] + " 6.99.1-test "));
    EXPECT_EQ(read_file(split(lines[i]).back()), image);
  }
  server.stop();
  EXPECT_EQ(fetch("@fleet").output, first.output);
  EXPECT_THAT(tracegate({"kernel", "list"}).output,
              ContainsRegex(spec_of("linux.deb") + " +6.99.1-test +- +yes"));
  EXPECT_TRUE(exited(tracegate({"run", "--kernel", served, "--against", "@fleet"}), 2, "@fleet has 5"));
  expect_trimming();
}

TEST_F(WebSource, ACutOrAlteredDownloadIsNeverCached) {
  const std::string spec = spec_of("bzImage");
  write("www/bzImage.faults", "cut cut cut cut");
  expect_refusal(spec, 3, "cannot download");
  write(served, image + "?");
  expect_refusal(spec, 3, "is refused: its SHA-256 is " + sha256_of(served));
  fs::remove(served);
  expect_refusal(spec, 3, "the server answers 404");
  write(served, "<html>");
  expect_refusal(spec_of("bzImage"), 2, "cannot take a kernel from " + server.url() + "/bzImage: ");
}

TEST_F(WebSource, RetriesAndFollowsRedirects) {
  write("www/moved", image);
  write("www/bzImage.faults", "503 cut /moved");
  EXPECT_TRUE(exited(fetch(spec_of("bzImage")), 0, "the server answers 503; trying again"));
  EXPECT_THAT(server.take_requests(), testing::ElementsAre("/bzImage", "/bzImage", "/bzImage", "/moved"));
}

TEST_F(WebSource, GoesThroughTheProxy) {
  WebServer origin(folder / "empty");
  set("no_proxy", "");
  set("NO_PROXY", "");
  set("http_proxy", server.url());
  EXPECT_TRUE(exited(fetch(spec_of("bzImage", origin.url())), 0));
  EXPECT_THAT(server.take_requests(), testing::ElementsAre(origin.url() + "/bzImage"));
}

TEST_F(WebSource, TrustsOnlyTheGivenCertificates) {
  const WebServer secure(folder / "www", WebServer::Scheme::https);
  expect_refusal(spec_of("bzImage", secure.url()), 3, "SSL_CERT_FILE names the certificates");
  set("SSL_CERT_FILE", secure.certificate());
  EXPECT_TRUE(exited(fetch(spec_of("bzImage", secure.url())), 0));
}

TEST_F(WebSource, LogsInByNetrc) {
  write("www/bzImage.login", "me:hunter2");
  expect_refusal(spec_of("bzImage"), 3, "the server answers 401; put a login for it in ~/.netrc");
  write(".netrc", "machine 127.0.0.1 login me password hunter2\n");
  EXPECT_TRUE(exited(fetch(spec_of("bzImage")), 0));
}

TEST_F(WebSource, KeepsTheSecretsOfAUrlOutOfAllThatItWrites) {
  const std::string spec =
      replace_all(replace_all(spec_of("bzImage"), "://", "://me:hunter2@"), "#", "?key=hunter2#");
  write("getppid.toml", "workload = {builtin = 'getppid'}\n");
  set("TRACEGATE_QEMU", write_program("qemu", "#!/bin/sh\nexit 1\n"));
  for (const char* login : {"me:other", "me:hunter2"}) {
    write("www/bzImage.login", login);
    const Judged ran = judged({"run", "getppid.toml", "--kernel=" + spec});
    EXPECT_EQ(ran.result.kernels.at(0).spec, spec_of("bzImage"));
    EXPECT_THAT(ran.output + ran.errors, Not(HasSubstr("hunter2")));
  }
  EXPECT_THAT(list_folder(folder / "cache/kernels"), SizeIs(1));
  EXPECT_EQ(shell("grep -rl hunter2 cache reports").status, 1);
}

class MainlineSource : public Downloads {
 protected:
  void SetUp() override {
    set("TRACEGATE_MAINLINE_MIRROR", server.url());
    set("SSL_CERT_FILE", server.certificate());
  }

  // Returns the package of the modules.
  fs::path publish(const fs::path& place) const {
    const auto package = [&](const char* part, const char* flavour) {
      return folder / "www" / place /
             fmt::format("linux-{}-6.6.0-060600-{}_6.6.0-060600.202311151808_amd64.deb", part, flavour);
    };
    for (const char* flavour : {"generic", "lowlatency"}) {
      const std::string release = std::string("6.6.0-060600-") + flavour;
      made_up::write_package(package("image-unsigned", flavour), "boot/vmlinuz-" + release,
                             made_up::bzimage(release));
      made_up::write_package(package("modules", flavour), "boot/config-" + release, "CONFIG_HZ=123\n");
    }
    made_up::write_package(package("headers", "generic"), "usr/src/Makefile", "all:");
    run_tool(
        {"sh", "-c",
         "(echo '# Checksums-Sha1:'; sha1sum *.deb; echo '# Checksums-Sha256:'; sha256sum *.deb) >CHECKSUMS"},
        folder / "www" / place);
    return package("modules", "generic");
  }

  WebServer server{folder / "www", WebServer::Scheme::https};
};

TEST_F(MainlineSource, TakesTheGenericImageAndItsModules) {
  const fs::path modules = publish("v6.6/amd64");
  const Ran first = fetch("mainline:6.6");
  ASSERT_TRUE(exited(first, 0, "downloading " + modules.filename().string()));
  EXPECT_THAT(first.output, StartsWith("mainline-6.6 6.6.0-060600-generic "));
  EXPECT_THAT(server.take_requests(), SizeIs(3));
  EXPECT_EQ(fetch("mainline:6.6").output, first.output);
  EXPECT_THAT(server.take_requests(), IsEmpty());
  EXPECT_THAT(tracegate({"kernel", "list"}).output,
              ContainsRegex("mainline:6.6 +6.6.0-060600-generic +- +yes"));
  publish("v5.4");
  EXPECT_TRUE(exited(fetch("mainline:5.4"), 0));
  expect_trimming();
}

TEST_F(MainlineSource, RefusesWhatIsMissingOrAltered) {
  expect_refusal("mainline:6.6", 2, "/v6.6/ has no kernel for amd64");
  write(publish("v6.6/amd64"), "altered");
  expect_refusal("mainline:6.6", 3, "is refused: its SHA-256");
  // Only TLS vouches for the checksums.
  const WebServer plain(folder / "plain");
  write("www/v6.6/amd64/CHECKSUMS.faults", plain.url() + "/CHECKSUMS");
  expect_refusal("mainline:6.6", 3, "cannot download");
  EXPECT_THAT(plain.take_requests(), IsEmpty());
}

class OciSource : public Downloads {
 protected:
  void SetUp() override {
    append(variables, registry.trusting_variables());
    append(variables, registry.login_variables());
  }

  fs::path layer(const std::map<std::string, std::string>& files) {
    return made_up::write_tar(folder / fmt::format("layer-{}.tgz", ++layers), files);
  }
  std::string spec_of(const std::string& name) const { return "oci://" + registry.address() + "/" + name; }

  Registry registry;
  int layers = 0;
};

TEST_F(OciSource, ATagIsFollowedAndADigestIsNot) {
  const std::string spec = spec_of("cilium/ci-kernels:6.99");
  const std::string digest =
      registry.push("cilium/ci-kernels:6.99", {{"386", {layer({{"boot/vmlinuz", "another machine's"}})}},
                                               {"amd64", {layer({{"boot/vmlinuz", image}})}}});
  EXPECT_THAT(fetch(spec).output, StartsWith("ci-kernels-6.99 6.99.1-test "));
  EXPECT_EQ(fetch(spec).errors, "");
  registry.push("cilium/ci-kernels:6.99",
                {{"amd64", {layer({{"boot/vmlinuz", made_up::bzimage("6.99.2")}})}}});
  EXPECT_THAT(fetch(spec).output, StartsWith("ci-kernels-6.99 6.99.2 "));
  EXPECT_THAT(tracegate({"kernel", "list"}).output, ContainsRegex(spec + " +6.99.2 +- +yes"));

  set("PATH", folder);
  EXPECT_THAT(fetch(spec + "@" + digest).output, StartsWith("ci-kernels-6.99 6.99.1-test "));
  EXPECT_TRUE(exited(fetch(spec), 0, "using the cached"));
  EXPECT_TRUE(exited(fetch(spec + ".1"), 3, "need the program skopeo"));
  expect_trimming();
}

TEST_F(OciSource, LaterLayersReplaceAndDeleteFiles) {
  const std::string tree = "data/kernels/6.99/";
  const std::string modules = tree + "lib/modules/6.99.1-test/";
  const fs::path lower = layer({{"bin/sh", "a shell"},
                                {"data/kernels/old/boot/vmlinuz-1", made_up::bzimage("1")},
                                {tree + "boot/vmlinuz-6.99.1-test", image},
                                {modules + "kept.ko", "old"},
                                {modules + "extra/gone.ko", "old"}});
  const fs::path upper = layer({{"data/kernels/.wh.old", ""},
                                {modules + "kept.ko", "new"},
                                {modules + "extra/.wh..wh..opq", ""},
                                {modules + "extra/added.ko", "new"}});
  registry.push("kernel-images:two", {{"amd64", {lower}}});
  expect_refusal(spec_of("kernel-images:two"), 2, "it holds several kernels: data/kernels/6.99/boot/");
  registry.push("kernel-images:one", {{"amd64", {lower, upper}}});
  const Ran ran = fetch(spec_of("kernel-images:one"));
  ASSERT_TRUE(exited(ran, 0));
  const fs::path kept = fs::path(split(ran.output).back()).parent_path() / "modules";
  EXPECT_EQ(read_file(kept / "kept.ko"), "new");
  EXPECT_THAT(list_folder(kept / "extra"), testing::ElementsAre(kept / "extra/added.ko"));
}

TEST_F(OciSource, RefusesWhatIsMissingAlteredOrForbidden) {
  registry.push("shell:1", {{"amd64", {layer({{"bin/sh", "a shell"}})}}});
  expect_refusal(spec_of("shell:1"), 2, "it holds no vmlinuz");
  expect_refusal(spec_of("shell:2"), 3, "manifest unknown");
  const fs::path whole = layer({{"boot/vmlinuz", image}});
  registry.push("kernel:1", {{"amd64", {whole}}});
  // This byte is gzip's note of the time, so only the digest can tell.
  std::string altered = read_file(whole);
  ++altered.at(4);
  write(registry.stored_file(whole), altered);
  expect_refusal(spec_of("kernel:1"), 3, "did not match");
  set("REGISTRY_AUTH_FILE", write("nobody.json", "{}"));
  expect_refusal(spec_of("kernel:1"), 3, "skopeo login");
}

}  // namespace
}  // namespace tracegate
