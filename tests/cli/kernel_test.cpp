// `kernel build`, --bisect and kernel configs, as far as they need no real kernel. tests/slow has the rest.

#include <fmt/format.h>

#include "support/command.h"
#include "support/kernels.h"

namespace tracegate {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::Pair;

// The source's Kconfig grants every option but CONFIG_MMIOTRACE, and its build fails if there is a file
// `broken`.
class OwnKernel : public CommandTest {
 protected:
  void SetUp() override {
    write("linux/Kconfig", "");
    write("linux/arch/x86/Kconfig", "");
    write("linux/image", made_up::bzimage());
    write("linux/Makefile",
          "allnoconfig:\n\tgrep -v MMIOTRACE $(KCONFIG_ALLCONFIG) >$(O)/.config\n"
          "all:\n\ttest ! -e broken\n\tinstall -D image $(O)/arch/x86/boot/bzImage\n");
    for (const char* tool : {"flex", "bison", "bc", "pahole", "python3"})
      write_program(fs::path("bin") / tool, "");
    write("read.toml", "workload = {builtin = 'read'}\n");
    write_program("qemu", "#!/bin/sh\nexit 1\n");
    variables.insert(variables.end(),
                     {"TRACEGATE_CACHE=" + (folder / "cache").string(), "TRACEGATE_QEMU=./qemu",
                      fmt::format("PATH={}/bin:/usr/bin:/bin", folder.native())});
  }

