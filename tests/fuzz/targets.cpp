#include "fuzz/targets.h"

#include <stdexcept>

#include "arch/architecture.h"
#include "base/error.h"
#include "judge/judge.h"
#include "kernel/image.h"
#include "model/documents.h"
#include "probe/probe.h"
#include "report/formats.h"
#include "run/cell.h"
#include "run/overhead.h"
#include "target/reply_reader.h"
#include "tracefs/definition.h"
#include "tracefs/trigger.h"
#include "tracer/ftrace/hist.h"

namespace tracegate::fuzz {
namespace {

void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(property);
}

void unless_refused(const auto& work) {
  try {
    work();
  } catch (const Error&) {
    return;
  }
}

Result judged_result(const Reply& reply, Clock clock) {
  Result result{
      .kernels = {{.label = "k", .clock = clock, .environment = reply.environment.value_or(Environment())}}};
  for (const char* const tracer : {control_tracer, "traced"})
    record_reply(result.cells.emplace_back(Cell{.kernel = "k", .scenario = "s", .tracer = tracer}), clock,
                 reply);
  if (clock == Clock::instructions) derive_overhead(result.cells[1], result.cells[0]);
  judge(result, {.baselines = as_baselines(result)}, false);
  return result;
}

}  // namespace

void recipe(std::string_view bytes) {
  unless_refused([&] {
    for (const Probe& probe : load_probes({}, {std::string(bytes)})) {
      for (const Action& action : probe.actions) {
        parse_definition("dynamic_events", action.text);
        fields_compared(parse_trigger(action.text).filter);
      }
    }
  });
}

void hist(std::string_view bytes) {
  unless_refused([&] {
    for (const HistTable& one : parse_hist_file(bytes)) hist_gauges({}, one, {"ns", true});
  });
}

void protocol(std::string_view bytes) {
  ReplyReader reader;
  try {
    reader.feed(bytes.substr(0, bytes.size() / 2));
    reader.feed(bytes.substr(bytes.size() / 2));
  } catch (const Error&) {
    return;
  }
  if (!reader.complete()) return;
  // From here on not even an Error may escape: it would end the whole run.
  const Reply& reply = reader.reply();
  const bool has_processes = reply.measurement && !reply.measurement->processes.empty();
  const Result result = judged_result(reply, has_processes ? Clock::wall : Clock::instructions);
  require(result_from_json(result_to_json(result), "fuzz").verdict == result.verdict, "a result reads back");
  for (const ReportFormat& format : report_formats()) format.render(result, {});
}

void image(std::string_view bytes) {
  require(x86_64_architecture().boot.header(bytes).value_or(BootHeader()).release.size() <= 64,
          "a release is short");
  const std::string_view payload = x86_64_architecture().boot.payload(bytes);
  require(payload.empty() || (payload.begin() >= bytes.begin() && payload.end() <= bytes.end()),
          "the payload lies in the image");
}

}  // namespace tracegate::fuzz
