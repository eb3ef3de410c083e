#include "tracer/bpf/programs.h"

#include <bpf/libbpf.h>
#include <fmt/format.h>

#include "sys/bpf.h"
#include "sys/lockdown.h"

namespace tracegate {
namespace {

Refusal refusal_at(const char* stage, const bpf_program* program = nullptr) {
  const int code = errno;
  return {.program = program != nullptr ? bpf_program__name(program) : "",
          .stage = stage,
          .code = code,
          .log = take_bpf_messages()};
}

BpfObject open_object(const std::string& path) {
  collect_bpf_messages();
  BpfObject object(bpf_object__open_file(path.c_str(), nullptr));
  if (!object) throw BpfRefused({refusal_at("open")});
  // A pinned map would outlive the run, or be shared with a production copy of the program.
  bpf_map* map = nullptr;
  bpf_object__for_each_map(map, object.get()) {
    bpf_map__set_pin_path(map, nullptr);
  }
  return object;
}

std::vector<bpf_program*> programs_of(const BpfObject& object) {
  std::vector<bpf_program*> programs;
  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, object.get()) {
    if (bpf_program__autoload(program)) programs.push_back(program);
  }
  return programs;
}

// libbpf gives up at the first bad program, so each is tried alone.
std::vector<Refusal> refusals_one_by_one(const std::string& path, std::size_t count) {
  std::vector<Refusal> refusals;
  for (std::size_t tried = 0; tried < count; ++tried) {
    const BpfObject object = open_object(path);
    const std::vector<bpf_program*> programs = programs_of(object);
    for (bpf_program* program : programs) bpf_program__set_autoload(program, program == programs[tried]);
    if (bpf_object__load(object.get()) != 0) refusals.push_back(refusal_at("load", programs[tried]));
  }
  return refusals;
}

class ObjectPrograms : public BpfPrograms {
 public:
  ObjectPrograms(const std::string& path, RingSize rings)
      : object_(open_object(path)), buffers_(buffers_of(*object_, rings)), programs_(programs_of(object_)) {
    if (bpf_object__load(object_.get()) != 0) {
      const Refusal whole = refusal_at("load", programs_.size() == 1 ? programs_[0] : nullptr);
      const auto each =
          programs_.size() > 1 ? refusals_one_by_one(path, programs_.size()) : std::vector<Refusal>();
      throw BpfRefused(each.empty() ? std::vector{whole} : each);
    }
    for (const auto& buffer : buffers_) buffer->open();
    std::vector<Refusal> refusals;
    for (const bpf_program* program : programs_) {
      collect_bpf_messages();
      links_.emplace_back(bpf_program__attach(program));
      // For a section with no attach point libbpf says nothing; the kernel's own EOPNOTSUPP it logs.
      if (links_.back()) continue;
      const Refusal refusal = refusal_at("attach", program);
      if (refusal.code != EOPNOTSUPP || !refusal.log.empty()) refusals.push_back(refusal);
    }
    if (!refusals.empty()) throw BpfRefused(refusals);
  }

  std::vector<ProgramRuns> totals() const override {
    std::vector<ProgramRuns> all;
    for (std::size_t i = 0; i < programs_.size(); ++i) {
      const BpfRunCounts counts = bpf_run_counts(bpf_program__fd(programs_[i]));
      all.push_back({bpf_program__name(programs_[i]), bpf_program__section_name(programs_[i]),
                     links_[i] != nullptr, counts.runs, counts.misses.value_or(0), !counts.misses});
    }
    return all;
  }

  BpfBuffers buffers() const override { return buffers_; }

 private:
  BpfObject object_;
  BpfBuffers buffers_;
  std::vector<bpf_program*> programs_;
  std::vector<BpfLink> links_;
};

std::string describe(const Refusal& refusal) {
  return fmt::format("cannot {} {}: {}", refusal.stage,
                     refusal.program.empty() ? "the BPF object" : "the program " + refusal.program,
                     describe_bpf_failure(refusal.code, refusal.log));
}

}  // namespace

BpfRefused::BpfRefused(std::vector<Refusal> reasons)
    : Error(describe(reasons.at(0))), refusals(std::move(reasons)) {}

std::unique_ptr<BpfPrograms> attach_object(const std::string& path, RingSize rings) {
  return std::make_unique<ObjectPrograms>(path, rings);
}

std::unique_ptr<BpfPrograms> attach_programs(const TrialRequest& request, RingSize rings) {
  require_bpf();
  if (!request.script.empty()) require_readable_kernel("bpftrace to read the kernel");
  return request.script.empty() ? attach_object(request.object, rings) : attach_bpftrace(request.script);
}

std::vector<ProgramRuns> list_programs(const std::string& path) {
  const BpfObject object = open_object(path);
  std::vector<ProgramRuns> all;
  for (const bpf_program* program : programs_of(object)) {
    all.push_back({bpf_program__name(program), bpf_program__section_name(program)});
  }
  return all;
}

std::vector<ProgramRuns> runs_between(const std::vector<ProgramRuns>& before,
                                      std::vector<ProgramRuns> after) {
  for (std::size_t i = 0; i < after.size(); ++i) {
    after[i].runs -= std::min(after[i].runs, before.at(i).runs);
    after[i].misses -= std::min(after[i].misses, before.at(i).misses);
  }
  return after;
}

PricedPrograms::PricedPrograms(Attach attach)
    : attach_(std::move(attach)), programs_(attach_(RingSize::declared)) {}

void PricedPrograms::start() {
  take_lost(buffers());
  at_start_ = totals();
}

void PricedPrograms::stop(Recording& recording) {
  recording.programs = runs_between(at_start_, totals());
  const std::uint64_t lost = take_lost(buffers());
  if (!is_counting_) lost_while_priced_ = lost_while_priced_ || lost > 0;
  // The cost is too low then, however the counting pass goes.
  recording.overflow = std::max<std::uint64_t>(lost, lost_while_priced_ ? 1 : 0);
}

void PricedPrograms::enable_counting() {
  if (!buffers().empty()) {
    programs_.reset();
    programs_ = attach_(RingSize::simulated);
  }
  statistics_ = count_bpf_runs();
  is_counting_ = true;
}

}  // namespace tracegate
