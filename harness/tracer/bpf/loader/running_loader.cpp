#include "tracer/bpf/loader/running_loader.h"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/messages.h"
#include "sys/bpf.h"
#include "sys/cgroups.h"
#include "sys/lockdown.h"
#include "tracer/bpf/script_headers.h"

namespace tracegate {
namespace {

using namespace std::chrono_literals;

// With this variable set, bpftrace prints its name once every probe is attached.
constexpr std::string_view attached_signal = "__BPFTRACE_NOTIFY_PROBES_ATTACHED";

constexpr const char* script_file = "/proc/self/fd/3";

// In the process that loads an object. Orders go by send and recv, out of the sight of probes on read and
// write.
constexpr int request_fd = 3;
constexpr int orders_fd = 4;

// A crash, or a header that is not there, says nothing against the script.
Refusal refusal_by_bpftrace(const ExitStatus& status, const std::string& log) {
  if (contains(log, "file not found"))
    throw Error(std::string(lacks_a_header) + "; install it here, or take it along with --carry\n" +
                last_lines(log, 3));
  // The second is Clang's, of the script's definitions or a header that it includes.
  if (!contains(log, "ERROR: ") && !contains(log, ": error: "))
    throw Error(std::string(trim("bpftrace " + status.describe() + "\n" + last_lines(log, 3))));
  return {.stage = "script", .log = log};
}

// BEGIN and END are programs too, which bpftrace itself makes run.
bool is_bpftraces_own(const BpfProgram& program) {
  if (!program.places.empty())
    return program.places[0].is_in_user_space() &&
           is_one_of(program.name, {"BEGIN", "END", "BEGIN_trigger", "END_trigger"});
  const Strings words = split(to_lower(program.name), "_");
  return std::ranges::any_of(words, [](const std::string& word) {
    return is_one_of(word, {"begin", "end", "self"});
  });
}

Reply load_object(const TrialRequest& request, bool in_guest, std::unique_ptr<BpfPrograms>& programs) {
  try {
    programs = attach_object(request.object, request.object_setup, RingSize::ample,
                             in_guest ? Reach::sampling : Reach::named_places);
    return {.trial = TrialOutcome{.loading = {.programs = programs->programs()}}};
  } catch (const BpfRefused& refused) {
    return {.trial = TrialOutcome{.refusals = refused.refusals}};
  } catch (const std::runtime_error& error) {
    return {.problem = error.what()};
  }
}

}  // namespace

void serve_as_object_loader(bool in_guest) {
  std::unique_ptr<BpfPrograms> programs;
  const Request request = request_from_json(reread(Fd(request_fd)));
  write_all(STDOUT_FILENO, reply_to_json(load_object(request.trial.value(), in_guest, programs)) + "\n",
            "the report");
  for (char order = 0; programs && recv(orders_fd, &order, 1, 0) == 1;) {
    const std::uint64_t lost = take_lost(programs->buffers());
    checked(send(orders_fd, &lost, sizeof lost, MSG_NOSIGNAL), "cannot answer the agent");
  }
}

RunningLoader::RunningLoader(const TrialRequest& request, bool in_guest) {
  require_bpf();
  if (!request.agent.empty()) {
    start_agent({.command = request.agent, .folder = request.loader_folder},
                {.instruments = request.instruments}, in_guest);
  } else if (!request.script.empty()) {
    start_bpftrace(request);
  } else {
    start_object(request, in_guest);
  }
}

RunningLoader::RunningLoader(const Launch& agent, LoaderOptions options, bool in_guest) {
  require_bpf();
  start_agent(agent, std::move(options), in_guest);
}

void RunningLoader::start_agent(Launch launch, LoaderOptions options, bool in_guest) {
  if (in_guest) mount_root_cgroup();
  // Some agents end when their input does.
  FdPair input = make_socket_pair(SOCK_STREAM);
  input_ = std::move(input.ours);
  launch.fds = {input.theirs.get(), output_.get(), output_.get()};
  if (launch.stop_signal == SIGKILL) launch.stop_signal = SIGINT;
  launch.grace = 3s;
  // A guest's idle time costs next to nothing.
  options.rest = in_guest ? 2500ms : 1200ms;
  loader_.emplace(launch, options);
  if (loader().ended_after_resting() && loader().process().wait().value().success()) {
    options.rest = 50ms;
    forget_output();
    loader_.emplace(launch, options);
  }
  loading_ = loader().loading();
  loading_.ending = ending();
  for (std::size_t i = 0; i < loading_.programs.size(); ++i) watched_.emplace_back(i);
  const auto is_attached = [](const BpfProgram& program) { return !program.places.empty(); };
  const bool has_failed = loading_.recovered < loading_.failures.size();
  const bool ended_well = !loading_.ending.empty() && loader().process().wait().value().success();
  if (loading_.ending.empty() || ended_well) {
    // Netlink attaches out of our sight, so a program with no place may still run.
    if (!loading_.programs.empty() && (!has_failed || std::ranges::any_of(loading_.programs, is_attached)))
      return;
    if (!has_failed && std::ranges::any_of(loading_.dropped, is_attached)) return;
  }
  refusals_ = {has_failed ? loading_.failures.back() : Refusal{.stage = "agent"}};
}

void RunningLoader::start_bpftrace(const TrialRequest& request) {
  require_readable_kernel("bpftrace to read the kernel");
  input_ = memory_file(request.script);
  Strings variables = request.script_variables;
  variables.push_back(std::string(attached_signal) + "=1");
  loader_.emplace(Launch{.command = {"bpftrace", "-B", "none", script_file},
                         .fds = {Launch::null_device, output_.get(), output_.get(), input_.get()},
                         .folder = request.loader_folder,
                         .variables = variables_with(variables),
                         .stop_signal = SIGINT,
                         .grace = 20s,
                         // It misses a signal that comes between two of its polls.
                         .stop_repeat = 5s},
                  LoaderOptions{.instruments = request.instruments,
                                .says_ready = [&] { return contains(reread(output_), attached_signal); }});
  // Lets it get to its event loop, so that the rest of its start is not taken for hits.
  const std::optional<ExitStatus> status = loader().process().wait(Deadline(50ms));
  loading_ = loader().loading();
  loading_.ending = ending();
  if (status && !status->success()) refusals_ = {refusal_by_bpftrace(*status, reread(output_))};
  std::erase_if(loading_.dropped, is_bpftraces_own);
  const std::vector<BpfProgram> all = std::exchange(loading_.programs, {});
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (is_bpftraces_own(all[i])) continue;
    watched_.emplace_back(i);
    BpfProgram& program = loading_.programs.emplace_back(all[i]);
    program.is_timer = !program.places.empty() && program.places[0].kind == BpfPlace::Kind::perf_event &&
                       std::ranges::any_of(request.timer_names, [&](const std::string& pattern) {
                         return matches_glob(program.name, pattern);
                       });
  }
  const auto is_attached = [](const BpfProgram& program) { return !program.places.empty(); };
  if (refusals_.empty() && std::ranges::none_of(loading_.programs, is_attached) &&
      std::ranges::none_of(loading_.dropped, is_attached))
    refusals_ = {{.stage = "script", .log = output()}};
}

