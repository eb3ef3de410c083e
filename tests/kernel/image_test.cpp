// Finding kernels. Booting them is tested in guests.

#include "kernel/image.h"

#include <gmock/gmock.h>

#include "arch/architecture.h"
#include "kernel/debian/kernel_names.h"
#include "kernel/packages/package.h"
#include "support/kernels.h"
#include "sys/process.h"

namespace tracegate {
namespace {

using testing::HasSubstr;

auto is_refused(const char* words) {
  return testing::ThrowsMessage<InputError>(HasSubstr(words));
}

class KernelFiles : public testing::Test {
 protected:
  fs::path write(const fs::path& name, std::string_view contents) const {
    write_file_atomically(folder / name, contents);
    return folder / name;
  }
  KernelImage find(const fs::path& path) const {
    return find_kernel_image(parse_kernel_spec(path.native()), Cache(folder / "cache"), {});
  }

  const TempFolder temp;
  const fs::path folder = temp.path();
  const std::string image = made_up::bzimage("6.99.1-test");
};

TEST(KernelSpecs, GetTheirDefaultLabels) {
  EXPECT_FALSE(parse_kernel_spec("host").is_guest());
  EXPECT_EQ(parse_kernel_spec("debian:6.12").label, "debian-6.12");
  EXPECT_EQ(parse_debian_spec("6.1.0-59").version, "6.1.0-59");
  const KernelSpec spec = parse_kernel_spec("ci=debian:6.12.122-rt");
  EXPECT_EQ(spec.label, "ci");
  EXPECT_EQ(parse_debian_spec("6.12.122-rt").version, "6.12.122");
  EXPECT_EQ(parse_debian_spec("6.12.122-rt").flavour, "rt");
}

TEST(KernelSpecs, EndInTheirArchitecture) {
  EXPECT_EQ(parse_kernel_spec("debian:6.12-arm64").label, "debian-6.12-arm64");
  const auto spec = parse_debian_spec("6.12-rt-arm64");
  EXPECT_EQ(spec.version, "6.12");
  EXPECT_EQ(spec.flavour, "rt");
  EXPECT_EQ(spec.architecture, &arm64_architecture());
  EXPECT_EQ(parse_debian_spec("6.12").architecture, &x86_64_architecture());
}

TEST(KernelSpecs, ThatNameNoKernelAreRefused) {
  for (const char* text :
       {"debian:", "debian:6", "debian:6..1", "debian:6.12-", "debian:6.12-rtt", "debian:rt"}) {
    EXPECT_THAT([&] { parse_kernel_spec(text); }, is_refused("names no kernel")) << text;
  }
  EXPECT_THAT([] { parse_kernel_spec("debian-6.12"); }, is_refused("did you mean 'debian:6.12'?"));
  EXPECT_THAT([] { parse_kernel_spec("/no/such/bzImage"); }, is_refused("there is no kernel"));
  for (const char* text : {"=host", "../up=host", "..=host"}) {
    EXPECT_THAT([&] { parse_kernel_spec(text); }, is_refused("cannot be a kernel's label")) << text;
  }
}

TEST_F(KernelFiles, APathIsLabelledByItsNameAndMayHoldAnEqualsSign) {
  const fs::path file = write("O=out/linux/bzImage", image);
  EXPECT_EQ(parse_kernel_spec(file.native()).label, "bzImage");
  EXPECT_EQ(parse_kernel_spec(file.parent_path().string() + "/").label, "linux");
  EXPECT_EQ(parse_kernel_spec("ci=" + file.string()).text, file);
}

TEST_F(KernelFiles, ABzImageGivesItsRelease) {
  const auto header = x86_64_architecture().boot.header;
  EXPECT_EQ(header(image).value().release, "6.99.1-test");
  EXPECT_EQ(header(image.substr(0, 0x240)).value().release, "");
  EXPECT_EQ(header(image.substr(0, 0x210)), std::nullopt);
  EXPECT_EQ(header(std::string(4096, 'x')), std::nullopt);
}

TEST_F(KernelFiles, OneKernelHasOneHashInEveryForm) {
  const std::string hash = find(write("bzImage", image)).hash;
  write("tree/arch/x86/boot/bzImage", image);
  EXPECT_EQ(find(folder / "tree").hash, hash);
  for (const std::string compression : {"none", "gzip", "xz"}) {
    made_up::write_package(folder / "linux.deb", "boot/vmlinuz-6.99.1-test", image, compression);
    EXPECT_EQ(find(folder / "linux.deb").hash, hash) << compression;
  }
  EXPECT_NE(find(write("other", made_up::bzimage("6.99.2"))).hash, hash);
}

TEST_F(KernelFiles, AnArm64ImageIsOneKernelHoweverItIsWrapped) {
  const std::string plain = std::string(0x38, '\0') + "ARMd" + std::string(500, '\0') +
                            "Linux version %s (%s)" + "Linux version 6.99.1-arm64 (builder@example.org)";
  const KernelImage found = find(write("Image", plain));
  EXPECT_EQ(found.architecture, &arm64_architecture());
  EXPECT_EQ(found.release, "6.99.1-arm64");

  run_tool({"gzip", "--keep", folder / "Image"});
  const std::string packed = read_file(folder / "Image.gz");
  const std::array<std::uint32_t, 2> place{64, static_cast<std::uint32_t>(packed.size())};
  std::string efi =
      std::string("MZ\0\0zimg", 8).append(reinterpret_cast<const char*>(place.data()), sizeof place);
  efi.resize(place[0]);
  write("vmlinuz.efi", efi + packed + "a signature");
  write("tree/arch/arm64/boot/Image", plain);
  made_up::write_package(folder / "linux.deb", "boot/vmlinuz-6.99.1-arm64", packed);
  for (const char* const name : {"Image.gz", "vmlinuz.efi", "tree", "linux.deb"})
    EXPECT_EQ(find(folder / name).hash, found.hash) << name;
  EXPECT_THAT([&] { find(write("cut.gz", packed.substr(0, 30))); }, is_refused("an arm64 Image"));
}

TEST_F(KernelFiles, FilesThatCannotBootAreRefused) {
  EXPECT_THAT([&] { find(write("empty", "")); }, is_refused("is not a bzImage"));
  EXPECT_THAT([&] { find(write("short", image.substr(0, 1500))); }, is_refused("is cut short"));
  EXPECT_THAT([&] { find(write("source/Makefile", "").parent_path()); },
              is_refused("build the kernel first"));
  EXPECT_THAT([&] { inspect_image("/proc/self/exe"); }, is_refused("CONFIG_PVH"));
}

TEST_F(KernelFiles, PackagesWithoutAWholeKernelAreRefused) {
  made_up::write_package(folder / "meta.deb", "usr/share/doc/copyright", "text");
  EXPECT_THAT([&] { find(folder / "meta.deb"); }, is_refused("holds no vmlinuz"));
  made_up::write_package(folder / "whole.deb", "boot/vmlinuz-6.99", image + std::string(100'000, 'x'));
  const fs::path cut = write("cut.deb", read_file(folder / "whole.deb").substr(0, 50'000));
  EXPECT_THAT([&] { find(cut); }, is_refused("damaged or cut short"));
}

TEST(Initramfs, DependsOnTheInitAlone) {
  EXPECT_EQ(make_initramfs("one"), make_initramfs("one"));
  EXPECT_NE(make_initramfs("one"), make_initramfs("two"));
}

}  // namespace
}  // namespace tracegate
