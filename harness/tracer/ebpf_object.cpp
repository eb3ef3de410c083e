#include <fmt/core.h>

#include "probe/bpf_programs.h"
#include "sys/bpf.h"
#include "tracer/ebpf.h"

namespace tracegate {
namespace {

class UserBpfObject : public Tracer {
 public:
  explicit UserBpfObject(const Attachment& attachment) {
    const std::string path = attachment.settings.text("object");
    std::vector<AttachPoint> points;
    try {
      for (const ProgramRuns& program : list_programs(path)) {
        if (const auto point = parse_attach_point(program.section)) points.push_back(*point);
      }
      for (const AttachPoint& point : points) require_attach_kind(point.kind);
      programs_ = attach_object(path);
    } catch (const BpfRefused& refused) {
      for (const AttachPoint& point : points) require_target(point, attachment.symbols);
      throw Error(fmt::format("{}: {}", path, refused.what()));
    }
    const std::vector<ProgramRuns> programs = programs_->totals();
    if (std::none_of(programs.begin(), programs.end(), [](const ProgramRuns& one) { return one.attached; })) {
      throw Error(path + " has no program whose section says where to attach it");
    }
    for (const ProgramRuns& program : programs) {
      if (program.attached) continue;
      attachment.warnings.push_back(
          fmt::format("the program {} ({}) is not attached: its section names no attach point", program.name,
                      program.section));
    }
  }

  void start() override { at_start_ = programs_->totals(); }

  Observation stop() override {
    Observation observation;
    for (const ProgramRuns& program : runs_between(at_start_, programs_->totals())) {
      observation.seen += program.runs;
      observation.lost += program.misses;
    }
    return observation;
  }

  bool counts_in_own_pass() const override { return true; }
  void enable_counting() override { statistics_ = count_bpf_runs(); }

 private:
  std::unique_ptr<BpfPrograms> programs_;
  Fd statistics_;
  std::vector<ProgramRuns> at_start_;
};

}  // namespace

std::unique_ptr<Tracer> attach_bpf_object(const Attachment& attachment) {
  return attach_as<UserBpfObject>(attachment);
}

}  // namespace tracegate
