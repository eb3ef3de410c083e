// Debian's kernel boots, with its modules, when it is published as each source of kernels would publish it.

#include "guest/fixture.h"
#include "support/servers.h"

namespace tracegate {
namespace {

class Sources : public GuestTest {
 protected:
  // Lays out root/ as a machine has it, with the one module that the tests load.
  void SetUp() override {
    const Ran ran = shell(fmt::format(R"sh(read -r _ release image < <("$0" kernel fetch {})
mkdir -p www root/boot "root/lib/modules/$release"
cp "$image" "root/boot/vmlinuz-$release"
cp "$(dirname "$image")"/*.deb www/linux.deb
dpkg-deb --fsys-tarfile www/linux.deb | tar --extract --occurrence --to-stdout --wildcards \
  '*/drivers/block/loop.ko*' >"root/lib/modules/$release/loop.ko.xz" || true)sh",
                                      new_kernel));
    ASSERT_TRUE(exited(ran, 0));
    // Made-up names must not reach the user's own cache.
    append(variables,
           Strings{"TRACEGATE_CACHE=" + (folder / "cache").string(), "no_proxy=*", "CURL_CA_BUNDLE="});
  }

  void expect_module_probe_attaches(const std::string& spec) const {
    const Ran ran = tracegate({"validate", "--kernel", spec, "--strict", "-e", "p:io loop_queue_rq"});
    EXPECT_TRUE(exited(ran, 0)) << ran.output;
  }
};

TEST_F(Sources, AWebServerGivesAKernelThatBoots) {
  const WebServer server(folder / "www", WebServer::Scheme::https);
  variables.push_back("SSL_CERT_FILE=" + server.certificate().string());
  expect_module_probe_attaches(server.url() + "/linux.deb#sha256=" + sha256_of(folder / "www/linux.deb"));
}

TEST_F(Sources, MainlineGivesAKernelThatBoots) {
  ASSERT_TRUE(exited(shell(R"sh(mkdir -p www/v6.6/amd64
for part in image-unsigned:boot modules:lib; do
  mkdir -p "$part/DEBIAN"
  mv "root/${part#*:}" "$part"
  printf 'Package: linux\nVersion: 1\nArchitecture: amd64\n' >"$part/DEBIAN/control"
  dpkg-deb --nocheck -Zzstd -z1 --build "$part" "www/v6.6/amd64/linux-${part%:*}-6.6.0-060600-generic_1_amd64.deb"
done
cd www/v6.6/amd64
sha256sum *.deb >CHECKSUMS)sh"),
                     0));
  const WebServer server(folder / "www");
  variables.push_back("TRACEGATE_MAINLINE_MIRROR=" + server.url());
  expect_module_probe_attaches("mainline:6.6");
}

TEST_F(Sources, ImagesOfBothLayoutsGiveAKernelThatBoots) {
  ASSERT_TRUE(exited(shell(R"sh(mkdir -p busybox/bin helper/data/kernels ci/boot ci/usr
cp /bin/sh busybox/bin
cp -r root helper/data/kernels/6.6
cp root/boot/vmlinuz-* ci/boot/vmlinuz
cp -r root/lib ci/usr
ln -s usr/lib ci/lib
for layer in busybox helper ci; do tar -czf $layer.tgz -C $layer .; done)sh"),
                     0));
  const Registry registry;
  append(variables, registry.trusting_variables());
  append(variables, registry.login_variables());
  registry.push("cilium/ci-kernels:6.6", {{"amd64", {folder / "ci.tgz"}}});
  registry.push("lvh-images/kernel-images:6.6-main",
                {{"amd64", {folder / "busybox.tgz", folder / "helper.tgz"}}});
  for (const char* name : {"cilium/ci-kernels:6.6", "lvh-images/kernel-images:6.6-main"})
    expect_module_probe_attaches("oci://" + registry.address() + "/" + name);
}

}  // namespace
}  // namespace tracegate
