#include "model/history_reader.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <simdjson.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "model/documents.h"
#include "model/names.h"

namespace tracegate {
namespace {

using Value = simdjson::ondemand::value;

// A member whose value `visit` leaves alone is skipped.
void for_members(simdjson::ondemand::object object, const auto& visit) {
  for (simdjson::ondemand::field member : object) {
    const std::string_view key = member.unescaped_key();
    try {
      visit(key, member.value());
    } catch (const simdjson::simdjson_error& error) {
      throw Error(fmt::format("{}: {}", key, error.what()));
    }
  }
}

std::string text_of(Value& value) {
  return std::string(value.get_string().value());
}

template <typename Enum>
Enum enum_of(Value& value) {
  const std::string name = text_of(value);
  const auto parsed = parse_enum<Enum>(name);
  if (!parsed) throw Error(fmt::format("unknown value '{}'", name));
  return *parsed;
}

std::map<std::string, std::string> texts_of(Value& object) {
  std::map<std::string, std::string> texts;
  for_members(object, [&](std::string_view key, Value& value) { texts.emplace(key, text_of(value)); });
  return texts;
}

Environment environment_of(Value& object) {
  Environment found;
  for_members(object, [&](std::string_view key, Value& value) {
    if (key == "release") found.release = text_of(value);
    if (key == "command_line") found.command_line = text_of(value);
    if (key == "commit") found.commit = text_of(value);
    if (key == "image_hash") found.image_hash = text_of(value);
    if (key == "config_hash") found.config_hash = text_of(value);
    if (key == "accelerator") found.accelerator = text_of(value);
    if (key == "architecture") found.architecture = text_of(value);
    if (key == "cpu_model") found.cpu_model = text_of(value);
    if (key == "guest_cpu") found.guest_cpu = text_of(value);
    if (key == "cpu_count") found.cpu_count = static_cast<unsigned>(value.get_uint64().value());
    if (key == "qemu") found.qemu = text_of(value);
    if (key == "compiler") found.compiler = text_of(value);
    if (key == "libc") found.libc = text_of(value);
    if (key == "method") found.method = static_cast<unsigned>(value.get_uint64().value());
    if (key != "mitigations") return;
    for (Value mitigation : value.get_array()) found.mitigations.push_back(text_of(mitigation));
  });
  return found;
}

KernelRun kernel_of(Value& object) {
  KernelRun kernel;
  bool has_clock = false;
  for_members(object, [&](std::string_view key, Value& value) {
    if (key == "label") kernel.label = text_of(value);
    if (key == "clock") kernel.clock = enum_of<Clock>(value);
    if (key == "environment") kernel.environment = environment_of(value);
    has_clock |= key == "clock";
  });
  if (!has_clock) throw Error("a kernel has no clock");
  return kernel;
}

Metrics metrics_of(Value& object) {
  Metrics metrics;
  for_members(object, [&](std::string_view name, Value& figure) {
    if (name != metric::cost && name != metric::overhead) return;
    metrics[std::string(name)] = {.value = figure["value"].get_double().value(),
                                  .unit = std::string(figure["unit"].get_string().value())};
  });
  return metrics;
}

Events events_of(Value& object) {
  Events events;
  for_members(object, [&](std::string_view key, Value& value) {
    if (key == "seen") events.seen = value.get_uint64();
    if (value.type() == simdjson::ondemand::json_type::null) return;
    if (key == "lost") events.lost = value.get_uint64();
    if (key == "expected") events.expected = value.get_uint64().value();
  });
  return events;
}

Rules rules_of(Value& object) {
  Rules rules;
  for_members(object, [&](std::string_view key, Value& value) {
    if (key == "tolerance") rules.gate.tolerance = value.get_double().value();
    if (key == "events_tolerance") rules.events_tolerance = value.get_double();
    if (key == "max_lost") rules.max_lost = value.get_double();
    if (key != "metrics") return;
    for_members(value, [&](std::string_view name, Value& tolerance) {
      rules.gate.metrics.emplace(name, tolerance.get_double().value());
    });
  });
  return rules;
}

Layer layer_of(Value& object) {
  Layer layer;
  for_members(object, [&](std::string_view key, Value& value) {
    if (key == "tracer") layer.tracer = text_of(value);
    if (key == "events") layer.events = events_of(value);
    if (key == "rules") layer.rules = rules_of(value);
  });
  return layer;
}

Cell cell_of(Value& object) {
  Cell cell;
  for_members(object, [&](std::string_view key, Value& value) {
    if (key == "kernel") cell.kernel = text_of(value);
    if (key == "scenario") cell.scenario = text_of(value);
    if (key == "tracer") cell.tracer = text_of(value);
    if (key == "status") cell.judgement.status = enum_of<Status>(value);
    if (key == "outcome") cell.outcome = enum_of<Outcome>(value);
    if (key == "planted") cell.planted = value.get_double().value();
    if (key == "events") cell.events = events_of(value);
    if (key == "metrics") cell.metrics = metrics_of(value);
    if (key == "setup") cell.setup = texts_of(value);
    if (key == "contents") cell.contents = texts_of(value);
    if (key == "rules") cell.rules = rules_of(value);
    if (key == "counters") cell.counters.resize(value.count_elements());
    if (key == "kernel_reports") cell.kernel_reports.resize(value.count_elements());
    if (key != "layers") return;
    for (Value layer : value.get_array()) cell.layers.push_back(layer_of(layer));
  });
  return cell;
}

void check_for_history(const Result& result) {
  // Results are ordered by this text.
  if (!matches_glob(result.created,
                    "[0-9][0-9][0-9][0-9]-[01][0-9]-[0-3][0-9]T[0-2][0-9]:[0-5][0-9]:[0-6][0-9]*"))
    throw Error(
        fmt::format("created: expected a time such as 2026-01-31T12:00:00Z, found '{}'", result.created));
  if (result.cells.empty()) throw Error("it has no cells");
  for (const Cell& cell : result.cells) {
    result.kernel(cell.kernel);
    if (cell.scenario.empty() || cell.tracer.empty()) throw Error("a cell has no name");
    if (cell.outcome == Outcome::measured && !cell.metrics.contains(metric::cost))
      throw Error(fmt::format("the cell {} has no cost", cell.path()));
  }
}

std::optional<Result> skim_document(simdjson::ondemand::document& document) {
  if (document.type() != simdjson::ondemand::json_type::object) return std::nullopt;
  std::string_view format;
  const simdjson::error_code error = document["format"].get(format);
  if (error == simdjson::NO_SUCH_FIELD || error == simdjson::INCORRECT_TYPE) return std::nullopt;
  if (error != simdjson::SUCCESS) throw simdjson::simdjson_error(error);
  if (format != "tracegate-result") return std::nullopt;

  document.rewind();
  Result result;
  bool is_shard = false;
  for_members(document, [&](std::string_view key, Value& value) {
    is_shard = is_shard || key == "shard";
    if (key == "version" && value.get_uint64().value() > result_version)
      throw Error("its version is newer than this tracegate reads; upgrade tracegate");
    if (key == "created") result.created = text_of(value);
    if (key == "kernels") {
      for (Value kernel : value.get_array()) result.kernels.push_back(kernel_of(kernel));
    }
    if (key == "cells") {
      for (Value cell : value.get_array()) result.cells.push_back(cell_of(cell));
    }
  });
  if (document.current_location().error() != simdjson::OUT_OF_BOUNDS) throw Error("more follows the result");
  // Its cells would count twice, beside the merged result.
  if (is_shard) return std::nullopt;
  check_for_history(result);
  return result;
}

}  // namespace

struct ResultSkimmer::Buffers {
  std::string text;
  simdjson::ondemand::parser parser;
};

ResultSkimmer::ResultSkimmer() : buffers_(std::make_unique<Buffers>()) {}
ResultSkimmer::~ResultSkimmer() = default;

std::optional<Result> ResultSkimmer::skim(const fs::path& file) {
  const Fd input = Fd::open(file, O_RDONLY);
  const std::size_t size = checked(lseek(input.get(), 0, SEEK_END), "cannot read it");
  if (size > simdjson::SIMDJSON_MAXSIZE_BYTES) throw Error("it is too large to be a result");
  std::string& text = buffers_->text;
  text.resize(std::max(text.size(), size + simdjson::SIMDJSON_PADDING));
  for (std::size_t done = 0; done < size;) {
    const ssize_t part = pread(input.get(), &text[done], size - done, static_cast<off_t>(done));
    if (checked(part, "cannot read it") == 0) throw Error("it shrank while it was read");
    done += part;
  }
  try {
    simdjson::ondemand::document document = buffers_->parser.iterate(text.data(), size, text.size());
    return skim_document(document);
  } catch (const simdjson::simdjson_error& error) {
    throw Error(fmt::format("it is cut short or is not JSON: {}", error.what()));
  }
}

}  // namespace tracegate
