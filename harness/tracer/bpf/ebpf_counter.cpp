// The type `ebpf` with `attach`: the programs of probes/count.bpf.c, and how they are attached.

#include <bpf/libbpf.h>
#include <count.h>
#include <fmt/format.h>
#include <sched.h>

#include <set>

#include "base/error.h"
#include "sys/bpf.h"
#include "sys/cpu_time.h"
#include "sys/machine.h"
#include "tracefs/tracefs.h"
#include "tracer/bpf/counting_object.h"
#include "tracer/bpf/ebpf.h"
#include "tracer/bpf/ebpf_reader.h"
#include "tracer/bpf/program_info.h"
#include "tracer/user_place.h"

namespace tracegate {
namespace {

using Kind = AttachPoint::Kind;

// libbpf would match a glob against all symbols, of which ftrace refuses some.
std::set<std::string> functions_matching(const std::string& pattern) {
  if (is_function_name(pattern, false)) return {pattern};
  std::set<std::string> functions;
  for (const std::string& line : split(Tracefs::open().read("available_filter_functions"), "\n")) {
    const std::string name = line.substr(0, line.find(' '));
    if (matches_glob(name, pattern) && !name.starts_with("__ftrace_invalid")) functions.insert(name);
  }
  if (functions.empty()) throw Error(fmt::format("no function that ftrace can trace matches '{}'", pattern));
  return functions;
}

bpf_link* attach_multi(const bpf_program* program, const std::string& pattern, bool on_return) {
  const std::set<std::string> functions = functions_matching(pattern);
  std::vector<const char*> names;
  names.reserve(functions.size());
  for (const std::string& function : functions) names.push_back(function.c_str());
  const bpf_kprobe_multi_opts options{
      .sz = sizeof options, .syms = names.data(), .cnt = names.size(), .retprobe = on_return};
  return bpf_program__attach_kprobe_multi_opts(program, nullptr, &options);
}

bpf_link* attach_in_kernel(const bpf_program* program, const AttachPoint& point, bool on_return) {
  if (point.is_trampoline() || point.kind == Kind::tp_btf) return bpf_program__attach_trace(program);
  if (point.is_multi()) return attach_multi(program, point.target, on_return);
  if (point.kind == Kind::raw_tracepoint) {
    return bpf_program__attach_raw_tracepoint(program, point.target.c_str());
  }
  if (point.kind == Kind::tracepoint) {
    const Strings parts = split(point.target, "/");
    return bpf_program__attach_tracepoint(program, parts[0].c_str(), parts[1].c_str());
  }
  bpf_link* const link = bpf_program__attach_kprobe(program, on_return, point.target.c_str());
  if (link == nullptr && errno == EINVAL) throw_bpf_error(describe_refused_kprobe(point.target));
  return link;
}

// One link for each place, where a name has several.
std::vector<BpfLink> attach_program(const bpf_program* program, const AttachPoint& point, bool on_return,
                                    const Attachment& attachment) {
  std::vector<BpfLink> links;
  const auto keep = [&](bpf_link* link) {
    if (link == nullptr) throw_bpf_error("cannot attach to " + point.target);
    links.emplace_back(link);
  };
  if (!point.in_user_space()) {
    keep(attach_in_kernel(program, point, on_return));
    return links;
  }
  const fs::path binary =
      point.binary.empty() ? attachment.program : binary_to_probe(point.binary, attachment.program);
  const auto find_places = point.kind == Kind::usdt ? marker_places : function_places;
  for (const UserPlace& place : find_places(binary, point.target)) {
    const bpf_uprobe_opts options{
        .sz = sizeof options, .ref_ctr_offset = place.semaphore_offset, .retprobe = on_return};
    // In every process, since a uprobe for one pid is not inherited. The program does the filtering.
    keep(bpf_program__attach_uprobe_opts(program, -1, binary.c_str(), place.offset, &options));
  }
  return links;
}

class BpfCounter : public Tracer {
 public:
  explicit BpfCounter(const Attachment& attachment)
      : point_(parse_attach_point(attachment.settings.text("attach")).value()) {
    require_attach_kind(point_.kind);
    require_kernel_btf();
    const Settings& settings = attachment.settings;
    const bool timed = settings.flag("latency");
    const auto buffer_kb = static_cast<std::uint32_t>(settings.count("buffer_kb").value_or(4096));
    bpf_map* const output = prepare_output(settings.text("output"), buffer_kb);
    programs_ =
        timed ? timing_programs() : std::vector{output ? sending_program(output) : counting_program()};
    if (!timed) bpf_map__set_max_entries(object_.map("entered"), 1);
    try {
      load(attachment.pid, attachment.symbols);
      if (output) start_reader(output, buffer_kb, attachment.pid.has_value(), attachment.in_guest);
      for (const bpf_program* program : programs_) {
        const bool on_return = timed ? program == programs_.front() : point_.is_return();
        for (BpfLink& link : attach_program(program, point_, on_return, attachment)) {
          links_.push_back(std::move(link));
        }
      }
    } catch (const Error&) {
      require_target(point_, attachment.symbols);
      throw;
    }
  }

  void start() override { at_start_ = totals(); }

  Observation stop() override {
    Observation observation = totals();
    observation.seen -= at_start_.seen;
    observation.lost -= at_start_.lost;
    observation.skipped -= at_start_.skipped;
    observation.latency = observation.latency.since(at_start_.latency);
    return observation;
  }

  // A trap takes a hundred times as long as the call that it watches.
  std::uint64_t longest_round() const override {
    return point_.in_user_space() ? 5'000 : Tracer::longest_round();
  }