void RunningLoader::start_object(const TrialRequest& request, bool in_guest) {
  input_ = memory_file(request_to_json({.trial = request}));
  const Fd report = memory_file("");
  FdPair orders = make_socket_pair(SOCK_SEQPACKET);
  orders_ = std::move(orders.ours);
  const std::string self = fmt::format("/proc/{}/exe", getpid());
  loader_.emplace(
      Launch{.command = {self, std::string(object_loader_option), in_guest ? "guest" : "live"},
             .fds = {Launch::null_device, report.get(), output_.get(), input_.get(), orders.theirs.get()},
             .folder = request.loader_folder},
      LoaderOptions{.instruments = request.instruments,
                    .says_ready = [&] { return reread(report).ends_with('\n'); }});
  if (!reread(report).ends_with('\n'))
    throw Error(fmt::format("the process that loads the object {}\n{}", ending(), last_lines(output(), 3)));
  Reply reply;
  merge_reply_part(reread(report), reply);
  if (!reply.trial) throw Error(reply.problem);
  loading_ = loader().loading();
  refusals_ = reply.trial->refusals;
  // It may not have closed them yet.
  if (!refusals_.empty()) return append(loading_.dropped, std::exchange(loading_.programs, {}));
  merge_report(reply.trial->loading.programs);
}

// Our loader knows the programs that it has left out, and the watch knows more of the rest.
void RunningLoader::merge_report(const std::vector<BpfProgram>& reported) {
  const std::vector<BpfProgram> seen = std::exchange(loading_.programs, reported);
  for (BpfProgram& program : loading_.programs) {
    const auto found = std::ranges::find_if(seen, [&](const BpfProgram& one) {
      const bool is_taken = std::ranges::count(watched_, static_cast<std::size_t>(&one - seen.data())) > 0;
      return !is_taken && one.name == (one.functions.empty() ? program.name.substr(0, 15) : program.name);
    });
    watched_.emplace_back(found == seen.end() ? std::nullopt : std::optional(found - seen.begin()));
    if (found == seen.end()) continue;
    const BpfProgram own = std::exchange(program, *found);
    program.name = own.name;
    program.left_out = own.left_out;
    if (program.places.empty()) program.places = own.places;
  }
}

std::string RunningLoader::output() const {
  Strings lines = split(reread(output_), "\n");
  std::erase_if(lines, [&](const std::string& line) {
    return line == attached_signal || matches_glob(line, "Attach[ie][nd]* [0-9]* probe*");
  });
  return replace_all(join(lines, "\n"), std::string(script_file) + ":", "line ");
}

void RunningLoader::forget_output() const {
  checked(ftruncate(output_.get(), 0), "cannot empty a file");
  lseek(output_.get(), 0, SEEK_SET);
}

std::string RunningLoader::ending() {
  return loader().has_ended() ? loader().process().wait().value().describe() : "";
}

std::vector<ProgramRuns> RunningLoader::totals() const {
  const std::vector<ProgramRuns> seen = loader().totals();
  std::vector<ProgramRuns> all;
  all.reserve(watched_.size());
  for (const std::optional<std::size_t>& index : watched_)
    all.push_back(index ? seen.at(*index) : ProgramRuns());
  return all;
}

std::uint64_t RunningLoader::drain() const {
  const char order = 1;
  std::uint64_t lost = 0;
  if (orders_ && (send(orders_.get(), &order, 1, MSG_NOSIGNAL) != 1 ||
                  recv(orders_.get(), &lost, sizeof lost, 0) != sizeof lost))
    throw Error(
        std::string(trim("the process that loaded the object has ended\n" + last_lines(output(), 3))));
  return lost;
}

std::unique_ptr<BpfPrograms> attach_bpftrace(const TrialRequest& request) {
  auto running = std::make_unique<RunningLoader>(request, false);
  if (!running->refusals().empty()) throw BpfRefused(running->refusals());
  return running;
}

}  // namespace tracegate
