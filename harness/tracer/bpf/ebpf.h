#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "tracer/tracer.h"

namespace tracegate {

// A libbpf section name that our counting programs can attach to.
struct AttachPoint {
  enum class Kind {
    kprobe,
    kretprobe,
    kprobe_multi,
    kretprobe_multi,
    fentry,
    fexit,
    tracepoint,
    raw_tracepoint,
    tp_btf,
    uprobe,
    uretprobe,
    usdt,
  };
  Kind kind = Kind::kprobe;
  std::string target;  // a function, a glob, a raw tracepoint, "system/event" or "provider:marker"
  std::string binary;  // in user space; empty for the workload's own program

  bool is_kprobe() const { return kind == Kind::kprobe || kind == Kind::kretprobe; }
  bool is_multi() const { return kind == Kind::kprobe_multi || kind == Kind::kretprobe_multi; }
  bool is_trampoline() const { return kind == Kind::fentry || kind == Kind::fexit; }
  bool in_user_space() const { return kind == Kind::uprobe || kind == Kind::uretprobe || kind == Kind::usdt; }
  bool is_return() const {
    return kind == Kind::kretprobe || kind == Kind::kretprobe_multi || kind == Kind::fexit ||
           kind == Kind::uretprobe;
  }
  bool is_one_function() const {
    return is_kprobe() || is_trampoline() || (in_user_space() && kind != Kind::usdt);
  }
};

std::optional<AttachPoint> parse_attach_point(std::string_view section);

// ftrace calls the trampolines of fentry and fexit directly. A kernel that can has this function; arm64 does
// from Linux 6.4.
inline constexpr const char* direct_calls_function = "register_ftrace_direct";
inline constexpr const char* no_direct_calls =
    "the kernel has no fentry or fexit (CONFIG_DYNAMIC_FTRACE_WITH_DIRECT_CALLS)";

// Throws Unsupported if the kernel has no means to attach there.
void require_attach_kind(AttachPoint::Kind kind);

// Throws, with the likeliest name, if the kernel has no such function or tracepoint. This is slow: it
// explains a failure.
void require_target(const AttachPoint& point, KernelSymbols& symbols);

// The programs of probes/count.bpf.c.
std::unique_ptr<Tracer> attach_bpf_counter(const Attachment& attachment);

}  // namespace tracegate
