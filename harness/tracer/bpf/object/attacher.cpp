#include "tracer/bpf/object/attacher.h"

#include <arpa/inet.h>
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <linux/if_ether.h>
#include <linux/perf_event.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sys/machine.h"
#include "tracer/bpf/ebpf.h"
#include "tracer/bpf/programs.h"
#include "tracer/user_place.h"

namespace tracegate {
namespace {

constexpr int loopback = 1;
constexpr std::uint64_t sampling_hertz = 997;

// Empty for a program that is not of those kinds.
std::string hook_for(const PreparedObject::Program& program) {
  const bpf_prog_type type = bpf_program__type(program.handle);
  if (type == BPF_PROG_TYPE_XDP && bpf_program__expected_attach_type(program.handle) == BPF_XDP) return "xdp";
  if (type == BPF_PROG_TYPE_SCHED_CLS) return "tc";
  if (type == BPF_PROG_TYPE_SOCKET_FILTER) return "socket";
  if (type == BPF_PROG_TYPE_PERF_EVENT) return "perf_event";
  return type == BPF_PROG_TYPE_SOCK_OPS || contains(program.section, "cgroup") ? "cgroup" : "";
}

std::string example_place(const std::string& section) {
  if (section.starts_with("usdt")) return "usdt/./program:provider:marker";
  if (section.starts_with('u')) return section + "/./program:function";
  if (section.starts_with('k')) return section + "/vfs_read";
  if (section.starts_with("raw_t")) return section + "/sched_switch";
  return section.starts_with('t') ? section + "/sched/sched_switch" : "";
}

}  // namespace

bool Attacher::keep(bpf_link* link) {
  if (link != nullptr) links_.emplace_back(link);
  return link != nullptr;
}

bool Attacher::attach_at(bpf_program* program, const std::string& place) {
  using enum AttachPoint::Kind;
  constexpr std::string_view timer = "perf_event/";
  if (const auto hertz = place.starts_with(timer) ? parse_unsigned(place.substr(timer.size())) : std::nullopt)
    return attach_to_timer(program, *hertz);
  if (place.starts_with("lsm")) return keep(bpf_program__attach_lsm(program));
  const std::optional<AttachPoint> point = parse_attach_point(place);
  if (!point || (point->in_user_space() && point->binary.empty())) {
    throw Error(
        fmt::format("attach_to: cannot attach to '{}'; write a place like kprobe/vfs_read, "
                    "uprobe/./program:function or perf_event/99",
                    place));
  }
  const char* const target = point->target.c_str();
  const Strings names = split(point->target, "/:");
  if (point->is_kprobe()) return keep(bpf_program__attach_kprobe(program, point->is_return(), target));
  if (point->is_multi()) {
    const bpf_kprobe_multi_opts options{.sz = sizeof options, .retprobe = point->is_return()};
    return keep(bpf_program__attach_kprobe_multi_opts(program, target, &options));
  }
  if (point->kind == tracepoint)
    return keep(bpf_program__attach_tracepoint(program, names[0].c_str(), names[1].c_str()));
  if (point->kind == raw_tracepoint) return keep(bpf_program__attach_raw_tracepoint(program, target));
  if (!point->in_user_space()) return keep(bpf_program__attach_trace(program));

  const fs::path binary = fs::absolute(find_binary(point->binary, fs::current_path()));
  if (point->kind == usdt)
    return keep(
        bpf_program__attach_usdt(program, -1, binary.c_str(), names[0].c_str(), names[1].c_str(), nullptr));
  return std::ranges::all_of(function_places(binary, point->target), [&](const UserPlace& one) {
    return keep(bpf_program__attach_uprobe(program, point->is_return(), -1, binary.c_str(), one.offset));
  });
}

bool Attacher::attach_to_timer(bpf_program* program, std::uint64_t hertz) {
  perf_event_attr event{.type = PERF_TYPE_SOFTWARE, .size = sizeof event, .config = PERF_COUNT_SW_CPU_CLOCK};
  event.sample_period = 1'000'000'000 / std::max<std::uint64_t>(hertz, 1);
  return std::ranges::all_of(online_cpus(), [&](int cpu) {
    const auto fd = static_cast<int>(syscall(SYS_perf_event_open, &event, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC));
    return fd >= 0 && keep(bpf_program__attach_perf_event(program, fd));
  });
}

// A program that lets a packet pass ends its chain, so they take the two directions in turn.
bool Attacher::attach_to_tc(bpf_program* program) {
  constexpr int tcx_ingress = 46;
  const bool is_egress = tc_programs_++ % 2 == 1;
  const auto direction = static_cast<bpf_attach_type>(tcx_ingress + (is_egress ? 1 : 0));
  if (descriptors_.emplace_back(bpf_link_create(bpf_program__fd(program), loopback, direction, nullptr)))
    return true;
  // Before Linux 6.6.
  bpf_tc_hook hook{
      .sz = sizeof hook, .ifindex = loopback, .attach_point = is_egress ? BPF_TC_EGRESS : BPF_TC_INGRESS};
  bpf_tc_opts filter{.sz = sizeof filter, .prog_fd = bpf_program__fd(program)};
  bpf_tc_hook_create(&hook);
  return bpf_tc_attach(&hook, &filter) == 0;
}

bool Attacher::attach_to_cgroup(bpf_program* program) {
  return mount_root_cgroup() &&
         keep(bpf_program__attach_cgroup(program, Fd::open(root_cgroup, O_RDONLY).get()));
}

bool Attacher::attach_to_socket(bpf_program* program) {
  const Fd& socket =
      descriptors_.emplace_back(::socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, htons(ETH_P_ALL)));
  const int fd = bpf_program__fd(program);
  return socket && setsockopt(socket.get(), SOL_SOCKET, SO_ATTACH_BPF, &fd, sizeof fd) == 0;
}

