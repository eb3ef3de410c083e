#pragma once

#include "probe/diagnose/evidence.h"
#include "tracefs/error_log.h"

namespace tracegate {

// Why the kernel refused a step, a BPF program or a bpftrace script, and what to change.
Remark explain_refusal(const Refusal& refusal, const Trial& trial, const Circumstances& circumstances);

// The rest is shared by the files that explain each kind of write.

struct RefusedWrite {
  const Action& action;
  TracefsPath path;
  int code = 0;
  std::optional<LoggedError> logged;
  TracingState state;  // before it
  const TrialOutcome& outcome;
  const Circumstances& circumstances;

  bool says(std::string_view words) const { return logged && contains(logged->message, words); }
  Strings own_events() const;
};

// What we can add to the kernel's answer. With the kernel's own message and caret, only the hints are used.
struct RefusalCause {
  std::string cause;
  std::optional<Span> span;
  Strings hints;
};

RefusalCause explain_definition(const RefusedWrite& write);
RefusalCause explain_trigger(const RefusedWrite& write);
RefusalCause explain_filter(const SourcedText& filter, const RefusedWrite& write);
// For a function that a kprobe or a BPF program could not be put on. Empty if nothing is known against it.
RefusalCause explain_function(const SourcedText& function, const std::string& kernel_log,
                              const Circumstances& circumstances);
Remark explain_bpf_refusal(const Refusal& refusal, const Trial& trial, const Circumstances& circumstances);

}  // namespace tracegate
