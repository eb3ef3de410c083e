#include <bpf/libbpf.h>
#include <count.h>
#include <count.skel.h>
#include <fmt/core.h>

#include "base/error.h"
#include "sys/bpf.h"
#include "tracer/ebpf.h"

namespace tracegate {
namespace {

using Kind = AttachPoint::Kind;

class BpfCounter : public Tracer {
 public:
  explicit BpfCounter(const Attachment& attachment) : skeleton_(count_bpf__open(), count_bpf__destroy) {
    if (!skeleton_) throw_bpf_error("cannot open the counting program");
    const AttachPoint point = parse_attach_point(attachment.settings.text("attach")).value();
    require_attach_kind(point.kind);
    require_kernel_btf();
    const bool timed = attachment.settings.flag("latency");
    programs_ = timed ? timing_programs(point) : std::vector{counting_program(point.kind)};
    if (!timed) bpf_map__set_max_entries(skeleton_->maps.entered, 1);
    try {
      load(point, attachment.pid);
      for (const bpf_program* program : programs_) keep(attach(program, point), point.target);
    } catch (const Error&) {
      require_target(point, attachment.symbols);
      throw;
    }
  }

  void start() override { at_start_ = totals(); }

  Observation stop() override {
    Observation observation = totals();
    observation.seen -= at_start_.seen;
    observation.lost -= at_start_.lost;
    observation.latency = observation.latency.since(at_start_.latency);
    return observation;
  }

 private:
  bpf_program* counting_program(Kind kind) const {
    const auto& all = skeleton_->progs;
    const std::array by_kind{all.count_kprobe, all.count_kretprobe,  all.count_fentry,
                             all.count_fexit,  all.count_tracepoint, all.count_raw_tracepoint};
    return by_kind.at(static_cast<std::size_t>(kind));
  }

  // The return comes first, so that no entry is recorded whose return would be missed.
  std::vector<bpf_program*> timing_programs(const AttachPoint& point) const {
    const auto& all = skeleton_->progs;
    if (point.needs_trampoline()) return {all.time_fexit, all.time_fentry};
    return {all.time_kretprobe, all.time_kprobe};
  }

  void load(const AttachPoint& point, std::optional<pid_t> root) {
    bpf_program* program = nullptr;
    bpf_object__for_each_program(program, skeleton_->obj) {
      const bool wanted = std::find(programs_.begin(), programs_.end(), program) != programs_.end();
      bpf_program__set_autoload(program, wanted);
      if (wanted && point.needs_trampoline() &&
          bpf_program__set_attach_target(program, 0, point.target.c_str()) != 0) {
        throw_bpf_error(fmt::format("the kernel's BTF does not describe '{}'", point.target));
      }
    }
    if (root) {
      const auto pid = static_cast<unsigned>(kernel_pid(*root));
      skeleton_->rodata->only_members = 1;
      skeleton_->bss->members[pid / 64] = std::uint64_t{1} << pid % 64;
      bpf_program__set_autoload(skeleton_->progs.follow_fork, true);
    }
    if (count_bpf__load(skeleton_.get()) != 0) throw_bpf_error("cannot load the counting program");
    if (root) keep(bpf_program__attach(skeleton_->progs.follow_fork), "sched_process_fork");
  }

  static bpf_link* attach(const bpf_program* program, const AttachPoint& point) {
    if (point.needs_trampoline()) return bpf_program__attach_trace(program);
    if (point.kind == Kind::raw_tracepoint)
      return bpf_program__attach_raw_tracepoint(program, point.target.c_str());
    if (point.kind == Kind::tracepoint) {
      const Strings parts = split(point.target, "/");
      return bpf_program__attach_tracepoint(program, parts[0].c_str(), parts[1].c_str());
    }
    const bool on_return = std::string_view(bpf_program__section_name(program)) == "kretprobe";
    bpf_link* const link = bpf_program__attach_kprobe(program, on_return, point.target.c_str());
    if (link == nullptr && errno == EINVAL) throw_bpf_error(describe_refused_kprobe(point.target));
    return link;
  }

  void keep(bpf_link* link, const std::string& target) {
    if (link == nullptr) throw_bpf_error("cannot attach to " + target);
    links_.emplace_back(link);
  }

  Observation totals() const {
    std::vector<count_totals> per_cpu(checked(libbpf_num_possible_cpus(), "cannot count the CPUs"));
    const std::uint32_t key = 0;
    checked(bpf_map__lookup_elem(skeleton_->maps.totals, &key, sizeof key, per_cpu.data(),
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
    for (const bpf_program* program : programs_) sums.lost += bpf_run_counts(program).misses;
    return sums;
  }

  std::unique_ptr<count_bpf, void (*)(count_bpf*)> skeleton_;
  std::vector<bpf_program*> programs_;
  std::vector<BpfLink> links_;
  Observation at_start_;
};

}  // namespace

std::unique_ptr<Tracer> attach_bpf_counter(const Attachment& attachment) {
  return attach_as<BpfCounter>(attachment);
}

}  // namespace tracegate
