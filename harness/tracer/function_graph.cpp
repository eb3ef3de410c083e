#include <fmt/core.h>

#include <unordered_map>

#include "base/error.h"
#include "sys/machine.h"
#include "sys/ring_buffer.h"
#include "sys/tracefs.h"
#include "tracer/tracer.h"

namespace tracegate {
namespace {

bool has_graph_tracer(const Tracefs& tracefs) {
  return is_one_of("function_graph", split(tracefs.read("available_tracers")));
}

Tracefs open_top_level() {
  Tracefs top = Tracefs::open();
  if (!has_graph_tracer(top)) {
    throw Unsupported("the kernel has no function_graph tracer (CONFIG_FUNCTION_GRAPH_TRACER)");
  }
  top.require("set_ftrace_filter", "function filters", "CONFIG_DYNAMIC_FTRACE");
  return top;
}

// An empty list reads as a comment, or as "no pid".
void require_unused(const Tracefs& tracefs, const char* file) {
  if (!tracefs.has(file)) return;
  for (const std::string& line : split(tracefs.read(file), "\n")) {
    if (line.starts_with('#') || line == "no pid" || line == "nop") continue;
    throw Error(fmt::format("function_graph needs {}, which someone has set to '{}'", file, line));
  }
}

// Before Linux 6.10 only the top level can run function_graph.
Tracefs choose_buffer(const Tracefs& top, Undo& undo) {
  Tracefs instance = top.make_instance(undo);
  if (has_graph_tracer(instance)) return instance;
  for (const char* file : {"current_tracer", "set_ftrace_filter", "set_ftrace_notrace", "set_ftrace_pid",
                           "set_ftrace_notrace_pid", "set_event"}) {
    require_unused(top, file);
  }
  return top;
}

class FunctionGraph : public Tracer {
 public:
  explicit FunctionGraph(const Attachment& attachment)
      : symbols_(attachment.symbols),
        top_(open_top_level()),
        buffer_(choose_buffer(top_, undo_)),
        exit_(top_, "ftrace/funcgraph_exit") {
    const Settings& settings = attachment.settings;
    const Strings roots = settings.texts("roots");
    Strings functions = settings.texts("functions");
    counted_ = roots.empty() ? functions : roots;
    // A root that the filter left out would never start a graph.
    if (!functions.empty()) functions.insert(functions.end(), roots.begin(), roots.end());

    // These are global, even for an instance.
    require_unused(top_, "set_graph_function");
    require_unused(top_, "set_graph_notrace");
    list_functions(top_, "set_graph_function", roots);
    top_.set("max_graph_depth", std::to_string(settings.count("max_depth").value_or(0)), undo_);

    buffer_.set("tracing_on", "0", undo_);
    size_buffers(attachment);
    list_functions(buffer_, "set_ftrace_filter", functions);
    if (attachment.pid) {
      buffer_.set("options/function-fork", "1", undo_);
      undo_.push([buffer = buffer_] { buffer.clear("set_ftrace_pid"); });
      buffer_.write("set_ftrace_pid", std::to_string(kernel_pid(*attachment.pid)));
    }
    buffer_.set("current_tracer", "function_graph", undo_);
  }

  void start() override {
    lost_at_start_ = lost_records(buffer_);
    buffer_.write("tracing_on", "1");
  }

  Observation stop() override {
    buffer_.write("tracing_on", "0");
    const RecordField address = exit_.field("func");
    const RecordField called = exit_.field("calltime");
    const RecordField returned = exit_.field("rettime");
    std::unordered_map<std::uint64_t, Histogram> by_address;
    std::uint64_t records = 0;
    drain_ring_buffers(buffer_, [&](TraceRecord record) {
      ++records;
      if (!exit_.matches(record)) return;
      // The trace clock is per CPU, and can step back when a task moves.
      const std::uint64_t start = called.read(record);
      by_address[address.read(record)].record(std::max(returned.read(record), start) - start);
    });

    Observation observation;
    for (const auto& [function, latency] : by_address) {
      const std::string name = symbols_.name_at(function);
      observation.functions[name].add(latency);
      if (is_counted(name)) observation.latency.add(latency);
    }
    observation.seen = observation.latency.count();
    // The kernel counts lost records, of which one call leaves many. They are scaled to calls, rounding up.
    const std::uint64_t lost = lost_records(buffer_) - lost_at_start_;
    observation.lost = observation.seen == 0 ? lost : (lost * observation.seen + records - 1) / records;
    observation.lost_is_estimate = true;
    return observation;
  }