  std::optional<std::uint64_t> consumer_cpu_ns() const override {
    return reader_ ? process_cpu_ns(reader_->pid()) : std::nullopt;
  }

  void drain() override {
    if (reader_) reader_->catch_up();
  }

 private:
  bpf_program* counting_program() const {
    if (point_.in_user_space()) return object_.program("count_uprobe");
    if (point_.is_multi()) return object_.program("count_multi");
    if (point_.is_kprobe()) return object_.program(point_.is_return() ? "count_kretprobe" : "count_kprobe");
    if (point_.is_trampoline()) return object_.program(point_.is_return() ? "count_fexit" : "count_fentry");
    if (point_.kind == Kind::tp_btf) return object_.program("count_tp_btf");
    return object_.program(point_.kind == Kind::tracepoint ? "count_tracepoint" : "count_raw_tracepoint");
  }

  // The return comes first, so that no entry is recorded whose return would be missed.
  std::vector<bpf_program*> timing_programs() const {
    if (point_.is_trampoline()) return {object_.program("time_fexit"), object_.program("time_fentry")};
    return {object_.program("time_kretprobe"), object_.program("time_kprobe")};
  }

  // Null if the hits are only counted.
  bpf_map* prepare_output(const std::string& output, std::uint32_t buffer_kb) const {
    bpf_map* const wanted = output.empty()            ? nullptr
                            : output == "ring-buffer" ? object_.map("ring")
                                                      : object_.map("perf_buffers");
    for (bpf_map* map : {object_.map("ring"), object_.map("perf_buffers")})
      bpf_map__set_autocreate(map, map == wanted);
    bpf_map__set_max_entries(object_.map("ring"), buffer_kb * 1024);
    return wanted;
  }

  bpf_program* sending_program(const bpf_map* output) const {
    bpf_program* const program =
        object_.program(output == object_.map("ring") ? "send_to_ring" : "send_to_perf");
    bpf_program__set_type(program, bpf_program__type(counting_program()));
    bpf_program__set_expected_attach_type(program, bpf_program__expected_attach_type(counting_program()));
    return program;
  }

  // BTF has one name for a function, which may have several: a system call without arguments does.
  void set_target(bpf_program* program, KernelSymbols& symbols) const {
    if (bpf_program__set_attach_target(program, 0, point_.target.c_str()) == 0) return;
    const std::string usual = symbols.usual_name(point_.target).value_or(point_.target);
    if (bpf_program__set_attach_target(program, 0, usual.c_str()) != 0)
      throw Error(fmt::format("the kernel's BTF does not describe '{}'", point_.target));
  }

  void load(std::optional<pid_t> root, KernelSymbols& symbols) {
    bpf_program* program = nullptr;
    bpf_object__for_each_program(program, object_.get()) {
      const bool wanted = std::find(programs_.begin(), programs_.end(), program) != programs_.end();
      bpf_program__set_autoload(program, wanted);
      if (wanted && bpf_program__type(program) == BPF_PROG_TYPE_TRACING) set_target(program, symbols);
    }
    if (root) {
      object_.watch_only(static_cast<unsigned>(kernel_pid(*root)));
      bpf_program__set_autoload(object_.program("follow_fork"), true);
    }
    object_.load();
    if (root && !links_.emplace_back(bpf_program__attach(object_.program("follow_fork")))) {
      throw_bpf_error("cannot attach to sched_process_fork");
    }
  }

  void start_reader(const bpf_map* output, std::uint32_t buffer_kb, bool is_filtered, bool in_guest) {
    reader_.emplace(bpf_map__fd(output), buffer_kb);
    // SCHED_BATCH never preempts on wake-up. Otherwise tiny differences in timing decide whether the reader
    // preempts the workload, which moves the cost by a tenth.
    if (const sched_param plain{}; in_guest)
      checked(sched_setscheduler(reader_->pid(), SCHED_BATCH, &plain), "cannot set the reader's policy");
    if (is_filtered) return;
    if (!in_initial_pid_namespace()) {
      throw Unsupported("the reader's own events cannot be left out here; share the host's pid namespace");
    }
    object_.leave_out(reader_->pid());
  }

  Observation totals() const {
    std::vector<count_totals> per_cpu(checked(libbpf_num_possible_cpus(), "cannot count the CPUs"));
    const std::uint32_t key = 0;
    checked(bpf_map__lookup_elem(object_.map("totals"), &key, sizeof key, per_cpu.data(),
                                 per_cpu.size() * sizeof(count_totals), 0),
            "cannot read the BPF counts");
    Observation sums;
    for (const count_totals& cpu : per_cpu) {
      sums.seen += cpu.hits;
      sums.lost += cpu.lost;
      for (unsigned power = 0; power < COUNT_BUCKETS; ++power) {
        const std::uint64_t low = std::uint64_t{1} << power;
        sums.latency.add(
            {power == 0 ? 0 : low, low + (low - 1), cpu.bucket_hits[power], cpu.bucket_ns[power]});
      }
    }
    if (reader_) sums.seen = reader_->catch_up();
    for (const bpf_program* program : programs_) {
      const ProgramRuns runs = bpf_runs(bpf_program__fd(program), "");
      sums.skipped += runs.misses;
      sums.lost_is_unknown = runs.misses_are_unknown;
    }
    return sums;
  }

  AttachPoint point_;
  CountingObject object_;
  std::vector<bpf_program*> programs_;
  std::optional<BpfReader> reader_;
  std::vector<BpfLink> links_;
  Observation at_start_;
};

}  // namespace

std::unique_ptr<Tracer> attach_bpf_counter(const Attachment& attachment) {
  return attach_as<BpfCounter>(attachment);
}

}  // namespace tracegate
