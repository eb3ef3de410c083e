#include <bpf/bpf.h>
#include <fmt/format.h>

#include <set>

#include "base/fd.h"
#include "base/files.h"
#include "sys/bpf.h"
#include "sys/process.h"
#include "tracer/bpf/programs.h"

namespace tracegate {
namespace {

using namespace std::chrono_literals;

// With this variable set, bpftrace prints its name once every probe is attached.
constexpr std::string_view attached_signal = "__BPFTRACE_NOTIFY_PROBES_ATTACHED";

std::set<std::uint32_t> programs_held_by(pid_t pid) {
  std::set<std::uint32_t> ids;
  for (const fs::path& file : list_folder(fmt::format("/proc/{}/fdinfo", pid))) {
    const Strings words = split(try_read_file(file).value_or(""));
    const auto key = std::find(words.begin(), words.end(), "prog_id:");
    if (words.end() - key > 1) ids.insert(static_cast<std::uint32_t>(parse_unsigned(key[1]).value_or(0)));
  }
  return ids;
}

// A crash, or a header that is not there, says nothing against the script.
[[noreturn]] void throw_failure(const ExitStatus& status, const std::string& log) {
  if (contains(log, "file not found")) {
    throw Error("bpftrace lacks a header; a guest has only those that --carry takes there\n" +
                last_lines(log, 3));
  }
  if (!contains(log, "ERROR: "))
    throw Error(std::string(trim("bpftrace " + status.describe() + "\n" + last_lines(log, 3))));
  throw BpfRefused({{.stage = "script", .log = log}});
}

class Bpftrace : public BpfPrograms {
 public:
  explicit Bpftrace(const std::string& script)
      : script_(memory_file(script)),
        output_(memory_file("")),
        process_({.command = {"bpftrace", "-B", "none", "/proc/self/fd/3"},
                  .fds = {Launch::null_device, output_.get(), output_.get(), script_.get()},
                  .variables = variables_with({std::string(attached_signal) + "=1"}),
                  .stop_signal = SIGINT,
                  .grace = 20s,
                  // It misses a signal that comes between two of its polls.
                  .stop_repeat = 5s}) {
    while (!contains(reread(output_), attached_signal)) {
      const std::optional<ExitStatus> status = process_.wait(Deadline(100ms));
      if (status && status->success()) return;
      if (status) throw_failure(*status, reread(output_));
    }
    for (const std::uint32_t id : programs_held_by(process_.pid())) {
      if (Fd program(bpf_prog_get_fd_by_id(id)); program) programs_.push_back(std::move(program));
    }
    // Lets it get to its event loop, so that the rest of its start is not taken for hits.
    process_.wait(Deadline(50ms));
  }

  std::vector<ProgramRuns> totals() const override {
    std::vector<ProgramRuns> all;
    for (const Fd& program : programs_) {
      const BpfProgramKind kind = describe_bpf_program(program.get());
      const BpfRunCounts counts = bpf_run_counts(program.get());
      all.push_back({kind.name, kind.is_on_perf_event ? perf_event_section : "", true, counts.runs,
                     counts.misses.value_or(0), !counts.misses});
    }
    return all;
  }

  std::string finish() override {
    process_.stop();
    programs_.clear();
    Strings lines = split(reread(output_), "\n");
    std::erase_if(lines, [](const std::string& line) {
      return line == attached_signal || line.starts_with("Attaching ") || line.starts_with("Attached ");
    });
    return join(lines, "\n");
  }

 private:
  Fd script_;
  Fd output_;
  Process process_;
  std::vector<Fd> programs_;
};

}  // namespace

std::unique_ptr<BpfPrograms> attach_bpftrace(const std::string& script) {
  return std::make_unique<Bpftrace>(script);
}

}  // namespace tracegate
