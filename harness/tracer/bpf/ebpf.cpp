#include "tracer/bpf/ebpf.h"

#include <bpf/bpf.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include <array>
#include <bit>

#include "base/error.h"
#include "model/result.h"
#include "sys/bpf.h"
#include "sys/lockdown.h"
#include "sys/machine.h"
#include "tracefs/tracefs.h"
#include "tracer/bpf/programs.h"
#include "tracer/user_place.h"

namespace tracegate {
namespace {

using Kind = AttachPoint::Kind;

constexpr auto section_kinds = std::to_array<std::pair<std::string_view, Kind>>({
    {"kprobe", Kind::kprobe},
    {"kretprobe", Kind::kretprobe},
    {"kprobe.multi", Kind::kprobe_multi},
    {"kretprobe.multi", Kind::kretprobe_multi},
    {"fentry", Kind::fentry},
    {"fexit", Kind::fexit},
    {"tracepoint", Kind::tracepoint},
    {"tp", Kind::tracepoint},
    {"raw_tracepoint", Kind::raw_tracepoint},
    {"raw_tp", Kind::raw_tracepoint},
    {"tp_btf", Kind::tp_btf},
    {"uprobe", Kind::uprobe},
    {"uretprobe", Kind::uretprobe},
    {"usdt", Kind::usdt},
});

// [BINARY:]FUNCTION or [BINARY:]PROVIDER:MARKER
std::optional<AttachPoint> parse_user_point(Kind kind, std::string_view place) {
  Strings parts = split(place, ":");
  const std::size_t names = kind == Kind::usdt ? 2 : 1;
  if (join(parts, ":") != place || parts.size() < names || parts.size() > names + 1) return std::nullopt;
  std::string binary;
  if (parts.size() > names) {
    binary = parts.front();
    parts.erase(parts.begin());
  }
  const auto is_name = [](const std::string& part) { return is_function_name(part, false); };
  if (!std::all_of(parts.begin(), parts.end(), is_name)) return std::nullopt;
  return AttachPoint{kind, join(parts, ":"), binary};
}

bool has_kprobe_multi() {
  constexpr std::array<bpf_insn, 2> return_zero{
      {{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}}};
  // NOLINTNEXTLINE(misc-const-correctness): from 1.2 on, libbpf writes to it
  bpf_prog_load_opts load{.sz = sizeof load, .expected_attach_type = BPF_TRACE_KPROBE_MULTI};
  const Fd program(
      bpf_prog_load(BPF_PROG_TYPE_KPROBE, nullptr, "GPL", return_zero.data(), return_zero.size(), &load));
  // Only a kernel that has it gets as far as reading the list of addresses, which is not there.
  bpf_link_create_opts link{.sz = sizeof link};
  link.kprobe_multi.cnt = 1;
  link.kprobe_multi.addrs = static_cast<const unsigned long*>(MAP_FAILED);
  return program && bpf_link_create(program.get(), 0, BPF_TRACE_KPROBE_MULTI, &link) == -EFAULT;
}

void require_direct_calls(const AttachPoint& point, KernelSymbols& symbols) {
  if (point.is_trampoline() && !symbols.has(direct_calls_function)) throw KernelLacks(no_direct_calls);
}

std::string attach_hint(std::string_view section) {
  Strings prefixes;
  for (const auto& [prefix, kind] : section_kinds) prefixes.emplace_back(prefix);
  const std::string_view prefix = section.substr(0, section.find('/'));
  if (contains(section, "/") && !is_one_of(prefix, prefixes)) return suggest(prefix, prefixes);
  if (prefix == "usdt") return "write usdt/PROVIDER:MARKER, or usdt/BINARY:PROVIDER:MARKER";
  if (prefix.starts_with('u')) return fmt::format("write {0}/FUNCTION, or {0}/BINARY:FUNCTION", prefix);
  return "write a libbpf section, such as fentry/vfs_read, tracepoint/sched/sched_switch or raw_tp/sys_enter";
}

std::optional<SettingProblem> check_output(const Settings& settings) {
  if (!settings.has("output")) {
    if (!settings.has("buffer_kb")) return std::nullopt;
    return SettingProblem{"buffer_kb", "", "'buffer_kb' has no effect without 'output'",
                          R"(add output = "ring-buffer" or "perf-buffer")"};
  }
  const Strings outputs{"ring-buffer", "perf-buffer"};
  if (const std::string output = settings.text("output"); !is_one_of(output, outputs)) {
    return SettingProblem{"output", "", fmt::format("unknown output '{}'", output), suggest(output, outputs)};
  }
  if (settings.has("object") || settings.flag("latency")) {
    return SettingProblem{"output", "", "'output' goes with neither 'object' nor 'latency'",
                          "measure a program with its own reader as a tracer of type command"};
  }
  const auto size = static_cast<std::uint64_t>(settings.count("buffer_kb").value_or(4));
  if (size < 4 || size > 1 << 20 || !std::has_single_bit(size)) {
    return SettingProblem{"buffer_kb", "", "'buffer_kb' must be a power of two from 4 to 1048576"};
  }
  return std::nullopt;
}

std::optional<SettingProblem> check_ebpf(const Settings& settings) {
  if (settings.has("attach") == settings.has("object")) {
    return SettingProblem{settings.has("object") ? "object" : "", "",
                          "ebpf takes either 'attach' or 'object'",
                          "'attach' places our counting program; an object's sections say where it attaches"};
  }
  for (const char* key : object_keys) {
    if (settings.has(key) && !settings.has("object"))
      return SettingProblem{key, "", fmt::format("'{}' goes only with 'object'", key)};
  }
  const std::string section = settings.text("attach");
  const auto point = parse_attach_point(section);
  if (settings.has("attach") && !point) {
    return SettingProblem{"attach", "", fmt::format("cannot attach to '{}'", section), attach_hint(section)};
  }
  if (settings.flag("latency") && !(point && point->is_one_function())) {
    return SettingProblem{"latency", "", "'latency' needs a function to time",
                          "attach to a kprobe, kretprobe, fentry, fexit, uprobe or uretprobe section"};
  }
  return check_output(settings);
}

std::string attached_kernel_function(std::string_view section) {
  const auto point = parse_attach_point(section);
  return point && (point->is_kprobe() || point->is_trampoline() || point->is_multi())
             ? plain_function_name(point->target)
             : "";
}

bool ebpf_reports(const Settings& settings, std::string_view metric) {
  if (metric == metric::consumer_cost) return settings.has("output");
  if (metric == metric::verified_instructions) return settings.has("object");
  return settings.flag("latency") && reports_function_latency(settings, metric);
}

Strings probed_binaries(const Settings& settings, const fs::path& folder) {
  Strings places{settings.text("attach")};
  if (settings.has("object")) places = places_in_object(folder / settings.text("object"), settings);
  Strings binaries;
  for (const std::string& place : places) {
    const auto point = parse_attach_point(place);
    if (point && !point->binary.empty() && (settings.has("attach") || fs::exists(folder / point->binary)))
      binaries.push_back(binary_to_carry(point->binary, folder));
  }
  return binaries;
}

// Every program of the user's own object.
class UserBpfObject : public Tracer {
 public:
  explicit UserBpfObject(const Attachment& attachment) {
    const Settings& settings = attachment.settings;
    const std::string path = settings.text("object");
    const Reach reach = attachment.in_guest ? Reach::hooks : Reach::named_places;
    std::vector<AttachPoint> points;
    try {
      for (const auto& program : PreparedObject(path, setup_here(settings)).programs) {
        for (const std::string& place : program.places.empty() ? Strings{program.section} : program.places) {
          if (const auto point = parse_attach_point(place); point && program.left_out.empty())
            points.push_back(*point);
        }
      }
      for (const AttachPoint& point : points) require_attach_kind(point.kind);
      programs_.emplace([=](RingSize rings) { return attach_object(path, settings, rings, reach); }, path,
                        attachment.warnings);
    } catch (const BpfRefused& refused) {
      const std::string mode = lockdown_mode();
      if (const std::string what = forbidden_in_bpf_log(mode, refused.refusals[0].log); !what.empty())
        throw Unsupported(fmt::format("{}: {}", path, describe_lockdown(mode, what)));
      for (const AttachPoint& point : points) require_target(point, attachment.symbols);
      throw Error(fmt::format("{}: {}", path, refused.what()));
    }
  }

