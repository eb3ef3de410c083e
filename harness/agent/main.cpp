// tracegate-agent: runs beside the kernel under test, and answers one request.

#include <gnu/libc-version.h>
#include <sys/utsname.h>

#include <cstdio>
#include <cstdlib>

#include "agent/measured_process.h"
#include "agent/requests.h"
#include "agent/run_limits.h"
#include "agent/surroundings.h"
#include "agent/user_program.h"
#include "arch/architecture.h"
#include "base/error.h"
#include "base/invoker.h"
#include "model/kernel_report.h"
#include "sys/kernel_log.h"
#include "sys/lockdown.h"
#include "sys/machine.h"
#include "tracefs/undo/guardian.h"
#include "tracer/bpf/ebpf_reader.h"
#include "tracer/bpf/loader/running_loader.h"

namespace tracegate {
namespace {

// Raise this with any change that moves the figures of an unchanged kernel: it makes baselines stale.
constexpr unsigned method_version = 2;

Environment describe_environment(bool in_guest) {
  utsname system{};
  uname(&system);
  return {.release = system.release,
          .command_line = std::string(trim(try_read_file("/proc/cmdline").value_or(""))),
          .architecture = native_architecture().uname,
          .cpu_model = cpu_model_name(),
          .guest_cpu = in_guest ? cpu_identity() + " " + cpu_features() : "",
          .mitigations = active_mitigations(),
          .cpu_count = static_cast<unsigned>(online_cpus().size()),
          .compiler = COMPILER,
          .libc = std::string("glibc ") + gnu_get_libc_version(),
          .method = method_version};
}

std::vector<Capability> examine_tracers() {
  std::vector<Capability> capabilities;
  for (const TracerType& type : tracer_types()) {
    capabilities.push_back(Capability::from(type.schema.type, type.examine));
  }
  return capabilities;
}

// Notes the warnings and other reports that the kernel logs from construction on.
class KernelWatch {
 public:
  // Fills in `kernel_reports`, and with `from_boot` also `boot_reports`. Adds to an error what lockdown
  // refused.
  void report_in(Reply& reply, bool from_boot) {
    constexpr std::size_t longest_log = std::size_t{8} << 20;
    const std::string log = log_.read_new(longest_log);
    // An outside tool may say no more than "Operation not permitted".
    if (const Strings refused = lockdown_refusals(log); reply.outcome == Outcome::error && !refused.empty())
      reply.problem += "\nmeanwhile, " + describe_lockdown(lockdown_mode(), refused.back());
    reply.kernel_reports = find_kernel_reports(log);
    if (reply.kernel_reports.empty() && kernel_trouble_count() > troubles_before_)
      reply.kernel_reports = {"a warning whose text could not be read; as root, dmesg may show it"};
    if (!from_boot) return;
    reply.boot_reports = find_kernel_reports(KernelLog(KernelLog::From::boot).read_new(longest_log));
    std::erase_if(reply.boot_reports,
                  [&](const std::string& report) { return is_known_report(report, reply.kernel_reports); });
  }

 private:
  KernelLog log_;
  std::uint64_t troubles_before_ = kernel_trouble_count();
};

using Conclude = std::function<void(Reply)>;

void measure(const MeasureRequest& request, HostLink& link, const Conclude& conclude) {
  const SurroundingsInPlace surroundings(request.workload, link.in_guest());
  Bench bench{request, link, KernelSymbols(link.in_guest() ? mailbox::symbols_file : "")};
  const auto done = [&] { conclude({.outcome = Outcome::measured, .measurement = bench.measurement}); };
  if (request.footprint) {
    measure_footprint(bench);
    return done();
  }
  if (request.clock == Clock::instructions) return measure_instructions(bench, done);
  measure_wall_time(bench);
  done();
}

void answer(const Request& request, HostLink& link, const Conclude& conclude) {
  link.send({.environment = describe_environment(link.in_guest())});
  checked(chdir(request.folder.c_str()), "cannot enter the working folder");
  for (const std::string& variable : request.variables) {
    const std::size_t equals = variable.find('=');
    setenv(variable.substr(0, equals).c_str(), variable.substr(equals + 1).c_str(), 1);
  }
  if (request.measure) return measure(*request.measure, link, conclude);
  if (request.trial) {
    return try_probe(*request.trial, link, [&](const TrialOutcome& trial) {
      conclude({.outcome = Outcome::measured, .trial = trial});
    });
  }
  if (!request.fetch.empty()) {
    for (const Fetch& fetch : request.fetch) link.attach(fetch_here(fetch));
    return conclude({.outcome = Outcome::measured});
  }
  if (request.examine) return conclude({.outcome = Outcome::measured, .capabilities = examine_tracers()});
  conclude({.outcome = Outcome::measured, .exit_status = execute(request.command, link)});
}

void serve(std::string_view option) {
  HostLink link(option == "--guest");
  std::optional<Journal> journal;
  std::optional<KernelWatch> kernel;
  bool reports_boot = false;
  bool has_failed = false;
  const Conclude conclude = [&](Reply reply) {
    // What goes wrong in clearing up after a failure must not take its place.
    if (std::exchange(has_failed, has_failed || reply.outcome != Outcome::measured)) return;
    if (kernel) kernel->report_in(reply, reports_boot);
    link.send(reply);
  };
  try {
    const Request request = link.receive_request();
    if (option == guardian::option) journal_undo_steps(&journal.emplace(start_guardian()));
    catch_interrupts();
    if (request.measure || request.trial) {
      kernel.emplace();
      reports_boot = link.in_guest() && request.measure && request.measure->tracer.type == control_tracer;
      watch_for_overtime(request, link.in_guest(), conclude);
    }
    answer(request, link, conclude);
  } catch (const KernelLacks& error) {
    conclude({.outcome = Outcome::unsupported, .problem = error.what(), .kernel_lacks = true});
  } catch (const Unsupported& error) {
    conclude({.outcome = Outcome::unsupported, .problem = error.what()});
  } catch (const Interrupted&) {
    conclude({.outcome = Outcome::error, .problem = "interrupted"});
  } catch (const std::exception& error) {
    conclude({.outcome = Outcome::error, .problem = error.what()});
  }
  journal_undo_steps(nullptr);
}

}  // namespace
}  // namespace tracegate

int main(int argc, char** argv) {
  try {
    if (argc == 3 && argv[1] == tracegate::bpf_reader_option) {
      tracegate::serve_as_bpf_reader(argv[2]);
      return 0;
    }
    if (argc == 3 && argv[1] == tracegate::object_loader_option) {
      tracegate::serve_as_object_loader(argv[2] == std::string_view("guest"));
      return 0;
    }
    if (argc > 2 && argv[1] == tracegate::as_invoker_option) {
      tracegate::become_invoker();
      execvp(argv[2], argv + 2);
      throw tracegate::SystemError(std::string("cannot run ") + argv[2]);
    }
    tracegate::serve(argc > 1 ? argv[1] : "");
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tracegate-agent: %s\n", error.what());
    return 1;
  }
}
