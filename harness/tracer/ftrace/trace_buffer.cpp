#include "tracer/ftrace/trace_buffer.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <utility>

#include "base/error.h"
#include "base/fd.h"
#include "sys/machine.h"
#include "tracefs/tracing_users.h"

namespace tracegate {
namespace {

constexpr std::size_t lines_kept = 200;

Strings records_in(std::string_view trace) {
  Strings lines = split(trace, "\n");
  std::erase_if(lines, [](const std::string& line) { return line.starts_with('#'); });
  return lines;
}

void size_buffers(const Tracefs& buffer, const Attachment& attachment, std::optional<std::int64_t> usual_kb,
                  Undo& undo) {
  // An unused buffer reads "7 (expanded: 1408)". Once one CPU's has been resized, none grows on first use.
  if (const Strings size = split(buffer.read("buffer_size_kb"), " \n()"); size.size() > 1) {
    undo.push({UndoStep::Kind::write, buffer.path() / "buffer_size_kb", size.back()});
  }
  const bool is_pinned = attachment.pid && attachment.cpu && !usual_kb;
  const std::vector<int> cpus = is_pinned ? std::vector{*attachment.cpu} : online_cpus();
  const std::int64_t shared_out = std::max<std::int64_t>(32768 / std::ssize(cpus), 4096);
  const std::string size_kb =
      std::to_string(attachment.settings.count("buffer_kb").value_or(usual_kb.value_or(shared_out)));
  for (const int cpu : cpus) {
    // The kernel rounds the size.
    const std::string file = fmt::format("per_cpu/cpu{}/buffer_size_kb", cpu);
    buffer.preserve(file, undo);
    buffer.write(file, size_kb);
  }
}

// The file reads "[local] global counter".
void set_clock(const Tracefs& buffer, const std::string& clock, Undo& undo) {
  const std::string text = buffer.read("trace_clock");
  const Strings clocks = split(text, " []\n");
  if (!is_one_of(clock, clocks)) {
    throw Error(fmt::format("the kernel has no trace clock '{}'; {}", clock, suggest(clock, clocks)));
  }
  const std::string before = split(text.substr(text.find('[')), "[]").at(0);
  undo.push({UndoStep::Kind::write, buffer.path() / "trace_clock", before, clock});
  buffer.write("trace_clock", clock);
}

void set_flag(const Tracefs& buffer, const std::string& option, const char* value, Undo& undo) {
  const std::string file = "options/" + option;
  if (kernel_is_shared() && trim(buffer.read(file)) != value) {
    if (option.starts_with("funcgraph-") || is_one_of(option, {"sleep-time", "graph-time"})) {
      require_not_running({"function_graph"}, file);
    } else if (option.starts_with("func")) {
      require_not_running({"function"}, file);
    }
  }
  buffer.set(file, value, undo);
}

// A tracer's own options are shared by all instances, so each has to be put back.
void set_option(const Tracefs& buffer, const std::string& option, Undo& undo) {
  const fs::path folder = "options";
  if (buffer.has(folder / option)) return set_flag(buffer, option, "1", undo);
  if (option.size() > 2 && option.starts_with("no") && buffer.has(folder / option.substr(2))) {
    return set_flag(buffer, option.substr(2), "0", undo);
  }
  Strings known;
  for (const fs::path& file : list_folder(buffer.path() / folder)) {
    known.push_back((option.starts_with("no") ? "no" : "") + file.filename().string());
  }
  throw Error(fmt::format("the kernel has no trace option '{}'; {}", option, suggest(option, known)));
}

[[noreturn]] void refuse(const std::string& conflict, const fs::path& buffer) {
  const std::string holders = who_has_open(buffer);
  throw Error(fmt::format(
      "{}; {}", conflict,
      holders.empty() ? "no process has its files open, so a script or a command left it so" : holders));
}

// Choosing a tracer, a clock or a size empties the buffer, and its reader would take our records.
void require_idle_buffer(const Tracefs& top) {
  const std::uint64_t records = held_records(top);
  const std::string need = "this tracer needs the top-level buffer";
  if (records > 0) {
    refuse(fmt::format("{}, which holds {} of someone's events (`echo > {}/trace` discards them)", need,
                       records, top.path().native()),
           top.path());
  }
  if (const std::string holders = who_has_open(top.path()); !holders.empty()) {
    throw Error(fmt::format("{}, but {}", need, holders));
  }
}

bool try_to_list(const Tracefs& tracefs, const char* file, const std::string& pattern, Undo& undo) {
  // Without a journal, one step empties the list of all its patterns.
  if (kernel_is_shared()) undo.push({UndoStep::Kind::unlist, tracefs.path() / file, pattern});
  try {
    tracefs.append(file, pattern);
    return true;
  } catch (const SystemError& error) {
    if (error.code() != EINVAL) throw;
    return false;
  }
}

}  // namespace

Tracefs tracefs_with(std::initializer_list<TracefsFeature> features) {
  Tracefs top = Tracefs::open();
  for (const TracefsFeature& needed : features) needed.require_in(top);
  return top;
}

std::vector<Key> with_buffer_keys(std::vector<Key> keys) {
  keys.insert(keys.end(),
              {{"buffer_kb", KeyType::count}, {"trace_clock", KeyType::text}, {"options", KeyType::texts}});
  return keys;
}

std::optional<SettingProblem> check_buffer_keys(const Settings& settings) {
  for (const std::string& option : settings.texts("options")) {
    std::string word = option;
    std::erase(word, '-');
    if (is_identifier(word)) continue;
    return SettingProblem{"options", option, fmt::format("'{}' is not the name of a trace option", option),
                          R"(write them as in trace_options: ["stacktrace", "nooverwrite"])"};
  }
  return std::nullopt;
}

TraceBuffer::TraceBuffer(Tracefs files, const Attachment& attachment, Undo& undo,
                         std::optional<std::int64_t> usual_kb)
    : files_(std::move(files)) {
  // A top level that was off has to be so again, though start() switches it on.
  files_.preserve("tracing_on", undo);
  // The top level is emptied afterwards, or the next run would take our records for someone else's.
  if (kernel_is_shared() && files_.has("instances"))
    undo.push({UndoStep::Kind::clear, files_.path() / "trace"});
  stop();
  size_buffers(files_, attachment, usual_kb, undo);
  const Settings& settings = attachment.settings;
  if (settings.has("trace_clock")) set_clock(files_, settings.text("trace_clock"), undo);
  for (const std::string& option : settings.texts("options")) set_option(files_, option, undo);
  // The top level may hold old records.
  if (files_.has("instances")) clear();
}

std::string TraceBuffer::first_lines() const {
  constexpr std::size_t most = 10;
  // One read gives a page of whole lines.
  Strings lines = records_in(read_some(Fd::open(files_.path() / "trace", O_RDONLY).get(), "the trace"));
  lines.resize(std::min(lines.size(), most));
  return printable(join(lines, "\n"));
}

std::uint64_t TraceBuffer::drain(const RecordVisitor& on_record) {
  drain_ring_buffers(files_, on_record);
  const std::uint64_t lost = lost_records(files_);
  return lost - std::min(lost, std::exchange(lost_before_, lost));
}

void TraceBuffer::clear() {
  files_.clear("trace");
  lost_before_ = 0;
}

bool has_tracer(const Tracefs& tracefs, std::string_view tracer) {
  return is_one_of(tracer, split(tracefs.read("available_tracers")));
}

// An empty list reads as a comment, or as "no pid".
void require_unused(const Tracefs& tracefs, const char* file) {
  if (!tracefs.has(file)) return;
  for (const std::string& line : split(tracefs.read(file), "\n")) {
    if (line.starts_with('#') || is_one_of(line, {"no pid", "nop", "0"})) continue;
    refuse(fmt::format("this tracer needs {}, which someone has set to '{}'", file, line), tracefs.path());
  }
}

void require_not_running(const Strings& tracers, std::string_view setting) {
  const Tracefs top = Tracefs::open();
  std::vector<fs::path> buffers = list_folder(top.path() / "instances");
  buffers.push_back(top.path());
  for (const fs::path& buffer : buffers) {
    const std::string tracer(trim(try_read_file(buffer / "current_tracer").value_or("")));
    if (!is_one_of(tracer, tracers)) continue;
    if (!setting.empty() && maker_of_instance(buffer.filename().native()) == getpid()) continue;
    refuse(fmt::format("{} is already running in {}{}{}", tracer, buffer.native(),
                       setting.empty() ? "" : ", and shares ", setting),
           buffer);
  }
}

void require_unused_function_filters(const Tracefs& top) {
  for (const char* file : {"current_tracer", "set_ftrace_filter", "set_ftrace_notrace", "set_ftrace_pid",
                           "set_ftrace_notrace_pid", "set_event"}) {
    require_unused(top, file);
  }
}

Tracefs unused_top_level(const Tracefs& top) {
  require_unused_function_filters(top);
  if (kernel_is_shared()) require_idle_buffer(top);
  return top;
}

Tracefs buffer_for_tracer(const Tracefs& top, std::string_view tracer, Undo& undo) {
  Tracefs instance = top.make_instance(undo);
  return has_tracer(instance, tracer) ? instance : unused_top_level(top);
}

void watch_events_of(std::optional<pid_t> pid, const Tracefs& instance) {
  if (!pid) return;
  instance.write("options/event-fork", "1");
  instance.write("set_event_pid", std::to_string(kernel_pid(*pid)));
}

void watch_functions_of(std::optional<pid_t> pid, const Tracefs& buffer, Undo& undo) {
  if (!pid) return;
  buffer.set("options/function-fork", "1", undo);
  undo.push({UndoStep::Kind::clear, buffer.path() / "set_ftrace_pid"});
  buffer.write("set_ftrace_pid", std::to_string(kernel_pid(*pid)));
}

Strings list_functions(const Tracefs& tracefs, const char* file, Strings patterns, KernelSymbols& symbols,
                       Undo& undo) {
  if (patterns.empty()) return {};
  tracefs.require(file, "function filters", "CONFIG_DYNAMIC_FTRACE");
  if (!kernel_is_shared()) undo.push({UndoStep::Kind::clear, tracefs.path() / file});
  for (std::string& pattern : patterns) {
    if (try_to_list(tracefs, file, pattern, undo)) continue;
    if (!is_function_name(pattern, false))
      throw Error("no function that ftrace can trace matches " + pattern);
    const std::optional<std::string> usual = symbols.usual_name(pattern);
    if (!usual) throw Error(symbols.describe_missing(pattern));
    if (!try_to_list(tracefs, file, *usual, undo)) {
      throw Error(fmt::format("ftrace cannot trace '{}' (notrace)", pattern));
    }
    pattern = *usual;
  }
  return patterns;
}

std::optional<SettingProblem> check_function_list(const Settings& settings, const char* key) {
  for (const std::string& name : settings.texts(key)) {
    if (is_function_name(name, true)) continue;
    return SettingProblem{key, name, fmt::format("'{}' is not a function name or a glob", name),
                          R"(write one a string, as in ["vfs_read", "tcp_*"])"};
  }
  return std::nullopt;
}

bool is_identifier(std::string_view word) {
  return is_function_name(word, false) && !contains(word, ".");
}

std::string shortened_trace(std::string_view trace) {
  Strings lines = split(trace, "\n");
  if (lines.size() > 2 * lines_kept) {
    const std::size_t left_out = lines.size() - 2 * lines_kept;
    const auto gap = lines.erase(lines.begin() + lines_kept, lines.end() - lines_kept);
    lines.insert(gap, fmt::format("# {} lines are left out", left_out));
  }
  return printable(join(lines, "\n"));
}

std::string end_of_trace(std::string_view trace) {
  return printable(last_lines(join(records_in(trace), "\n"), lines_kept));
}

Gauge per_operation(std::uint64_t count, std::string unit) {
  return {Gauge::Kind::per_operation, std::move(unit), {static_cast<double>(count)}};
}

// Rounding up, so that no loss disappears.
void estimate_lost_events(Observation& observation, std::uint64_t records) {
  if (observation.seen > 0) observation.lost = (observation.lost * observation.seen + records - 1) / records;
  observation.lost_is_estimate = true;
}

}  // namespace tracegate
