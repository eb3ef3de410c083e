#include <fmt/core.h>

#include "tracer/bpf/ebpf.h"
#include "tracer/bpf/priced_programs.h"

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
      programs_.emplace([path](RingSize rings) { return attach_object(path, rings); });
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

  void start() override { programs_.value().start(); }

  Observation stop() override {
    Recording recording;
    programs_.value().stop(recording);
    Observation observation;
    for (const ProgramRuns& program : recording.programs) {
      observation.seen += program.runs;
      observation.lost += program.misses;
      observation.lost_is_unknown = program.misses_are_unknown;
    }
    // A run whose record was lost is not one that was seen.
    observation.seen -= std::min(observation.seen, recording.overflow);
    observation.lost += recording.overflow;
    return observation;
  }

  bool counts_in_own_pass() const override { return true; }
  void enable_counting() override { programs_.value().enable_counting(); }
  BpfBuffers unread_buffers() const override { return programs_.value().buffers(); }

 private:
  std::optional<PricedPrograms> programs_;
};

}  // namespace

std::unique_ptr<Tracer> attach_bpf_object(const Attachment& attachment) {
  return attach_as<UserBpfObject>(attachment);
}

}  // namespace tracegate
