#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "tracer/tracer.h"

namespace tracegate {

// A libbpf section name that our counting programs can attach to.
struct AttachPoint {
  enum class Kind { kprobe, kretprobe, fentry, fexit, tracepoint, raw_tracepoint };
  Kind kind = Kind::kprobe;
  std::string target;  // a function, a raw tracepoint, or "system/event"

  bool is_function() const { return kind != Kind::tracepoint && kind != Kind::raw_tracepoint; }
  bool needs_trampoline() const { return kind == Kind::fentry || kind == Kind::fexit; }
};

std::optional<AttachPoint> parse_attach_point(std::string_view section);

// Throws Unsupported if the kernel has no means to attach there.
void require_attach_kind(AttachPoint::Kind kind);

// Throws, with the likeliest name, if the kernel has no such function or tracepoint. This is slow: it
// explains a failure.
void require_target(const AttachPoint& point, KernelSymbols& symbols);

// The programs of probes/count.bpf.c.
std::unique_ptr<Tracer> attach_bpf_counter(const Attachment& attachment);
// Every program of the user's own object.
std::unique_ptr<Tracer> attach_bpf_object(const Attachment& attachment);

}  // namespace tracegate
