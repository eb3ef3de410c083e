#include "model/documents.h"

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "base/error.h"
#include "model/document_fields.h"

namespace tracegate {
namespace {

constexpr std::size_t largest_document = std::size_t{1} << 30;

// What a document must hold beyond the shape of its JSON. Each check throws an Error at the first fault.

// Names become paths under the baseline folder, so a file must not smuggle in others.
void check_name(const std::string& name) {
  if (!is_plain_name(name)) throw Error(fmt::format("'{}' is not a valid name", printable(name)));
}

// Judging divides by these.
bool is_sound(const Estimate& estimate, const std::optional<Speed>& speed) {
  return speed && speed->step_ns > 0 && speed->contention > 0 && estimate.degrees >= 1 &&
         estimate.stretches != 1;
}

void check_metrics(const Metrics& metrics, const std::optional<Speed>& speed, const std::string& tracer) {
  if (!metrics.contains(metric::cost)) throw Error(fmt::format("the cell '{}' has no cost", tracer));
  for (const auto& [name, figure] : metrics) {
    if (figure.noise && !(figure.noise->error >= 0 && figure.noise->degrees >= 1))
      throw Error(fmt::format("the cell '{}' has an impossible noise of {}", tracer, printable(name)));
    if (name == metric::latency_overhead && !metrics.contains(metric::latency_p50))
      throw Error(fmt::format("the cell '{}' has no {}", tracer, metric::latency_p50));
    if (!figure.estimate || is_sound(*figure.estimate, speed)) continue;
    throw Error(fmt::format("the cell '{}' has an impossible estimate of {}", tracer, printable(name)));
  }
}

std::set<std::string> checked_labels(const std::vector<KernelRun>& kernels) {
  std::set<std::string> labels;
  for (const KernelRun& kernel : kernels) {
    check_name(kernel.label);
    if (!labels.insert(kernel.label).second) throw Error(fmt::format("two kernels are '{}'", kernel.label));
  }
  return labels;
}

void check_soundness(const Baseline& baseline) {
  check_name(baseline.label);
  check_name(baseline.scenario);
  std::set<std::string> tracers;
  for (const BaselineCell& cell : baseline.cells) {
    check_name(cell.tracer);
    check_metrics(cell.metrics, cell.speed, cell.tracer);
    if (!tracers.insert(cell.tracer).second) throw Error(fmt::format("two cells are '{}'", cell.tracer));
  }
}

void check_shard(const Shard& shard) {
  if (shard.index == 0 || shard.index > shard.count)
    throw Error(fmt::format("there is no shard {}/{}", shard.index, shard.count));
  for (const Baseline& baseline : shard.references.baselines) check_soundness(baseline);
}

void check_soundness(const Result& result) {
  if (result.shard) check_shard(*result.shard);
  checked_labels(result.kernels);
  std::set<std::string> paths;
  for (const Cell& cell : result.cells) {
    result.kernel(cell.kernel);
    check_name(cell.scenario);
    check_name(cell.tracer);
    if (cell.outcome == Outcome::measured) check_metrics(cell.metrics, cell.speed, cell.tracer);
    if (!paths.insert(cell.path()).second)
      throw Error(fmt::format("the cell {} is there twice", cell.path()));
  }
}

void check_soundness(const Validation& validation) {
  const std::set<std::string> labels = checked_labels(validation.kernels);
  std::set<std::pair<std::string, std::string>> probes;
  for (const ProbeReport& probe : validation.probes) {
    if (!labels.contains(probe.kernel)) {
      throw Error(fmt::format("it has no kernel labelled '{}'", printable(probe.kernel)));
    }
    if (!probes.emplace(probe.kernel, probe.name).second) {
      throw Error(fmt::format("the probe '{}' is there twice for {}", printable(probe.name), probe.kernel));
    }
  }
}

// Version 1 has an overhead's change and tolerance as shares of the baseline's cost.
void rescale_overhead(MetricChanges& changes) {
  if (!changes.contains(metric::overhead) || !changes.contains(metric::cost)) return;
  MetricChange& overhead = changes.at(metric::overhead);
  const MetricChange& cost = changes.at(metric::cost);
  const double own = std::abs(overhead.expected.value_or(overhead.baseline.value_or(0)));
  const double whole = std::abs(cost.expected.value_or(cost.baseline.value_or(0)));
  for (const auto member : {&MetricChange::change, &MetricChange::change_low, &MetricChange::change_high,
                            &MetricChange::detectable, &MetricChange::tolerance}) {
    std::optional<double>& share = overhead.*member;
    if (share && own > 0) {
      *share *= whole / own;
    } else if (member != &MetricChange::tolerance) {
      share.reset();
    }
  }
}

// Brings what an earlier release stored to today's meaning. Baselines and validations need nothing: their
// later versions only add members.
void migrate(Result& result, unsigned version) {
  if (version >= 2) return;
  for (Cell& cell : result.cells) {
    rescale_overhead(cell.judgement.changes);
    // Version 1 tells who lacks something only in words.
    cell.kernel_lacks = cell.outcome == Outcome::unsupported && cell.problem.starts_with("the kernel ");
  }
}

struct Format {
  std::string name;
  unsigned version;
};

template <typename Document>
std::string write_document(const Document& document, const Format& format) {
  json::Json object = {{"format", format.name}, {"version", format.version}};
  json::FieldWriter writer(object);
  json::list_fields(document, writer);
  return json::dump(object, 2) + "\n";
}

template <typename Document>
Document read_document(std::string_view text, std::string_view source, const Format& format) {
  try {
    const json::Json object = json::parse(text);
    json::expect(object.is_object(), "an object", object);
    Format found{};
    json::FieldReader header(object);
    header("format", found.name);
    if (found.name != format.name) throw Error(fmt::format("its format is '{}'", found.name));
    header("version", found.version);
    if (found.version == 0) throw Error("there is no version 0");
    if (found.version > format.version) {
      throw Error(fmt::format("version {} is newer than this tracegate reads ({}); upgrade tracegate",
                              found.version, format.version));
    }
    Document document;
    json::read(object, document);
    check_soundness(document);
    if constexpr (std::is_same_v<Document, Result>) migrate(document, found.version);
    return document;
  } catch (const Error& error) {
    throw InputError(fmt::format("{}: cannot be read as a {}: {}", source, format.name, error.what()));
  }
}

const Format result_format{"tracegate-result", result_version};
const Format baseline_format{"tracegate-baseline", 2};
const Format validation_format{"tracegate-validation", 2};

}  // namespace

std::string read_document_file(const fs::path& file) {
  try {
    return read_file(file, largest_document);
  } catch (const Error& error) {
    throw InputError(error.what());
  }
}

std::string result_to_json(const Result& result) {
  return write_document(result, result_format);
}

Result result_from_json(std::string_view text, std::string_view source) {
  return read_document<Result>(text, source, result_format);
}

bool is_validation_json(std::string_view text) {
  return contains(text.substr(0, 200), '"' + validation_format.name + '"');
}

std::string validation_to_json(const Validation& validation) {
  return write_document(validation, validation_format);
}

Validation validation_from_json(std::string_view text, std::string_view source) {
  return read_document<Validation>(text, source, validation_format);
}

std::string checkup_to_json(const Checkup& checkup) {
  return write_document(checkup, {"tracegate-doctor", 1});
}

std::string selfcheck_to_json(const Selfcheck& selfcheck) {
  return write_document(selfcheck, {"tracegate-selfcheck", 1});
}

std::string baseline_to_json(const Baseline& baseline) {
  return write_document(baseline, baseline_format);
}

Baseline baseline_from_json(std::string_view text, std::string_view source) {
  return read_document<Baseline>(text, source, baseline_format);
}

}  // namespace tracegate
