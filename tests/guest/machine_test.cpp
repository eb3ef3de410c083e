// Getting a kernel to run: its forms, the cache, `exec` and `doctor`.

#include <cstring>

#include "base/programs.h"
#include "guest/fixture.h"
#include "support/kernels.h"

namespace tracegate {
namespace {

using testing::HasSubstr;

class Guests : public GuestTest {
 protected:
  struct Fetched {
    std::string release;
    fs::path image;
  };

  Fetched fetch(const char* spec) const {
    const Ran ran = tracegate({"kernel", "fetch", spec});
    if (ran.status != 0) throw std::runtime_error(ran.errors);
    const std::string release = split(ran.output).at(1);
    return {release, trim(ran.output.substr(ran.output.find(release) + release.size()))};
  }

  // The x86 boot protocol gives the place of the compressed vmlinux, which ends with four bytes of size.
  void unpack_vmlinux(const std::string& image) const {
    const auto number_at = [&](std::size_t offset) {
      std::uint32_t number = 0;
      std::memcpy(&number, &image.at(offset), sizeof number);
      return number;
    };
    const std::size_t setup_size = std::size_t{(number_at(0x1f1) & 0xff) + 1} * 512;
    const std::string packed = image.substr(setup_size + number_at(0x248), number_at(0x24c) - 4);
    const bool is_xz = packed.substr(1, 4) == "7zXZ";
    const fs::path file = write(is_xz ? "vmlinux.xz" : "vmlinux.zst", packed);
    const Captured unpacked =
        capture({.command = {is_xz ? "xz" : "zstd", "-d", file}}, std::chrono::minutes(2));
    ASSERT_TRUE(unpacked.status.success()) << unpacked.errors;
  }
};

TEST_F(Guests, ABzImageABuildTreeAndAPackageAreTheSameKernel) {
  const std::string image = read_file(fetch(new_kernel).image);
  write("bzImage", image);
  write("linux/arch/x86/boot/bzImage", image);
  made_up::write_package(folder / "linux.deb", "boot/vmlinuz-test", image);
  scenario("getppid", "builtin = 'getppid'");
  const Judged ran = run({"--kernel", "ci=bzImage", "--kernel", "linux/", "--kernel", "linux.deb"});
  ASSERT_TRUE(exited(ran, 0));
  for (const std::string label : {"ci", "linux", "linux.deb"}) {
    // Whether the config is known depends on what comes with the image.
    Environment expected = ran.result.kernels[0].environment;
    expected.config_hash = ran.result.kernel(label).environment.config_hash;
    EXPECT_EQ(ran.result.kernel(label).environment, expected) << label;
    const double cost = ran.figure("getppid/none", metric::cost);
    EXPECT_NEAR(ran.figure(label + "/getppid/none", metric::cost), cost, cost / 1000) << label;
  }
}

TEST_F(Guests, AVmlinuxBoots) {
  const Fetched kernel = fetch(new_kernel);
  ASSERT_NO_FATAL_FAILURE(unpack_vmlinux(read_file(kernel.image)));
  const Ran ran = exec({"--kernel", "vmlinux"}, "uname -r");
  EXPECT_TRUE(exited(ran, 0));
  EXPECT_EQ(ran.output, kernel.release + "\n");
}

TEST_F(Guests, AFailedBootIsAnErrorWithTheConsolesLastLines) {
  scenario("getppid", "builtin = 'getppid'");
  const Judged ran = run({"--append", "rdinit=/none", "--clock", "wall"});
  EXPECT_TRUE(exited(ran, 3));
  for (const char* words : {"cannot boot the kernel", "Kernel panic", "the console's last lines"}) {
    EXPECT_TRUE(has_status(ran.cell("getppid/none"), Status::error, words));
  }
}

TEST_F(Guests, TheCpuIsRecordedAndAQemuThatCannotGiveItIsRefused) {
  scenario("getppid", "builtin = 'getppid'");
  const Strings seen = split(run().result.kernels.at(0).environment.guest_cpu);
  EXPECT_THAT(seen, testing::IsSupersetOf({"AuthenticAMD-15-107-1", "avx2", "smap"}));
  EXPECT_THAT(seen, testing::Not(testing::Contains("erms")));

  // No QEMU emulates this feature, as those before 7.2 do not emulate AVX.
  const fs::path qemu =
      write_program("old-qemu", "#!/bin/bash\nexec qemu-system-x86_64 \"${@/+avx2/+avx2,+sgx}\"\n");
  variables.push_back("TRACEGATE_QEMU=" + qemu.string());
  const Judged ran = run();
  EXPECT_TRUE(exited(ran, 3));
  EXPECT_TRUE(has_status(ran.cell("getppid/none"), Status::error, qemu.string() + " cannot emulate"));
  EXPECT_TRUE(has_status(ran.cell("getppid/none"), Status::error, "it lacks sgx;"));
}

TEST_F(Guests, OneBootServesOfflineUntilItsSnapshotIsDamaged) {
  const fs::path kernel = fetch(old_kernel).image.parent_path();
  create_folder(folder / "cache/kernels");
  fs::copy(kernel, folder / "cache/kernels" / kernel.filename());
  create_folder(folder / "bin");
  for (const char* name : {"qemu-system-x86_64", "sh"}) {
    fs::create_symlink(find_program(name, folder).value(), folder / "bin" / name);
  }
  variables.insert(variables.end(),
                   {"TRACEGATE_CACHE=" + (folder / "cache").string(), "PATH=" + (folder / "bin").string()});
  // The wall clock has the quicker boot.
  const auto boots = [&](const std::string& word) {
    const Ran ran = exec({"--kernel", old_kernel, "--clock", "wall"}, "echo " + word);
    EXPECT_EQ(ran.output, word + "\n") << ran.errors;
    return contains(ran.errors, "booting");
  };
  EXPECT_TRUE(boots("cold"));
  EXPECT_FALSE(boots("warm"));

  for (const fs::path& file : list_folder(folder / "cache/snapshots")) {
    if (file.extension() != ".state") continue;
    std::string state = read_file(file);
    state[state.size() / 2] ^= 1;
    write(file, state);
  }
  EXPECT_TRUE(boots("damaged"));
  EXPECT_FALSE(boots("replaced"));
}

TEST_F(Guests, ExecPassesOnBothStreamsAndTheStatus) {
  const Ran ran = exec({"--kernel", new_kernel}, "printf 'a\\0\\377'; echo complaint >&2; exit 7");
  EXPECT_EQ(ran.status, 7);
  EXPECT_EQ(ran.output, std::string("a\0\377", 3));
  EXPECT_THAT(ran.errors, testing::EndsWith("complaint\n"));
  EXPECT_EQ(exec({"--kernel", new_kernel}, "kill -KILL $$").status, 128 + SIGKILL);
  EXPECT_EQ(exec({"--kernel", new_kernel}, "head -c 3000000 /dev/zero").output.size(), 3'000'000);
  // Each line pauses the guest, and QEMU must not stall on telling anyone of that.
  const std::string slowly = "for i in $(seq 400); do echo; sleep 0.1; done";
  EXPECT_EQ(exec({"--kernel", new_kernel}, slowly).output, std::string(400, '\n'));
}

TEST_F(Guests, ExecHasTracefsAndNothingThatItDoesLasts) {
  const std::string script = "cd /sys/kernel/tracing; cat current_tracer; echo function > current_tracer";
  for (int time = 0; time < 2; ++time) {
    const Ran ran =
        exec({"--kernel", old_kernel}, "echo vfs_read > /sys/kernel/tracing/set_ftrace_filter; " + script);
    EXPECT_TRUE(exited(ran, 0));
    EXPECT_EQ(ran.output, "nop\n");
  }
}

TEST_F(Guests, ExecGetsWhatIsCarriedAndNothingElseOfTheHost) {
  write("data/carried", "here\n");
  write("left", "");
  variables.emplace_back("PRIVATE=secret");
  const Ran ran = exec({"--kernel", new_kernel, "--carry", "data"},
                       "cat data/carried; ls . /sys/class/net; echo \"[$PRIVATE]\"; echo new > data/carried");
  EXPECT_THAT(split(ran.output), testing::ElementsAre("here", ".:", "data", "/sys/class/net:", "lo", "[]"));
  EXPECT_EQ(read_file(folder / "data/carried"), "here\n");
}

TEST_F(Guests, ExecGives125ForAPanic) {
  EXPECT_TRUE(exited(exec({"--kernel", new_kernel}, "echo c > /proc/sysrq-trigger"), 125, "Kernel panic"));
}

TEST_F(Guests, NoQemuOutlivesCtrlCOrAKill) {
  for (const int signal : {SIGINT, SIGKILL}) {
    Running running(launch({"exec", "--kernel", new_kernel, "--", "sh", "-c", "echo started; sleep inf"}));
    ASSERT_TRUE(running.await_output("started\n"));
    EXPECT_EQ(running.end_with(signal).shell_code(), 128 + signal);
    EXPECT_TRUE(running.left_no_process());
  }
}

TEST_F(Guests, DoctorFindsEveryTracerOnBothKernels) {
  for (const char* spec : {old_kernel, new_kernel}) {
    // First, since it may find a newer kernel.
    const std::string release = fetch(spec).release;
    const Ran ran = tracegate({"doctor", "--kernel", spec});
    EXPECT_TRUE(exited(ran, 0));
    EXPECT_THAT(ran.output, HasSubstr(release));
    EXPECT_THAT(ran.output, HasSubstr("no hardware counters"));
    for (const std::string& tracer : four_tracers)
      EXPECT_THAT(ran.output, testing::ContainsRegex(tracer + " +yes"));
  }
  EXPECT_THAT(tracegate({"doctor", "--kernel", new_kernel, "--format", "json"}).output,
              HasSubstr("\"available\": true"));
}

}  // namespace
}  // namespace tracegate