void Attacher::attach(const PreparedObject::Program& program, BpfProgram& into) {
  collect_bpf_messages();
  for (const std::string& place : program.places) {
    if (!attach_at(program.handle, place)) throw BpfRefused({last_libbpf_refusal("attach", program.name)});
    into.places.push_back({.target = place});
  }
  if (!program.places.empty()) return;

  const std::string hook = hook_for(program);
  if (hook.empty()) {
    if (keep(bpf_program__attach(program.handle))) return into.places.push_back({.target = program.section});
    // For a section with no place libbpf says nothing; the kernel's own EOPNOTSUPP it logs.
    const Refusal refusal = last_libbpf_refusal("attach", program.name);
    const bool needs_a_map = program.section.starts_with("iter") && contains(program.section, "map");
    if ((refusal.code != EOPNOTSUPP || !refusal.log.empty()) && !needs_a_map) throw BpfRefused({refusal});
    const std::string example = example_place(program.section);
    into.left_out = fmt::format(
        "passed the verifier, but its section, {}, names no place to attach it\n{}", program.section,
        example.empty() ? "run the object's own loader with --agent"
                        : fmt::format("give one with attach_to = {{ {} = \"{}\" }}", program.name, example));
  } else if (hook == "perf_event" && reach_ < Reach::sampling) {
    into.left_out = fmt::format(
        "is not attached, as its rate is not known\ngive that in hertz, with attach_to = {{ {} = "
        "\"perf_event/99\" }}",
        program.name);
  } else if (reach_ < Reach::hooks) {
    into.left_out = fmt::format("passed the verifier, but {} programs are attached only in a guest", hook);
  } else if (hook == "xdp"      ? keep(bpf_program__attach_xdp(program.handle, loopback))
             : hook == "tc"     ? attach_to_tc(program.handle)
             : hook == "cgroup" ? attach_to_cgroup(program.handle)
             : hook == "socket" ? attach_to_socket(program.handle)
                                : attach_to_timer(program.handle, sampling_hertz)) {
    into.places.push_back({.target = hook});
  } else {
    // The place was our choice, so its refusal says nothing against the program.
    into.left_out =
        errno == EBUSY
            ? "passed the verifier, but loopback takes only one XDP program\nchoose one with programs"
            : fmt::format("passed the verifier, but the guest has no {} hook for it: {}", hook,
                          bpf_error_text(errno));
  }
}

}  // namespace tracegate