  Ran build(Strings options = {}) const {
    options.insert(options.begin(), {"kernel", "build", "linux"});
    return tracegate(options);
  }
  Ran bisect(Strings options) const {
    options.insert(options.begin(), {"run", "read.toml", "--bisect"});
    return tracegate(options);
  }
  KernelConfig config_of(const std::string& kernel) const {
    return judged({"run", "read.toml", "--kernel", kernel}).result.kernels.at(0).config;
  }
  std::string output_of(const std::string& script) const {
    return capture({.command = {"sh", "-c", script}, .folder = folder}, std::chrono::minutes(1)).output;
  }
};

TEST_F(OwnKernel, ABuildPrintsItsTreeAndNamesWhatDidNotTake) {
  write("mine.config",
        "\ufeffCONFIG_NR_CPUS=2\r\n# CONFIG_EXT4_FS is not set\n\n# a comment\nCONFIG_NEW=m\n");
  const Ran built = build({"--config", "mine.config"});
  ASSERT_TRUE(exited(built, 0, "\n  CONFIG_MMIOTRACE=y (it is not set)\n"));
  EXPECT_THAT(built.errors, Not(HasSubstr("EXT4_FS")));
  const fs::path tree = trim(built.output);
  EXPECT_EQ(tree.filename(), "linux");
  const KernelConfig config = config_of(tree);
  EXPECT_EQ(config.at("CONFIG_NR_CPUS"), "2");
  EXPECT_EQ(config.at("CONFIG_NEW"), "m");
  EXPECT_TRUE(config.contains("CONFIG_DEBUG_INFO_BTF"));
  EXPECT_FALSE(config.contains("CONFIG_EXT4_FS"));

  EXPECT_EQ(build().output, built.output);
  EXPECT_FALSE(config_of(tree).contains("CONFIG_NEW"));
  const fs::path without_btf = trim(build({"--no-btf"}).output);
  EXPECT_NE(without_btf, tree);
  EXPECT_THAT(read_file(without_btf / ".config"),
              AllOf(HasSubstr("CONFIG_BPF_JIT=y"), Not(HasSubstr("BTF")), Not(HasSubstr("DWARF"))));
}

TEST_F(OwnKernel, CcacheNeverPutsAnEarlierKernelIntoTheImage) {
  write("linux/piggy.S", ".incbin \"kernel\"\n");
  write(
      "linux/Makefile",
      "allnoconfig:\n\ttouch $(O)/.config\nall:\n\t$(CC) -Wp,-MMD,$(O)/piggy.d -c -o $(O)/piggy.o piggy.S\n");
  variables.insert(variables.end(), {"CCACHE_DIR=" + (folder / "ccache").string(), "CCACHE_DEPEND=1",
                                     "CCACHE_SLOPPINESS=include_file_mtime,include_file_ctime"});
  for (const char* kernel : {"the older kernel", "the newer kernel"}) {
    write("linux/kernel", kernel);
    ASSERT_TRUE(exited(build({"--out", "out"}), 0, "ccache gcc"));
    EXPECT_TRUE(contains(read_file(folder / "out/piggy.o"), kernel)) << kernel;
  }
}

TEST_F(OwnKernel, ABuildRefusesBadInputAndOverwritesNothing) {
  write("bad.config", "CONFIG_A=y\n\nB=y\n");
  write("precious/Makefile", "mine");
  EXPECT_TRUE(exited(build({"--config", "bad.config"}), 2, "bad.config:3: error: "));
  EXPECT_TRUE(exited(build({"--config", "absent"}), 2, "absent"));
  EXPECT_TRUE(exited(build({"--out", "precious"}), 2, "give --out another"));
  EXPECT_EQ(list_folder(folder / "precious").size(), 1);
  EXPECT_TRUE(exited(build({"--out", "a b"}), 2, "without spaces"));
  EXPECT_TRUE(exited(tracegate({"kernel", "build", "precious"}), 2, "it has no Kconfig"));
  write("linux/.config", "");
  EXPECT_TRUE(exited(build(), 2, "make mrproper"));
  EXPECT_TRUE(exited(build({"--bisect"}), 128));
}

TEST_F(OwnKernel, ABuildNamesMissingPackages) {
  for (const char* tool : {"bison", "pahole"}) fs::remove(folder / "bin" / tool);
  variables.back() = fmt::format("PATH={}/bin", folder.native());
  EXPECT_TRUE(exited(build(), 2, "apt-get install make bison gcc pahole\n"));
  EXPECT_TRUE(exited(build({"--no-btf"}), 2, "apt-get install make bison gcc\n"));
}

TEST_F(OwnKernel, ABisectionSkipsAKernelThatDoesNotBuildOrBoot) {
  ASSERT_EQ(build({"--out", "out/"}).output, (folder / "out").string() + "\n");
  EXPECT_TRUE(exited(bisect({"--kernel", "out"}), 125, "cannot tell: out/read/none: cannot boot"));
  write("linux/broken", "");
  const Ran failed = build({"--out", "out"});
  EXPECT_TRUE(exited(failed, 1, "does not build"));
  EXPECT_EQ(failed.output, "");
  EXPECT_TRUE(exited(build({"--out", "out", "--bisect"}), 125));
  // The earlier image has gone.
  EXPECT_TRUE(exited(bisect({"--kernel", "out"}), 125, "build the kernel first"));
  EXPECT_TRUE(exited(bisect({"--kernel", "linux/image", "--against", "out"}), 128));
}

TEST_F(OwnKernel, ABisectionStopsAtOurOwnErrors) {
  for (const Strings& options : {Strings{"--no-such-option"},
                                 {"--kernel", "absent"},
                                 {"--kernel", "linux"},
                                 {"absent.toml"},
                                 {"--save-baseline"},
                                 {"--jobs", "many"}}) {
    EXPECT_TRUE(exited(bisect(options), 128)) << options[0];
  }
  EXPECT_TRUE(exited(tracegate({"run", "--bisct"}), 128, "did you mean '--bisect'?"));
  EXPECT_TRUE(exited(tracegate({"run", "--strct"}), 2));
  EXPECT_TRUE(exited(bisect({}), 128, "no baseline or budget applies"));
  EXPECT_TRUE(exited(bisect({"--no-baseline"}), 0, "bisect: good"));
  fs::remove(folder / "qemu");
  EXPECT_TRUE(exited(bisect({"--kernel", "linux/image"}), 128, "TRACEGATE_QEMU"));
}

TEST_F(OwnKernel, AConfigIsFoundBesideAnImageOrInItsPackage) {
  write("root/boot/vmlinuz-6.99.1-test", made_up::bzimage());
  EXPECT_THAT(config_of("root/boot/vmlinuz-6.99.1-test"), IsEmpty());
  write("root/boot/config-6.99.1-test", "# CONFIG_A is not set\nCONFIG_B=\"x=y z\"\n");
  const auto is_found = ElementsAre(Pair("CONFIG_B", "\"x=y z\""));
  EXPECT_THAT(config_of("root/boot/vmlinuz-6.99.1-test"), is_found);

  write("root/DEBIAN/control", "Package: test\nVersion: 1\nArchitecture: amd64\n");
  output_of("dpkg-deb --nocheck --build root kernel.deb");
  EXPECT_THAT(config_of("kernel.deb"), is_found);
}

TEST_F(OwnKernel, AConfigInsideAnImageComesBeforeItsTrees) {
  write("tree/.config", "CONFIG_PACKER=edited\n");
  for (const std::string packer : {"gzip", "xz", "zstd"}) {
    std::string payload = output_of(fmt::format(
        "{{ printf 'code IKCFG_ST'; echo CONFIG_PACKER={0} | gzip; printf 'IKCFG_ED code'; }} | {0}",
        packer));
    if (packer != "gzip") payload += "size";
    // The payload starts where the three sectors of setup end.
    std::string image = made_up::bzimage().replace(1536, payload.size(), payload);
    image[0x24c] = static_cast<char>(payload.size());
    write("tree/arch/x86/boot/bzImage", image);
    EXPECT_THAT(config_of("tree"), ElementsAre(Pair("CONFIG_PACKER", packer)));
  }
}

}  // namespace
}  // namespace tracegate
