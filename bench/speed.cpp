// How long the user waits.

#include <fmt/format.h>

#include "base/error.h"
#include "kernel/packages/package.h"
#include "markdown.h"
#include "parts.h"
#include "target/guest/qemu.h"
#include "tool.h"

namespace tracegate::bench {
namespace {

using namespace std::chrono_literals;

constexpr const char* newer_kernel = "debian:6.12";

// The seconds that each of several runs took.
class Timings {
 public:
  // Returns the command's output.
  std::string time(const Strings& command, const Strings& variables = {}) {
    const auto start = std::chrono::steady_clock::now();
    std::string output = output_of(command, variables);
    seconds_.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    std::ranges::sort(seconds_);
    return output;
  }

  double median() const { return seconds_.at(seconds_.size() / 2); }
  std::string text() const {
    return fmt::format("{:.2f} s ({:.2f} to {:.2f})", median(), seconds_.front(), seconds_.back());
  }

 private:
  std::vector<double> seconds_;
};

MarkdownTable speed_table() {
  return MarkdownTable({"What", ">Measured"});
}

fs::path powering_off(const TempFolder& scratch) {
  fs::path initramfs = scratch.path() / "initramfs";
  write_file_atomically(initramfs, make_initramfs(read_file(built_file("bench/power-off"))));
  return initramfs;
}

void time_boot(Timings& timings, Acceleration acceleration, const fs::path& image,
               const fs::path& initramfs) {
  const std::string console = timings.time(
      Strings{find_qemu(x86_64_architecture())} + machine_arguments(x86_64_architecture(), acceleration) +
      Strings{"-serial", "stdio", "-kernel", image, "-initrd", initramfs, "-append",
              kernel_command_line(x86_64_architecture(), acceleration, "")});
  // QEMU exits with 0 after a panic too.
  if (!contains(console, "Power down")) throw Error("the plain boot failed\n" + last_lines(console, 12));
}

}  // namespace

void exec_speed() {
  constexpr int runs = 5;
  const Strings exec = tracegate_command({"exec", "--kernel", newer_kernel, "--", "true"});
  const fs::path image = fetch(newer_kernel).image;
  const TempFolder scratch;
  const fs::path initramfs = powering_off(scratch);
  output_of(exec);

  // In turns, so that a change of load falls on all alike.
  Timings warm;
  Timings plain;
  Timings counting;
  for (int i = 0; i < runs; ++i) {
    warm.time(exec);
    time_boot(plain, Acceleration::emulation, image, initramfs);
    time_boot(counting, Acceleration::counting, image, initramfs);
  }
  const double ratio = plain.median() / warm.median();
  MarkdownTable table = speed_table();
  table.add({fmt::format("`exec --kernel {} -- true`, warm", newer_kernel), warm.text()},
            {"under 1 s", warm.median() < 1});
  table.add({"Plain QEMU boot", plain.text()});
  table.add({"The same boot with `-icount`", counting.text()});
  table.add({"Plain boot over `exec`", fmt::format("{:.1f}x", ratio)}, {"at least 5x", ratio >= 5});
  print_paragraph(fmt::format("Median and range of {} runs.", runs));
  table.print();
}

void scenario_speed() {
  constexpr int runs = 5;
  const TempFolder reports;
  const Strings command = tracegate_command(
      {"run", "--kernel", newer_kernel, "--no-baseline", "--out", reports.path(), scenario_file("read")});
  output_of(command);
  Timings warm;
  for (int i = 0; i < runs; ++i) warm.time(command);
  const double memory = usage_of(command).peak_mib;

  MarkdownTable table = speed_table();
  table.add({fmt::format("`run --kernel {} scenarios/read.toml`, warm", newer_kernel), warm.text()},
            {"under 5 s", warm.median() < 5});
  table.add({"Peak resident memory of the `tracegate` process", fmt::format("{:.1f} MiB", memory)},
            {"under 100 MiB", memory < 100});
  print_paragraph(fmt::format("Median and range of {} runs; memory is from one more.", runs));
  table.print();
}

void validation_speed() {
  constexpr int runs = 5;
  const TempFolder scratch;
  const auto validate = [&](const Strings& probes) {
    return tracegate_command(Strings{"validate", "--kernel", newer_kernel, "--out", scratch.path()} + probes);
  };
  const Strings one = validate({"-e", "p:opens do_sys_openat2 path=+0($arg2):ustring"});
  // A probe that never fires takes a second trial, to see what does.
  const Strings unexercised = validate({"-e", "p:restart kernel_restart"});
  const std::string lines = firing_probes(100);
  write_file_atomically(scratch.path() / "probes", lines);

  const Strings agent =
      validate({"--agent", fs::exists("/usr/sbin/opensnoop") ? "opensnoop" : "opensnoop-libbpf"});

  output_of(unexercised);
  Timings loader;
  Timings firing;
  Timings idle;
  for (int i = 0; i < runs; ++i) {
    firing.time(one);
    idle.time(unexercised);
    loader.time(agent);
  }
  const fs::path image = fetch(newer_kernel).image;
  const fs::path initramfs = powering_off(scratch);
  Timings hundred;
  Timings plain;
  for (int i = 0; i < 3; ++i) {
    hundred.time(validate({"--strict", scratch.path() / "probes"}));
    time_boot(plain, Acceleration::emulation, image, initramfs);
  }
  const double boots = hundred.median() / plain.median();
  std::string following;
  for (const std::string& line : split(lines, "\n")) following += line + " top=+0($stack)\n";
  write_file_atomically(scratch.path() / "probes", following);
  Timings apart;
  apart.time(validate({"--strict", scratch.path() / "probes"}));

  MarkdownTable table = speed_table();
  table.add({"One probe that fires", firing.text()}, {"under 3 s", firing.median() < 3});
  table.add({"One probe that does not", idle.text()}, {"under 3 s", idle.median() < 3});
  table.add({"One agent, Debian's `opensnoop`", loader.text()}, {"under 10 s", loader.median() < 10});
  table.add({fmt::format("{} probes that fire", split(lines, "\n").size()), hundred.text()});
  table.add({"Plain QEMU boot", plain.text()});
  table.add({"The hundred, in plain boots", fmt::format("{:.1f}", boots)}, {"at most 3.5", boots <= 3.5});
  table.add({"The same probes, each following a pointer", apart.text()});
  print_paragraph(fmt::format(
      "Median and range of {} runs for one probe or agent, and of 3 for the rest; the last row is one run.",
      runs));
  table.print();
}

void quickstart_speed() {
  constexpr int runs = 3;
  output_of({source_file("scripts/build"), "tracegate"});
  Timings cold;
  bool drifted = false;
  for (int i = 0; i < runs; ++i) {
    const ColdCache cache;
    drifted =
        contains(cold.time({source_file("scripts/quickstart")}, cache.variables()), "Debian has moved on");
  }
  MarkdownTable table = speed_table();
  table.add({"`scripts/quickstart`, built, no snapshots", cold.text()}, {"under 120 s", cold.median() < 120});
  print_paragraph(fmt::format("Median and range of {} runs. {}", runs,
                              drifted ? "Debian had moved past the baselines, so each ran the suite twice."
                                      : "The baselines were current, so each ran the suite once."));
  table.print();
}

}  // namespace tracegate::bench
