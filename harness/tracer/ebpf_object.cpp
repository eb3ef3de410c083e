#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fmt/core.h>

#include "base/error.h"
#include "base/fd.h"
#include "sys/bpf.h"
#include "tracer/ebpf.h"

namespace tracegate {
namespace {

class UserBpfObject : public Tracer {
 public:
  explicit UserBpfObject(const Attachment& attachment) {
    const std::string path = attachment.settings.text("object");
    object_.reset(bpf_object__open_file(path.c_str(), nullptr));
    if (!object_) throw_bpf_error("cannot open " + path);
    // A pinned map would outlive the run, or be shared with a production copy of the program.
    bpf_map* map = nullptr;
    bpf_object__for_each_map(map, object_.get()) {
      bpf_map__set_pin_path(map, nullptr);
    }
    std::vector<AttachPoint> points;
    bpf_program* program = nullptr;
    bpf_object__for_each_program(program, object_.get()) {
      const auto point = parse_attach_point(bpf_program__section_name(program));
      if (point && bpf_program__autoload(program)) points.push_back(*point);
    }
    for (const AttachPoint& point : points) require_attach_kind(point.kind);
    try {
      if (bpf_object__load(object_.get()) != 0) throw_bpf_error("cannot load " + path);
      bpf_object__for_each_program(program, object_.get()) {
        if (bpf_program__autoload(program)) attach(program, attachment.warnings);
      }
    } catch (const Error&) {
      for (const AttachPoint& point : points) require_target(point, attachment.symbols);
      throw;
    }
    if (links_.empty()) throw Error(path + " has no program whose section says where to attach it");
  }

  void start() override { at_start_ = totals(); }

  Observation stop() override {
    const BpfRunCounts now = totals();
    return {.seen = now.runs - at_start_.runs, .lost = now.misses - at_start_.misses};
  }

  // The kernel's statistics read the clock twice around each run.
  bool counts_in_own_pass() const override { return true; }

  void enable_counting() override {
    statistics_ = Fd(checked(bpf_enable_stats(BPF_STATS_RUN_TIME), "cannot turn on BPF statistics"));
  }

 private:
  void attach(const bpf_program* program, Strings& warnings) {
    const std::string name =
        fmt::format("{} ({})", bpf_program__name(program), bpf_program__section_name(program));
    if (bpf_link* link = bpf_program__attach(program)) {
      links_.emplace_back(link);
      programs_.push_back(program);
    } else if (errno == EOPNOTSUPP) {
      warnings.push_back(
          fmt::format("the program {} is not attached: its section names no attach point", name));
    } else {
      throw_bpf_error("cannot attach " + name);
    }
  }

  BpfRunCounts totals() const {
    BpfRunCounts sums;
    for (const bpf_program* program : programs_) {
      const BpfRunCounts counts = bpf_run_counts(program);
      sums.runs += counts.runs;
      sums.misses += counts.misses;
    }
    return sums;
  }

  BpfObject object_;
  std::vector<const bpf_program*> programs_;
  std::vector<BpfLink> links_;
  Fd statistics_;
  BpfRunCounts at_start_;
};

}  // namespace

std::unique_ptr<Tracer> attach_bpf_object(const Attachment& attachment) {
  return attach_as<UserBpfObject>(attachment);
}

}  // namespace tracegate
