// How one of our BPF programs is attached to each kind of place.

#include <bpf/libbpf.h>
#include <fmt/core.h>

#include <set>

#include "base/error.h"
#include "tracefs/tracefs.h"
#include "tracer/bpf/ebpf.h"
#include "tracer/user_place.h"

namespace tracegate {
namespace {

using Kind = AttachPoint::Kind;

// libbpf would match a glob against all symbols, of which ftrace refuses some.
std::set<std::string> functions_matching(const std::string& pattern) {
  if (is_function_name(pattern, false)) return {pattern};
  std::set<std::string> functions;
  for (const std::string& line : split(Tracefs::open().read("available_filter_functions"), "\n")) {
    const std::string name = line.substr(0, line.find(' '));
    if (matches_glob(name, pattern) && !name.starts_with("__ftrace_invalid")) functions.insert(name);
  }
  if (functions.empty()) throw Error(fmt::format("no function that ftrace can trace matches '{}'", pattern));
  return functions;
}

bpf_link* attach_multi(const bpf_program* program, const std::string& pattern, bool on_return) {
  const std::set<std::string> functions = functions_matching(pattern);
  std::vector<const char*> names;
  names.reserve(functions.size());
  for (const std::string& function : functions) names.push_back(function.c_str());
  const bpf_kprobe_multi_opts options{
      .sz = sizeof options, .syms = names.data(), .cnt = names.size(), .retprobe = on_return};
  return bpf_program__attach_kprobe_multi_opts(program, nullptr, &options);
}

bpf_link* attach_in_kernel(const bpf_program* program, const AttachPoint& point, bool on_return) {
  if (point.is_trampoline() || point.kind == Kind::tp_btf) return bpf_program__attach_trace(program);
  if (point.is_multi()) return attach_multi(program, point.target, on_return);
  if (point.kind == Kind::raw_tracepoint) {
    return bpf_program__attach_raw_tracepoint(program, point.target.c_str());
  }
  if (point.kind == Kind::tracepoint) {
    const Strings parts = split(point.target, "/");
    return bpf_program__attach_tracepoint(program, parts[0].c_str(), parts[1].c_str());
  }
  bpf_link* const link = bpf_program__attach_kprobe(program, on_return, point.target.c_str());
  if (link == nullptr && errno == EINVAL) throw_bpf_error(describe_refused_kprobe(point.target));
  return link;
}

}  // namespace

std::vector<BpfLink> attach_program(const bpf_program* program, const AttachPoint& point, bool on_return,
                                    const Attachment& attachment) {
  std::vector<BpfLink> links;
  const auto keep = [&](bpf_link* link) {
    if (link == nullptr) throw_bpf_error("cannot attach to " + point.target);
    links.emplace_back(link);
  };
  if (!point.in_user_space()) {
    keep(attach_in_kernel(program, point, on_return));
    return links;
  }
  const fs::path binary =
      point.binary.empty() ? attachment.program : find_binary(point.binary, fs::current_path());
  const auto find_places = point.kind == Kind::usdt ? marker_places : function_places;
  for (const UserPlace& place : find_places(binary, point.target)) {
    const bpf_uprobe_opts options{
        .sz = sizeof options, .ref_ctr_offset = place.semaphore_offset, .retprobe = on_return};
    // In every process, since a uprobe for one pid is not inherited. The program does the filtering.
    keep(bpf_program__attach_uprobe_opts(program, -1, binary.c_str(), place.offset, &options));
  }
  return links;
}

}  // namespace tracegate
