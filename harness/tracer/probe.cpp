// A probe file, as `validate` takes it, used as a tracer. The host has read and planned it.

#include <fmt/format.h>

#include "model/messages.h"
#include "tracefs/error_log.h"
#include "tracefs/step_runner.h"
#include "tracer/bpf/programs.h"
#include "tracer/probe_hits.h"
#include "tracer/tracer.h"

namespace tracegate {
namespace {

ProbeAttachment with_own_name(const ProbeAttachment& plan) {
  const std::string name = new_tracing_name();
  return with_texts_changed(
      plan, [&](std::string_view text) { return replace_all(text, unique_tracing_name, name); });
}

class ProbeTracer : public Tracer {
 public:
  explicit ProbeTracer(const Attachment& attachment)
      : file_(attachment.settings.text("file")),
        plan_(with_own_name(attachment.probe.value())),
        runner_(plan_.request),
        pid_(attachment.pid) {
    if (!plan_.request.object.empty() || !plan_.request.script.empty())
      programs_.emplace([this](RingSize rings) { return attach_programs(plan_.request, rings); });
    if (!plan_.request.script.empty() && !attachment.in_guest)
      attachment.warnings.emplace_back("the CPU time of the bpftrace process is not part of the cost");
    take_steps(plan_.request.steps);
  }

  void start() override {
    if (programs_) programs_->start();
    runner_.begin();
  }

  Observation stop() override {
    Recording recording = runner_.end();
    if (programs_) programs_->stop(recording);
    const std::vector<Hits> counts = count_hits(plan_.sources, recording);
    const std::uint64_t hits = total_hits(counts);
    std::uint64_t lost = recording.overflow;
    for (const Hits& count : counts) lost += count.dropped;
    for (const std::string& buffer : plan_.lossy_buffers) lost += recording.overruns[buffer];
    for (const std::string& kprobe : plan_.kprobes) lost += misses_of(recording, kprobe);
    return {.seen = hits - std::min(hits, recording.overflow),
            .lost = lost,
            .lost_is_unknown =
                lost == 0 && std::ranges::any_of(recording.programs, &ProgramRuns::misses_are_unknown)};
  }

  bool counts_in_own_pass() const override { return programs_ || !plan_.counting_steps.empty(); }

  void enable_counting() override {
    if (programs_) programs_->enable_counting();
    take_steps(plan_.counting_steps);
  }

  BpfBuffers unread_buffers() const override { return programs_ ? programs_->buffers() : BpfBuffers(); }

 private:
  void take_steps(const std::vector<Step>& steps) {
    for (const Step& step : steps) {
      const std::optional<Refusal> refusal = runner_.take(step, pid_.value_or(0));
      if (!refusal) continue;
      const std::vector<LoggedError> logged = parse_error_log(refusal->log);
      throw Error(fmt::format("{} refused '{}': {}; `tracegate validate {}` tells more", step.file, step.text,
                              logged.empty() ? errno_text(refusal->code) : logged[0].message, file_));
    }
    if (pid_ && !plan_.request.buffers.empty()) runner_.watch_only(kernel_pid(*pid_));
  }

  std::string file_;
  ProbeAttachment plan_;
  StepRunner runner_;
  std::optional<pid_t> pid_;
  std::optional<PricedPrograms> programs_;
};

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
  return {{probe_tracer, {{"file", KeyType::file, true}}}, attach_as<ProbeTracer>, examine_probe};
}

}  // namespace tracegate
