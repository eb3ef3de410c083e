#include <fmt/format.h>

#include <cmath>

#include "base/units.h"
#include "probe/diagnose/fetch_reading.h"
#include "probe/diagnose/names.h"
#include "probe/diagnose/user_code.h"
#include "probe/plan/member_path.h"
#include "tracefs/ring_buffer.h"

namespace tracegate {
namespace {

// A string in a page that has not been touched faults now and then, through no fault of the probe.
constexpr double suspect_share_of_faults = 0.9;

// The fetch that reads `expression` on this kernel, or why there is none.
struct Translation {
  std::string fetch;
  std::string obstacle;
};

Translation translate(const std::string& expression, const FetchArgument& argument,
                      const Definition& definition, const KernelView& kernel) {
  const auto prototype = kernel.prototype(definition.target.text());
  if (!prototype || expression.starts_with('$')) return {};
  const std::string text = fmt::format("{}{}{}", argument.name.empty() ? "" : argument.name + "=", expression,
                                       argument.type.empty() ? "" : ":" + argument.type);
  try {
    return {fetch_for_expression(SourcedText::at(text, {}), definition.target.text(), *prototype)};
  } catch (const ProbeRejected& rejected) {
    return {"", fmt::format("{}: it is {}", rejected.remark.message,
                            declaration_of(*prototype, definition.target.text()))};
  }
}

bool is_named_after(const FetchArgument& argument, const std::string& expression) {
  const std::string member = split(expression, "->.").back();
  return !argument.name.empty() && (contains(member, argument.name) || contains(argument.name, member));
}

// A perf spec that names the member gets the right offset on each kernel.
bool is_written_by_name(const std::string& expression, const Probe& probe) {
  return std::ranges::any_of(probe.actions, [&](const Action& action) {
    return std::ranges::any_of(action.perf.arguments, [&](const SourcedText& argument) {
      return is_one_of(expression, split(argument.text(), "=:"));
    });
  });
}

// Where the argument makes sense on another kernel, that tells what it is meant to read on this one.
void compare_kernels(const FetchArgument& argument, const Definition& definition,
                     const Circumstances& circumstances, FetchReading& here) {
  if (here.problem.empty() && is_written_by_name(here.expression, circumstances.probe)) return;
  for (const KernelFacts* other : circumstances.others) {
    const FetchReading there = read_through_btf(argument, definition, {*other});
    if (there.expression.empty() || there.expression == here.expression) continue;
    const Translation translation = translate(there.expression, argument, definition, circumstances.kernel);
    if (here.problem.empty()) {
      // A member that was only renamed is no cause for doubt, nor is one that the argument's name agrees
      // with.
      if (here.expression.empty() || translation.fetch.empty()) continue;
      // The members of a union share their place.
      if (argument.offsets == FetchArgument::parse(translation.fetch).offsets && !argument.offsets.empty())
        continue;
      if (is_named_after(argument, here.expression) && !is_named_after(argument, there.expression)) continue;
      here.problem =
          fmt::format("it reads {} here, but {} on {}", here.expression, there.expression, other->label);
    }
    const std::string remedy =
        translation.fetch.empty() ? translation.obstacle : "that is " + translation.fetch;
    here.hints.insert(here.hints.begin(), fmt::format("on {} it reads {}{}", other->label, there.expression,
                                                      remedy.empty() ? "" : "; here " + remedy));
  }
}

const FieldValues* values_of(const Recording& recording, const std::string& event, const std::string& field) {
  for (const EventRecords& records : recording.events) {
    const auto values = records.fields.find(field);
    if (records.event == event && values != records.fields.end()) return &values->second;
  }
  return nullptr;
}

// Or 0, in any width.
bool is_error_number(const std::string& value) {
  constexpr std::uint64_t largest = 4095;
  if (value.starts_with('-')) return parse_unsigned(value.substr(1)) <= largest;
  const std::uint64_t number = parse_unsigned(value).value_or(1);
  return number == 0 || UINT32_MAX - number < largest;
}

std::vector<Diagnosis> examine_uprobe(const Definition& definition, const fs::path& folder,
                                      const KernelFacts& kernel) {
  UserProbe probe{kernel.file_here(folder / definition.target.text()),
                  parse_number(definition.offset.text()).value_or(0),
                  definition.on_return,
                  {},
                  false,
                  definition.span()};
  for (const SourcedText& argument : definition.arguments) {
    if (const std::string base = FetchArgument::parse(argument.text()).base; base.starts_with('%'))
      probe.registers.push_back(base.substr(1));
  }
  return examine_user_probe(probe);
}

std::optional<Diagnosis> examine_argument(const Definition& definition, std::size_t position,
                                          const Recording& recording, const Circumstances& circumstances) {
  const SourcedText& text = definition.arguments[position];
  const FetchArgument argument = FetchArgument::parse(text.text());
  FetchReading reading = read_through_btf(argument, definition, circumstances.kernel);
  compare_kernels(argument, definition, circumstances, reading);

  const std::string name = argument.field_name(position);
  const FieldValues* const values = values_of(recording, definition.event(), name);
  const bool has_faults = values != nullptr && values->faults > 0;
  const std::string faults =
      has_faults ? fmt::format("{} is (fault) in {} of {} hits", name, values->faults, values->examined) : "";
  if (reading.suits_errors && values != nullptr && std::ranges::all_of(values->values, is_error_number))
    return std::nullopt;
  if (!reading.problem.empty()) {
    if (has_faults) reading.hints.push_back(faults);
    return Diagnosis{ProbeStatus::suspect,
                     {text.span(), fmt::format("{}: {}", name, reading.problem), reading.hints}};
  }
  if (!has_faults) return std::nullopt;
  if (static_cast<double>(values->faults) < suspect_share_of_faults * static_cast<double>(values->examined)) {
    return Diagnosis{ProbeStatus::ok,
                     {text.span(), faults, {"the pointer was null, or its page had not been touched yet"}}};
  }
  const bool as_user =
      definition.is_on_function() && (argument.type == "ustring" || contains(text.text(), "+u"));
  return Diagnosis{ProbeStatus::suspect,
                   {text.span(),
                    faults,
                    {as_user ? "ustring and +u read user memory only; for a kernel string use :string"
                             : "the address is not that of a string, or its page has not been touched yet"}}};
}

void examine_histogram(const Sink& sink, const Recording& recording, std::vector<Diagnosis>& found) {
  const auto format = recording.files.find(TracefsPath{sink.buffer, sink.event, "format"}.file());
  if (!sink.trigger || format == recording.files.end()) return;
  const EventFormat event(format->second);
  for (const SourcedText& value : sink.trigger->values) {
    const RecordField* const field = event.find(value.text().substr(0, value.text().find('.')));
    if (field == nullptr || field->kind == RecordField::Kind::integer) continue;
    found.push_back({ProbeStatus::suspect,
                     {value.span(),
                      fmt::format("{} is a {}, so its sum is one of addresses", field->name,
                                  field->is_text() ? "string" : "list"),
                      {"make it a key instead"}}});
  }
}

std::optional<Diagnosis> check_field(const Expectations::FieldValue& wanted, const TrialOutcome& outcome) {
  Strings seen;
  Strings fields;
  Strings unread;
  bool is_known = false;
  for (const Recording& recording : outcome.recordings) {
    append(unread, recording.unread);
    for (const EventRecords& records : recording.events) {
      for (const auto& [name, values] : records.fields) {
        add_once(fields, name);
        if (!SoughtValue{wanted.name}.names(records.event, name)) continue;
        append(seen, values.values);
        is_known = true;
      }
    }
  }
  const auto is_wanted = [&](const std::string& value) { return matches_glob(value, wanted.pattern); };
  if (std::ranges::any_of(seen, is_wanted)) return std::nullopt;
  if (!unread.empty())
    return Diagnosis{ProbeStatus::error,
                     {wanted.span, fmt::format("{} was not checked: {}", wanted.name, unread[0])},
                     true};
  if (!is_known) {
    return Diagnosis{ProbeStatus::suspect,
                     {wanted.span, fmt::format("no recorded event has a field '{}'", wanted.name),
                      listing_hints(wanted.name, fields, "those recorded are")}};
  }
  seen.resize(std::min<std::size_t>(seen.size(), 6));
  return Diagnosis{ProbeStatus::suspect,
                   {wanted.span,
                    fmt::format("{} never is '{}'", wanted.name, wanted.pattern),
                    {"it was " + (seen.empty() ? "always (fault)" : join(seen, ", "))}}};
}

}  // namespace

std::vector<Diagnosis> find_suspect_values(const Trial& trial, const Circumstances& circumstances) {
  std::vector<Diagnosis> found;
  for (std::size_t index = 0; index < trial.phases_run(); ++index) {
    const Phase& phase = trial.plan.phases[index];
    const Recording& recording = trial.outcome.recordings[index];
    for (const Definition& definition : phase.state.definitions) {
      if (definition.kind == Definition::Kind::uprobe)
        append(found, examine_uprobe(definition, circumstances.probe.folder, circumstances.kernel.facts));
      for (std::size_t position = 0; position < definition.arguments.size(); ++position) {
        if (definition.kind == Definition::Kind::synthetic) break;
        if (auto diagnosis = examine_argument(definition, position, recording, circumstances))
          found.push_back(*diagnosis);
      }
    }
    for (const Sink& sink : phase.sinks) examine_histogram(sink, recording, found);
  }
  return found;
}

Strings members_read(const TrialPlan& plan, const KernelView& kernel) {
  Strings members;
  for (const Phase& phase : plan.phases) {
    for (const Definition& definition : phase.state.definitions) {
      for (std::size_t position = 0; position < definition.arguments.size(); ++position) {
        const FetchArgument argument = FetchArgument::parse(definition.arguments[position].text());
        const std::string expression = read_through_btf(argument, definition, kernel).expression;
        if (contains(expression, "->")) add_once(members, argument.field_name(position) + "=" + expression);
      }
    }
  }
  return members;
}

std::vector<Diagnosis> check_expectations(const Trial& trial, std::uint64_t hits,
                                          const Expectations& expect) {
  std::vector<Diagnosis> found;
  if (expect.hits_per_op) {
    const double expected = std::round(*expect.hits_per_op * static_cast<double>(expect.operations));
    const auto seen = static_cast<double>(hits);
    // The stimulus's own exec may be a hit.
    const bool only_the_start = seen == expected + 1 && expected > 0;
    if (std::abs(seen - expected) > expected * expect.hits_tolerance && !only_the_start) {
      found.push_back({ProbeStatus::suspect,
                       {expect.hits_span, fmt::format("there were {} hits, not the {} expected",
                                                      format_number(seen), format_number(expected))}});
    }
  }
  for (const Expectations::FieldValue& wanted : expect.fields) {
    if (hits == 0) {
      found.push_back(
          {ProbeStatus::error, {wanted.span, wanted.name + " was not checked: there was no hit"}, true});
    } else if (auto diagnosis = check_field(wanted, trial.outcome)) {
      found.push_back(*diagnosis);
    }
  }
  return found;
}

}  // namespace tracegate
