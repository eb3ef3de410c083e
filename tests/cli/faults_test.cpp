// Limits, and faults that need no guest.

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include "model/documents.h"
#include "support/command.h"
#include "support/kernels.h"
#include "support/results.h"

namespace tracegate {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string repeated(std::string_view text, std::size_t count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

using Limits = CommandTest;

TEST_F(Limits, AScenarioPastOneIsRefused) {
  const std::string start = "workload.builtin = 'read'\n";
  std::string tracers;
  for (int i = 0; i < 500; ++i)
    tracers += fmt::format("[[tracer]]\nname = 't{}'\ntype = 'perf-stat'\nevents = ['page-faults']\n", i);
  std::string sizes = "workload.size = [1";
  for (int size = 2; size <= 50; ++size) sizes += fmt::format(", {}", size);
  sizes += "]\n" + tracers;
  for (const auto& [text, words] : std::vector<std::pair<std::string, std::string>>{
           {"#" + repeated("x", 1 << 20), "limit of 1 MiB"},
           {repeated("a.", 400'000) + "a = 1", "more parts than the limit of 16"},
           {"[" + repeated("'a'.", 100'000) + "a]", "more parts than the limit of 16"},
           {"a = " + repeated("[", 100'000), "nested"},
           {repeated("[[tracer]]\n", 1001), "more tracers than the limit of 1,000"},
           {sizes, "25,050 cells, and the limit is 20,000"}}) {
    write("big.toml", start + text);
    const Ran ran = tracegate({"run", "big.toml"});
    EXPECT_TRUE(exited(ran, 2, words)) << words;
    EXPECT_LT(ran.errors.size(), 2000) << words;
  }
}

TEST_F(Limits, DotsInTextAreNoKeys) {
  const std::string dots = repeated(".", 40);
  write("dots.toml", fmt::format("# {0}\ndescription = \"\"\"\\\"\"\" {0} ' \"\"\"\"\nname = 'a{0}\\'\n"
                                 "workload.builtin = 'getppid' # it's {0}\n",
                                 dots));
  EXPECT_TRUE(exited(tracegate({"run", "dots.toml", "--time-budget", "0"}), 0));
}

TEST_F(Limits, AResultPastOneIsRefused) {
  write("deep.json", repeated("{\"a\":", 500'000));
  EXPECT_TRUE(exited(tracegate({"report", "deep.json"}), 2, "limit of 64 levels"));
  write("wide.json", "{" + repeated("\"a\":1,", 200'000));
  EXPECT_TRUE(exited(tracegate({"report", "wide.json"}), 2, "limit of 100,000"));
  fs::resize_file(write("huge.json", ""), std::uintmax_t{3} << 30);
  EXPECT_TRUE(exited(tracegate({"report", "huge.json"}), 2, "limit of 1024 MiB"));
}

TEST_F(Limits, TooManyProbesAreRefused) {
  write("probes.txt", repeated("p:a vfs_read\n", 20'001));
  write("bzImage", made_up::bzimage());
  EXPECT_TRUE(exited(tracegate({"validate", "probes.txt", "--kernel", "bzImage"}), 2, "20,001 trials"));
}

using HostFaults = CommandTest;

TEST_F(HostFaults, AWorkloadThatCrashesOrFloodsCostsOnlyItsCell) {
  write("crash.toml", "workload.command = ['sh', '-c', 'kill -SEGV $$']\n");
  write("flood.toml", "workload.command = ['yes']\n");
  write("flood-read.toml",
        "[workload]\ncommand = ['sh', '-c', '[ ! -e ran ] || exec yes; : > ran']\nmetrics.n = {regex = "
        "'(1)', unit = 'x'}\n");
  write("flood-step.toml", "workload = {command = ['true'], setup = ['yes']}\n");
  write("flood-server.toml", "workload = {command = ['sleep', '600'], server = ['yes']}\n");
  write("sound.toml", "workload.builtin = 'getppid'\n");
  create_folder(folder / "tmp");
  variables.push_back("TMPDIR=" + (folder / "tmp").string());
  const Judged endless = judged({"run", "flood.toml", "--timeout", "1s"});
  EXPECT_TRUE(has_status(endless.cell("flood/none"), Status::error, "--timeout"));
  fs::remove(folder / "flood.toml");

  const Judged ran = judged({"run", ".", "--time-budget", "0"});
  EXPECT_TRUE(has_status(ran.cell("crash/none"), Status::error, "SIGSEGV"));
  for (const char* path : {"flood-read/none", "flood-step/none", "flood-server/none"})
    EXPECT_TRUE(has_status(ran.cell(path), Status::error, "limit of 256 MiB"));
  EXPECT_TRUE(has_status(ran.cell("sound/none"), Status::fresh));
  EXPECT_THAT(list_folder(folder / "tmp"), testing::IsEmpty());
}

// A limit on the size of files fails a write half way, as a full disk does.
TEST_F(HostFaults, AFullDiskLeavesBaselinesWholeAndStillPrintsTheReport) {
  write("old.json", result_to_json(made_up::result()));
  write("new.json", result_to_json(made_up::result(made_up::guest("k"), 1200)));
  ASSERT_TRUE(exited(tracegate({"baseline", "accept", "old.json"}), 0));
  const fs::path baseline = folder / "baselines/k/instructions/read.json";
  const std::string before = read_file(baseline);

  EXPECT_TRUE(exited(shell("ulimit -f 1; \"$0\" baseline accept new.json"), 3, "cannot write"));
  EXPECT_EQ(read_file(baseline), before);
  EXPECT_THAT(list_folder(baseline.parent_path()), ElementsAre(baseline));

  const Ran compared = shell("ulimit -f 1; \"$0\" compare old.json new.json --out out");
  EXPECT_TRUE(exited(compared, 3, "cannot write out/result.json"));
  EXPECT_THAT(compared.output, HasSubstr("FAIL"));
  for (const fs::path& file : list_folder(folder / "out"))
    EXPECT_THAT(file.filename().string(), testing::AnyOf("junit.xml", "summary.md", "stacks.folded"));
}

TEST_F(HostFaults, AReportThatCannotBeWrittenCostsNoOther) {
  write("in.json", result_to_json(made_up::result()));
  create_folder(folder / "out/result.json");
  EXPECT_TRUE(exited(tracegate({"report", "in.json", "--out", "out"}), 3, "cannot write out/result.json"));
  EXPECT_TRUE(fs::exists(folder / "out/junit.xml"));
}

TEST_F(HostFaults, AnotherLocaleChangesNothing) {
  write("result.json", result_to_json(made_up::result(made_up::guest("k"), 1000.5, 2000.25)));
  write("half.toml", "workload.builtin = 'getppid'\ngate.tolerance = '0.5 %'\n");
  const Ran ran = shell(R"sh(localedef -i de_DE -f UTF-8 "$PWD/de_DE.UTF-8"
formats() { for format in text json csv html; do "$0" report result.json --format $format; done; }
formats > plain
export LOCPATH=$PWD LC_ALL=de_DE.UTF-8
[ "$(/usr/bin/printf %.1f 1)" = 1,0 ]
formats | cmp plain -
"$0" run half.toml --time-budget 0 --format json)sh");
  ASSERT_TRUE(exited(ran, 0));
  EXPECT_EQ(result_from_json(ran.output, "the output").cells[0].rules.gate.tolerance, 0.005);
}

class Packages : public CommandTest {
 protected:
  void SetUp() override { variables.push_back("TRACEGATE_CACHE=" + (folder / "cache").string()); }

  // Each kernel is 1 MiB.
  Ran fetch(const std::string& release) const {
    const fs::path package = folder / (release + ".deb");
    if (!fs::exists(package))
      made_up::write_package(package, "boot/vmlinuz-" + release,
                             made_up::bzimage(release) + repeated("x", 1 << 20));
    return tracegate({"kernel", "fetch", package});
  }

  Strings cached_releases() const {
    Strings releases;
    for (const fs::path& entry : list_folder(folder / "cache/kernels")) {
      if (const auto image = try_read_file(entry / "vmlinuz")) releases.push_back(image->substr(0x300, 3));
    }
    std::ranges::sort(releases);
    return releases;
  }
};

TEST_F(Packages, AnyPartOfASplitRpmLeadsToTheKernel) {
  made_up::write_rpm(folder, "kernel", {});
  made_up::write_rpm(folder, "kernel-rt-core", {{"lib/modules/rt/vmlinuz", made_up::bzimage("6.99.1-rt")}});
  const Strings fetch_meta{"kernel", "fetch", "kernel-6.99.1-1.x86_64.rpm"};
  EXPECT_TRUE(exited(tracegate(fetch_meta), 2, "put the kernel-core package"));
  made_up::write_rpm(folder, "kernel-core",
                     {{"lib/modules/plain/.vmlinuz.hmac", "0"},
                      {"lib/modules/plain/vmlinuz-virt.efi", "0"},
                      {"lib/modules/plain/vmlinuz", made_up::bzimage("6.99.1-plain")}});
  EXPECT_THAT(tracegate(fetch_meta).output, HasSubstr(" 6.99.1-plain "));
  made_up::write_rpm(folder, "kernel-core",
                     {{"lib/modules/plain/vmlinuz", made_up::bzimage("6.99.1-again")}});
  EXPECT_THAT(tracegate(fetch_meta).output, HasSubstr(" 6.99.1-again "));
}

TEST_F(Packages, ALinkInAnRpmIsNotTakenForTheKernel) {
  write("root/lib/modules/1/vmlinuz", made_up::bzimage("6.99.1-linked"));
  create_folder(folder / "root/boot");
  fs::create_symlink("../lib/modules/1/vmlinuz", folder / "root/boot/vmlinuz-1");
  write("spec",
        "Name: kernel\nVersion: 1\nRelease: 1\nSummary: test\nLicense: none\nAutoReqProv: no\n"
        "%description\n%files\n/boot/vmlinuz-1\n/lib/modules/1/vmlinuz\n");
  const Ran built = shell(R"sh(rpmbuild -bb --buildroot "$PWD/root" spec --define "_topdir $PWD/top" \
  --define "_dbpath $PWD/top" --define "_rpmdir $PWD" --define "_rpmfilename linked.rpm" \
  --define "_rpmformat 4")sh");
  ASSERT_TRUE(exited(built, 0));
  EXPECT_THAT(tracegate({"kernel", "fetch", "linked.rpm"}).output, HasSubstr(" 6.99.1-linked "));

  // The lead of a package in rpm's newer format.
  write("newer.rpm", read_file(folder / "linked.rpm").replace(4, 1, "\4"));
  EXPECT_TRUE(exited(tracegate({"kernel", "fetch", "newer.rpm"}), 2, "rpm2archive"));
}

TEST_F(Packages, OneThatIsCutShortIsRefusedAndNotCached) {
  std::string noise;
  for (int i = 0; i < 100'000; ++i) noise += std::to_string(i * 7919 % 10007);
  made_up::write_rpm(folder, "kernel-core", {{"boot/vmlinuz-1", made_up::bzimage() + noise}});
  made_up::write_package(folder / "linux.deb", "boot/vmlinuz-1", made_up::bzimage() + noise, "xz");
  for (const char* package : {"kernel-core-6.99.1-1.x86_64.rpm", "linux.deb"}) {
    fs::resize_file(folder / package, fs::file_size(folder / package) * 3 / 4);
    EXPECT_TRUE(exited(tracegate({"kernel", "fetch", package}), 2, "cannot take a kernel")) << package;
  }
  EXPECT_THAT(list_folder(folder / "cache/kernels"), testing::IsEmpty());
}

TEST_F(Packages, NoPathInOneLeadsOutOfTheCache) {
  write("image", made_up::bzimage());
  const Ran ran = shell(R"sh(for path in ../../../escaped/vmlinuz "$PWD/escaped/vmlinuz"; do
  tar --create --absolute-names --transform "s|image|$path|" --file data.tar image
  rm -f evil.deb && ar rc evil.deb data.tar
  "$0" kernel fetch evil.deb
done)sh");
  EXPECT_TRUE(exited(ran, 0));
  EXPECT_EQ(cached_releases().size(), 2);
  EXPECT_FALSE(fs::exists(folder / "escaped"));
}

TEST_F(Packages, TheCacheDropsWhatWasUsedLongestAgoAndNothingOfTheUsers) {
  variables.emplace_back("TRACEGATE_CACHE_SIZE=2.5 MiB");
  write("cache/kernels/my notes/a", repeated("x", 4 << 20));
  write("cache/snapshots/.tracegate-killed/state", "half");
  for (const char* release : {"6.1", "6.2", "6.1", "6.3"}) ASSERT_TRUE(exited(fetch(release), 0));
  EXPECT_THAT(cached_releases(), ElementsAre("6.1", "6.3"));
  EXPECT_TRUE(fs::exists(folder / "cache/kernels/my notes/a"));
  EXPECT_FALSE(fs::exists(folder / "cache/snapshots/.tracegate-killed"));
}

TEST_F(Packages, AFolderInTheCacheIsMeasuredAgainOnlyOnceItHasChanged) {
  variables.emplace_back("TRACEGATE_CACHE_SIZE=2.5 MiB");
  const fs::path headers = folder / "cache/headers/6.1.0-1-amd64";
  write(headers / "include/a.h", "small");
  ASSERT_TRUE(exited(fetch("6.1"), 0));
  write(headers / "include/a.h", repeated("x", 4 << 20));
  ASSERT_TRUE(exited(fetch("6.1"), 0));
  EXPECT_TRUE(fs::exists(headers));
  // As a use leaves it.
  fs::last_write_time(headers, fs::file_time_type::clock::now());
  ASSERT_TRUE(exited(fetch("6.1"), 0));
  EXPECT_FALSE(fs::exists(headers));
}

TEST_F(Packages, AKilledWriteIsRemovedFromAnEntryThatStays) {
  const fs::path whole = write("cache/facts/0123456789abcdef/0", "whole");
  write("cache/facts/0123456789abcdef/.partial-7", "half");
  ASSERT_TRUE(exited(fetch("6.1"), 0));
  EXPECT_THAT(list_folder(whole.parent_path()), ElementsAre(whole));
}

TEST_F(Packages, TheCacheKeepsWhatThisOrAnotherRunIsUsing) {
  variables.emplace_back("TRACEGATE_CACHE_SIZE=1KiB");
  ASSERT_TRUE(exited(fetch("6.1"), 0));
  Fd other_run = Fd::open(folder / "cache/locks/in-use", O_RDONLY);
  ASSERT_EQ(flock(other_run.get(), LOCK_SH), 0);
  ASSERT_TRUE(exited(fetch("6.2"), 0));
  EXPECT_THAT(cached_releases(), ElementsAre("6.1", "6.2"));
  other_run.close();
  ASSERT_TRUE(exited(fetch("6.3"), 0));
  EXPECT_THAT(cached_releases(), ElementsAre("6.3"));
  variables.back() = "TRACEGATE_CACHE_SIZE=lots";
  EXPECT_TRUE(exited(fetch("6.3"), 2, "not a size"));
}

using EarlierReports = CommandTest;

TEST_F(EarlierReports, NeverStandForARunThatFailed) {
  write("good.toml", "workload.builtin = 'getppid'\n");
  write("bad.toml", "workload.builtin = 'getpid'\n");
  const auto names = [&] {
    Strings found;
    for (const fs::path& file : list_folder(folder / "out")) found.push_back(file.filename());
    return found;
  };
  for (const Strings& failing : {Strings{"run", "bad.toml", "--out", "out"},
                                 {"run", "--out=out", "--no-such-option"},
                                 {"merge", "missing.json", "--out", "out"}}) {
    ASSERT_TRUE(exited(tracegate({"run", "good.toml", "--time-budget", "0", "--out", "out"}), 0));
    ASSERT_TRUE(exited(tracegate({"run", "--help", "--out", "out"}), 0));
    EXPECT_THAT(names(), testing::ElementsAre("junit.xml", "report.html", "result.json", "summary.md"));
    EXPECT_TRUE(exited(tracegate(failing), 2));
    EXPECT_THAT(names(), testing::AllOf(testing::SizeIs(4), testing::Each(testing::EndsWith(".previous"))));
  }
  write("out/validation.json", "{}");
  EXPECT_TRUE(exited(tracegate({"validate", "missing.bt", "--out", "out"}), 2));
  EXPECT_FALSE(fs::exists(folder / "out/validation.json"));
}

TEST_F(EarlierReports, OfAValidationGiveWayToItsReportAlone) {
  write("damaged.json", R"({"format": "tracegate-validation", "version": 1})");
  write("out/validation.json", "{}");
  write("out/result.json", "{}");
  EXPECT_TRUE(exited(tracegate({"report", "damaged.json", "--out", "out"}), 2));
  EXPECT_FALSE(fs::exists(folder / "out/validation.json"));
  EXPECT_TRUE(fs::exists(folder / "out/result.json"));
}

}  // namespace
}  // namespace tracegate
