// A probe file, as `validate` takes it, used as a tracer.

#include <fmt/core.h>

#include "base/fd.h"
#include "probe/stage.h"
#include "sys/mailbox.h"
#include "tracer/priced_programs.h"
#include "tracer/tracer.h"
#include "validate/error_log.h"
#include "validate/loss.h"

namespace tracegate {
namespace {

// All lines of a file of plain definitions are taken together.
Probe load_whole(const fs::path& file) {
  const std::vector<Probe> probes = load_probes({file}, {});
  Probe whole = probes.at(0);
  whole.actions.clear();
  for (const Probe& probe : probes) {
    if (const auto& fault = probe.error ? probe.error : probe.rejection)
      probe.source->fail(fault->span, fault->message, fault->hints);
    whole.actions.insert(whole.actions.end(), probe.actions.begin(), probe.actions.end());
  }
  return whole;
}

TrialPlan plan_here(const Probe& probe, bool in_guest) {
  // Only a perf spec is resolved against the kernel's files, which are slow to read under emulation.
  const bool needs_facts = std::any_of(probe.actions.begin(), probe.actions.end(), [](const Action& action) {
    return action.kind == Action::Kind::perf_probe && action.perf.binary.empty();
  });
  Strings contents;
  for (const Fetch& fetch : KernelFacts::files_needed(in_guest ? mailbox::symbols_file : "/proc/kallsyms")) {
    contents.push_back(needs_facts ? fetch_here(fetch) : "");
  }
  const KernelFacts facts(contents);
  return plan_trial(probe, {facts}, {new_tracing_name(), !in_guest});
}

class ProbeTracer : public Tracer {
 public:
  explicit ProbeTracer(const Attachment& attachment)
      : probe_(load_whole(attachment.settings.text("file"))),
        tried_{plan_here(probe_, attachment.in_guest)},
        stage_(tried_.plan.request),
        pid_(attachment.pid) {
    if (tried_.plan.phases.size() > 1)
      throw Error("the recipe sets up more than once, so it cannot stay attached");
    if (probe_.form != Probe::Form::tracefs)
      programs_.emplace([this](RingSize rings) { return attach_programs(tried_.plan.request, rings); });
    if (probe_.form == Probe::Form::bpftrace && !attachment.in_guest) {
      attachment.warnings.emplace_back("the CPU time of the bpftrace process is not part of the cost");
    }
    apply_steps(0, first_witness());
  }

  void start() override {
    if (programs_) programs_->start();
    stage_.begin();
  }

  Observation stop() override {
    Sighting sighting = stage_.end();
    if (programs_) programs_->stop(sighting);
    tried_.outcome.sightings = {sighting};
    const std::vector<Tally> tallies = tally_hits(probe_, tried_);
    const Losses losses = find_losses(tallies, tried_);
    const std::uint64_t hits = total_hits(tallies);
    return {.seen = hits - std::min(hits, sighting.overflow),
            .lost = losses.lost,
            .lost_is_unknown = losses.are_unknown};
  }

  bool counts_in_own_pass() const override { return programs_ || first_witness() < stimulus_step(); }

  void enable_counting() override {
    if (programs_) programs_->enable_counting();
    apply_steps(first_witness(), stimulus_step());
  }

  BpfBuffers unread_buffers() const override { return programs_ ? programs_->buffers() : BpfBuffers(); }

 private:
  std::size_t first_witness() const { return tried_.plan.phases.at(0).first_witness_step; }

  std::size_t stimulus_step() const {
    std::size_t step = first_witness();
    while (tried_.plan.request.steps.at(step).kind != Step::Kind::stimulate) ++step;
    return step;
  }

  void apply_steps(std::size_t first, std::size_t end) {
    for (std::size_t index = first; index < end; ++index) {
      const Step& step = tried_.plan.request.steps[index];
      const std::optional<Refusal> refusal = stage_.take(step, pid_.value_or(0));
      if (!refusal) continue;
      const auto logged = parse_error_log(refusal->log);
      throw Error(fmt::format("{} refused '{}': {}; `tracegate validate {}` tells more", step.file, step.text,
                              logged ? logged->message : errno_text(refusal->code),
                              probe_.source->path.native()));
    }
    if (pid_ && !tried_.plan.request.buffers.empty()) stage_.watch_only(kernel_pid(*pid_));
  }

  Probe probe_;
  Tried tried_;
  Stage stage_;
  std::optional<pid_t> pid_;
  std::optional<PricedPrograms> programs_;
};

Strings probe_files(const Settings& settings, const fs::path& folder) {
  Probe probe = load_whole(folder / settings.text("file"));
  // The agent works in the scenario's folder, so that is where a recipe's relative paths start.
  if (!has_extension(probe.source->path, ".toml")) probe.folder = folder;
  probe.expect.files.clear();
  Strings files;
  for (const fs::path& file : files_of(probe)) {
    const fs::path inside = file.lexically_relative(folder);
    files.push_back(inside.string().starts_with("..") ? file : inside);
  }
  return files;
}

std::string examine_probe() {
  const Tracefs top = Tracefs::open();
  top.require("dynamic_events", "dynamic events", "CONFIG_KPROBE_EVENTS or CONFIG_UPROBE_EVENTS");
  const std::string readme = top.read("README");
  Strings kinds;
  for (const auto& [kind, sign] : {std::pair{"kprobes", "kprobe_events"},
                                   {"uprobes", "uprobe_events"},
                                   {"fprobes", "f[:[<group>/]"},
                                   {"event probes", "e[:[<group>/]"},
                                   {"BTF arguments", "<argname>"}}) {
    if (contains(readme, sign)) kinds.emplace_back(kind);
  }
  return join(kinds, ", ");
}

}  // namespace

TracerType probe_type() {
  return {{"probe", {{"file", KeyType::file, true}}}, attach_as<ProbeTracer>, examine_probe, probe_files};
}

}  // namespace tracegate