  void start() override { programs_.value().start(); }
  Observation stop() override { return programs_.value().stop(); }
  std::vector<CellProgram> programs() const override { return programs_.value().programs(); }

  bool counts_in_own_pass() const override { return true; }
  void enable_counting() override { programs_.value().enable_counting(); }
  BpfBuffers unread_buffers() const override { return programs_.value().buffers(); }

 private:
  std::optional<PricedPrograms> programs_;
};

std::unique_ptr<Tracer> attach_ebpf(const Attachment& attachment) {
  collect_bpf_messages();
  require_bpf();
  if (attachment.settings.has("object")) return attach_as<UserBpfObject>(attachment);
  return attach_bpf_counter(attachment);
}

std::string examine_ebpf() {
  require_bpf();
  require_kernel_btf();
  Strings available;
  Strings problems;
  KernelSymbols symbols;
  for (const auto& [prefix, kind] : section_kinds) {
    if (prefix.ends_with("tp")) continue;
    try {
      require_attach_kind(kind);
      require_direct_calls({kind}, symbols);
      available.emplace_back(prefix);
    } catch (const Unsupported& error) {
      add_once(problems, error.what());
    }
  }
  problems.insert(problems.begin(), join(available, ", "));
  return join(problems, "; ");
}

}  // namespace

std::optional<AttachPoint> parse_attach_point(std::string_view section) {
  const Strings parts = split(section, "/");
  for (const auto& [prefix, kind] : section_kinds) {
    if (!section.starts_with(std::string(prefix) + "/")) continue;
    AttachPoint point{kind, std::string(section.substr(prefix.size() + 1))};
    if (point.in_user_space()) return parse_user_point(kind, point.target);
    if (join(parts, "/") != section || parts.size() != (kind == Kind::tracepoint ? 3 : 2)) break;
    if (kind == Kind::tracepoint || is_function_name(parts[1], point.is_multi())) return point;
  }
  return std::nullopt;
}

void require_attach_kind(Kind kind) {
  const AttachPoint point{kind};
  if (kind == Kind::tracepoint) Tracefs::open();
  if (point.is_trampoline()) {
    require_kernel_file("/proc/sys/kernel/ftrace_enabled",
                        "the kernel has no fentry or fexit (CONFIG_FUNCTION_TRACER)");
  }
  if (point.is_kprobe()) {
    require_kernel_file("/sys/bus/event_source/devices/kprobe",
                        "the kernel has no kprobe events (CONFIG_KPROBE_EVENTS)");
  }
  if (point.is_kprobe()) require_readable_kernel("kprobes");
  if (point.in_user_space()) {
    require_kernel_file("/sys/bus/event_source/devices/uprobe",
                        "the kernel has no uprobe events (CONFIG_UPROBE_EVENTS)");
  }
  if (point.is_multi() && !has_kprobe_multi()) {
    throw KernelLacks("the kernel has no kprobe.multi (CONFIG_FPROBE)");
  }
}

void require_target(const AttachPoint& point, KernelSymbols& symbols) {
  require_direct_calls(point, symbols);
  if (point.in_user_space() || (point.is_multi() && !is_function_name(point.target, false))) return;
  if (point.is_one_function() || point.is_multi()) {
    if (!symbols.has(point.target)) throw Error(symbols.describe_missing(point.target));
    return;
  }
  Strings known;
  for (const std::string& event : split(Tracefs::open().read("available_events"))) {
    const Strings parts = split(event, ":");
    if (point.kind == Kind::tracepoint) {
      known.push_back(join(parts, "/"));
    } else if (parts[0] != "syscalls") {  // which all use the raw sys_enter and sys_exit
      known.push_back(parts.back());
    }
  }
  if (!is_one_of(point.target, known)) throw Error(describe_missing_tracepoint(point.target, known));
}

TracerType ebpf_type() {
  std::vector<Key> keys{{"attach", KeyType::text, false, attached_kernel_function},
                        {"latency", KeyType::flag},
                        {"object", KeyType::file},
                        {"output", KeyType::text},
                        {"buffer_kb", KeyType::count}};
  for (const char* key : object_keys) keys.push_back({key, KeyType::object_key});
  return {{"ebpf", keys, check_ebpf, ebpf_reports}, attach_ebpf, examine_ebpf, probed_binaries};
}

}  // namespace tracegate