 private:
  void list_functions(const Tracefs& tracefs, const char* file, const Strings& patterns) {
    if (patterns.empty()) return;
    undo_.push([tracefs, file] { tracefs.clear(file); });
    for (const std::string& pattern : patterns) {
      if (try_to_list(tracefs, file, pattern)) continue;
      if (!is_function_name(pattern, false))
        throw Error("no function that ftrace can trace matches " + pattern);
      const std::optional<std::string> usual = symbols_.usual_name(pattern);
      if (!usual) throw Error(symbols_.describe_missing(pattern));
      if (!try_to_list(tracefs, file, *usual)) {
        throw Error(fmt::format("ftrace cannot trace '{}' (notrace)", pattern));
      }
      std::replace(counted_.begin(), counted_.end(), pattern, *usual);
    }
  }

  static bool try_to_list(const Tracefs& tracefs, const char* file, const std::string& pattern) {
    try {
      tracefs.append(file, pattern);
      return true;
    } catch (const SystemError& error) {
      if (error.code() != EINVAL) throw;
      return false;
    }
  }

  // Nothing reads the buffer while the workload runs, so it has to hold a whole round.
  void size_buffers(const Attachment& attachment) {
    // An unused buffer reads "7 (expanded: 1408)". Once one CPU's has been resized, none grows on first use.
    if (const Strings size = split(buffer_.read("buffer_size_kb"), " \n()"); size.size() > 1) {
      undo_.push([buffer = buffer_, full = size.back()] { buffer.write("buffer_size_kb", full); });
    }
    const std::vector<int> cpus =
        attachment.pid && attachment.cpu ? std::vector{*attachment.cpu} : online_cpus();
    const std::int64_t shared_out = std::max<std::int64_t>(32768 / std::ssize(cpus), 4096);
    const std::string size_kb = std::to_string(attachment.settings.count("buffer_kb").value_or(shared_out));
    for (const int cpu : cpus) buffer_.set(fmt::format("per_cpu/cpu{}/buffer_size_kb", cpu), size_kb, undo_);
  }

  bool is_counted(const std::string& function) const {
    return std::any_of(counted_.begin(), counted_.end(),
                       [&](const std::string& pattern) { return matches_glob(function, pattern); });
  }

  KernelSymbols& symbols_;
  Undo undo_;
  Tracefs top_;
  Tracefs buffer_;
  EventFormat exit_;
  Strings counted_;
  std::uint64_t lost_at_start_ = 0;
};

std::optional<SettingProblem> check(const Settings& settings) {
  if (!settings.has("functions") && !settings.has("roots")) {
    return SettingProblem{"", "", "function-graph needs 'functions' or 'roots'",
                          R"(functions = ["*"] traces every function)"};
  }
  for (const char* key : {"functions", "roots"}) {
    for (const std::string& name : settings.texts(key)) {
      if (is_function_name(name, true)) continue;
      return SettingProblem{key, name, fmt::format("'{}' is not a function name or a glob", name),
                            R"(write one a string, as in ["vfs_read", "tcp_*"])"};
    }
  }
  return std::nullopt;
}

bool reports(const Settings& /*settings*/, std::string_view metric) {
  return is_function_latency(metric);
}

std::string examine() {
  return fmt::format("tracefs is at {}", open_top_level().path().native());
}

}  // namespace

TracerType function_graph_type() {
  const std::vector<Key> keys{{"functions", KeyType::texts},
                              {"roots", KeyType::texts},
                              {"max_depth", KeyType::count},
                              {"buffer_kb", KeyType::count}};
  return {{"function-graph", keys, check, reports}, attach_as<FunctionGraph>, examine};
}

}  // namespace tracegate
