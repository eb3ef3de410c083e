#include <fmt/format.h>

#include <unordered_map>

#include "base/error.h"
#include "tracer/ftrace/trace_buffer.h"

namespace tracegate {
namespace {

Tracefs tracefs_for_function_graph() {
  Tracefs top = Tracefs::open();
  if (!has_tracer(top, "function_graph")) {
    throw KernelLacks("the kernel has no function_graph tracer (CONFIG_FUNCTION_GRAPH_TRACER)");
  }
  top.require("set_ftrace_filter", "function filters", "CONFIG_DYNAMIC_FTRACE");
  return top;
}

class FunctionGraph : public Tracer {
 public:
  explicit FunctionGraph(const Attachment& attachment)
      : symbols_(attachment.symbols),
        top_(tracefs_for_function_graph()),
        buffer_(buffer_for_tracer(top_, "function_graph", undo_), attachment, undo_),
        exit_(top_, "ftrace/funcgraph_exit") {
    symbols_.require_addresses();
    const Settings& settings = attachment.settings;
    const Strings roots = settings.texts("roots");
    Strings functions = settings.texts("functions");
    // A root that the filter left out would never start a graph.
    if (!functions.empty()) append(functions, roots);

    // These are global, even for an instance.
    require_unused(top_, "set_graph_function");
    require_unused(top_, "set_graph_notrace");
    const std::string depth = std::to_string(settings.count("max_depth").value_or(0));
    if (kernel_is_shared() && (!roots.empty() || trim(top_.read("max_graph_depth")) != depth)) {
      require_not_running({"function_graph"}, roots.empty() ? "max_graph_depth" : "set_graph_function");
    }
    counted_ = list_functions(top_, "set_graph_function", roots, symbols_, undo_);
    top_.set("max_graph_depth", depth, undo_);

    functions = list_functions(buffer_.files(), "set_ftrace_filter", functions, symbols_, undo_);
    if (roots.empty()) counted_ = functions;
    watch_functions_of(attachment.pid, buffer_.files(), undo_);
    buffer_.files().set("current_tracer", "function_graph", undo_);
  }

  void start() override { buffer_.start(); }

  Observation stop() override {
    buffer_.stop();
    const RecordField address = exit_.field("func");
    const RecordField called = exit_.field("calltime");
    const RecordField returned = exit_.field("rettime");
    std::unordered_map<std::uint64_t, Histogram> by_address;
    std::uint64_t records = 0;
    const std::uint64_t lost = buffer_.drain([&](TraceRecord record) {
      ++records;
      if (!exit_.matches(record)) return;
      // The trace clock is per CPU, and can step back when a task moves.
      const std::uint64_t start = called.read(record);
      by_address[address.read(record)].record(std::max(returned.read(record), start) - start);
    });

    Observation observation{.lost = lost};
    for (const auto& [function, latency] : by_address) {
      const std::string name = symbols_.name_at(function);
      observation.functions[name].add(latency);
      if (is_counted(name)) observation.latency.add(latency);
    }
    observation.seen = observation.latency.count();
    estimate_lost_events(observation, records);
    return observation;
  }

 private:
  bool is_counted(const std::string& function) const {
    return std::any_of(counted_.begin(), counted_.end(),
                       [&](const std::string& pattern) { return matches_glob(function, pattern); });
  }

  KernelSymbols& symbols_;
  Undo undo_;
  Tracefs top_;
  TraceBuffer buffer_;
  EventFormat exit_;
  Strings counted_;
};

std::optional<SettingProblem> check_function_graph(const Settings& settings) {
  if (!settings.has("functions") && !settings.has("roots")) {
    return SettingProblem{"", "", "function-graph needs 'functions' or 'roots'",
                          R"(functions = ["*"] traces every function)"};
  }
  for (const char* key : {"functions", "roots"}) {
    if (auto problem = check_function_list(settings, key)) return problem;
  }
  return check_buffer_keys(settings);
}

std::string examine_function_graph() {
  return fmt::format("tracefs is at {}", tracefs_for_function_graph().path().native());
}

}  // namespace

TracerType function_graph_type() {
  const std::vector<Key> keys = with_buffer_keys({{"functions", KeyType::texts, false, plain_function_name},
                                                  {"roots", KeyType::texts, false, plain_function_name},
                                                  {"max_depth", KeyType::count}});
  return {{"function-graph", keys, check_function_graph, reports_function_latency},
          attach_as<FunctionGraph>,
          examine_function_graph};
}

}  // namespace tracegate
