#include <fmt/format.h>

#include "probe/diagnose/fetch_reading.h"
#include "probe/diagnose/names.h"
#include "probe/diagnose/rejection.h"
#include "probe/plan/member_path.h"
#include "tracer/user_place.h"

namespace tracegate {
namespace {

using Kind = Definition::Kind;

RefusalCause explain_removal(const RefusedWrite& write) {
  if (write.code == EBUSY) {
    return {"the event is still in use",
            {"first disable it, and remove the triggers that are on it or generate it, newest first"}};
  }
  return {"there is no such event to remove",
          listing_hints("", write.own_events(), "the recipe has defined")};
}

// tracefs's README gains a line for each piece of syntax that the kernel has.
std::optional<RefusalCause> explain_syntax(const Definition& definition, const RefusedWrite& write) {
  const bool is_event_probe = definition.kind == Kind::event_probe;
  if (definition.kind != Kind::fprobe && definition.kind != Kind::tracepoint_probe && !is_event_probe)
    return std::nullopt;
  const auto has = [&](const KernelFacts& kernel) {
    return contains(kernel.readme, is_event_probe ? "e[:[<group>/]" : "f[:[<group>/]");
  };
  if (has(write.facts())) return std::nullopt;
  const Strings hints{is_event_probe ? "they came with Linux 5.15"
                                     : "they need Linux 6.5 and CONFIG_FPROBE_EVENTS=y; on a function, "
                                       "a kprobe (p: or r:) does the same"};
  return RefusalCause{is_event_probe ? "this kernel has no event probes"
                                     : "this kernel has no fprobe or tracepoint probe events",
                      with_other_kernels(hints, write.circumstances, has), definition.line.span(0, 1)};
}

RefusalCause explain_uprobe(const Definition& definition, const RefusedWrite& write) {
  const fs::path file = write.circumstances.probe.folder / definition.target.text();
  if (std::error_code ignored; !fs::is_regular_file(file, ignored))
    return {"there is no file " + definition.target.text(), {}, definition.target.span()};
  const std::string place = definition.offset.text().substr(0, definition.offset.text().find('('));
  if (parse_number(place)) return {};
  RefusalCause explanation{"a uprobe takes an offset in the file, not a name", {}, definition.offset.span()};
  for (const std::uint64_t offset : function_offsets(file, place)) {
    explanation.hints.push_back(fmt::format("{} is at {:#x} in this build of the file", place, offset));
  }
  explanation.hints.push_back(
      fmt::format("`perf probe -x {} FUNCTION` finds the offset in every build", definition.target.text()));
  return explanation;
}

// An argument that starts with a name is resolved through BTF, by the kernels that can.
std::optional<RefusalCause> explain_named_argument(const Definition& definition, const RefusedWrite& write) {
  const std::string& function = definition.target.text();
  const auto prototype = write.circumstances.kernel.prototype(function);
  const auto resolves_names = [](const KernelFacts& kernel) { return contains(kernel.readme, "<argname>"); };
  for (const SourcedText& argument : definition.arguments) {
    const char first = argument.text()[argument.text().find('=') + 1];
    if (!prototype || (std::isalpha(static_cast<unsigned char>(first)) == 0 && first != '_')) continue;
    try {
      const std::string fetch = fetch_for_expression(argument, function, *prototype);
      if (resolves_names(write.facts())) continue;
      const Strings hints{"by offsets, on this kernel, it is " + fetch,
                          "names need Linux 6.5 (members 6.6) and CONFIG_PROBE_EVENTS_BTF_ARGS=y"};
      return RefusalCause{"this kernel cannot find arguments by name",
                          with_other_kernels(hints, write.circumstances, resolves_names), argument.span()};
    } catch (const ProbeRejected& rejected) {
      return RefusalCause{rejected.remark.message, rejected.remark.hints, rejected.remark.span};
    }
  }
  return std::nullopt;
}

RefusalCause explain_on_function(const Definition& definition, const RefusedWrite& write) {
  if (definition.target.text().find_first_of("=%$") != std::string::npos) {
    return {"the function is missing, and the first argument was taken for it",
            {fmt::format("what follows the colon is the event's name; write {} {} ...",
                         definition.line.split()[0].text(), definition.name)},
            definition.target.span()};
  }
  if (!definition.module.empty() && !write.circumstances.kernel.has_function(definition.target.text())) {
    return {fmt::format("the module {} has no function {}", definition.module, definition.target.text()),
            missing_function_hints(definition.target.text(), write.circumstances), definition.target.span()};
  }
  if (RefusalCause known = explain_function(definition.target, write.outcome.kernel_log, write.circumstances);
      !known.cause.empty())
    return known;
  if (!definition.on_return && contains(definition.line.text(), "$retval")) {
    return hint_only("only a return probe has it: start the line with r:, or add %return to the function");
  }
  if (auto named = explain_named_argument(definition, write)) return *named;
  if (!definition.is_at_entry() && contains(definition.line.text(), "$arg")) {
    return hint_only("$argN works at a function's entry; on its return only from Linux 6.9");
  }
  const Architecture& architecture = write.facts().architecture();
  // Where a trap is as long as every instruction, an offset can be checked without the code.
  if (const std::size_t size = architecture.code.step_trap.size();
      parse_number(definition.offset.text()).value_or(0) % size != 0) {
    return {fmt::format("on {} an instruction starts at a multiple of {} bytes", architecture.name, size),
            {"an offset holds for one build only; `perf probe FUNCTION:LINE` finds it in each"},
            definition.offset.span()};
  }
  if (write.code == EILSEQ)
    return hint_only("an offset holds for one build only; `perf probe FUNCTION:LINE` finds it in each");
  return {};
}

// What `own` has for a register of `other`, or "".
std::string same_register(const std::string& name, const Definition& definition,
                          const Architecture::Calls& other, const Architecture::Calls& own) {
  if (definition.on_return && name == other.result) return "$retval";
  const std::size_t place = std::ranges::find(other.arguments, name) - other.arguments.begin();
  if (place >= std::min(other.arguments.size(), own.arguments.size())) return "";
  return "%" + own.arguments[place] +
         (definition.kind == Kind::uprobe ? "" : fmt::format(", or $arg{}, which suits both", place + 1));
}

std::optional<RefusalCause> explain_other_architecture(const Definition& definition,
                                                       const Architecture& own) {
  const std::string& target = definition.target.text();
  if (const Architecture* const other =
          definition.kind == Kind::uprobe ? other_architecture_in(target, own) : nullptr) {
    return RefusalCause{
        fmt::format("this file is for {}, and the kernel for {}", other->name, own.name),
        {"write " + replace_all(target, other->triplet, own.triplet) + ", with the offset in that file"},
        definition.target.span()};
  }
  // A missing function is the first thing to mend.
  if (other_architecture_in(target, own) != nullptr) return std::nullopt;
  for (const SourcedText& argument : definition.arguments) {
    const std::string base = FetchArgument::parse(argument.text()).base;
    if (!base.starts_with('%') || is_one_of(base.substr(1), own.calls.saved)) continue;
    for (const Architecture* const other : architectures()) {
      if (!is_one_of(base.substr(1), other->calls.saved)) continue;
      const std::string same = same_register(base.substr(1), definition, other->calls, own.calls);
      return RefusalCause{
          fmt::format("{} is a register of {}, and this kernel is for {}", base, other->name, own.name),
          {same.empty() ? "here arguments are in %" + join(own.calls.arguments, ", %") : "write " + same},
          argument.span()};
    }
  }
  return std::nullopt;
}

RefusalCause explain_on_event(const Definition& definition, const RefusedWrite& write) {
  if (write.event_exists(definition.target_event())) return {};
  return {"this kernel has no event " + definition.target.text(),
          missing_event_hints(definition.target_event(), write.own_events(), write.circumstances),
          definition.target.span()};
}

}  // namespace

RefusalCause explain_function(const SourcedText& function, const std::string& kernel_log,
                              const Circumstances& circumstances) {
  const KernelFacts& facts = circumstances.kernel.facts;
  const std::string& name = function.text();
  if (parse_number(name) || contains(name, "*") || name == "_text" || name == "_stext" ||
      facts.symbols().empty())
    return {};
  if (!circumstances.kernel.has_function(name)) {
    return {"this kernel has no function " + name, missing_function_hints(name, circumstances),
            function.span()};
  }
  if (const auto twins = facts.named(name); twins.size() > 1) {
    RefusalCause explanation{
        fmt::format("{} symbols have the name {}", twins.size(), name), {}, function.span()};
    const auto text = facts.named("_text");
    Strings places;
    for (const KernelSymbol* twin : twins) {
      if (text.empty() || twin->address == 0 || !twin->module.empty() || places.size() == 6) continue;
      places.push_back(fmt::format("_text+{}", twin->address - text[0]->address));
    }
    if (!places.empty())
      explanation.hints.push_back("name one by its place in this build: " + join(places, " or "));
    return explanation;
  }
  const std::string remedy = "probe a function that calls it or that it calls, or a tracepoint";
  if (is_one_of(name, facts.blacklist))
    return {name + " is on the kprobe blacklist", {remedy}, function.span()};
  if (contains(kernel_log, "notrace")) {
    return {name + " is notrace",
            {remedy, "only a kernel with CONFIG_KPROBE_EVENTS_ON_NOTRACE=y allows it"},
            function.span()};
  }
  return {};
}

RefusalCause explain_definition(const RefusedWrite& write) {
  const std::optional<Definition> definition = parse_definition(write.action.file, write.action.text);
  if (!definition) return {write.code == EBUSY ? "an event that this would delete is in use" : ""};
  if (definition->is_removal) return explain_removal(write);
  if (write.says("name") && !write.says("register") && !write.says("rgument")) {
    return hint_only("a name has letters, digits and underscores only, and starts with no digit");
  }
  if (write.code == EEXIST)
    return hint_only("an event of this name exists; choose another, or remove that one first");
  if (definition->kind == Kind::synthetic)
    return hint_only("the fields are written TYPE NAME, with semicolons between: u64 lat; pid_t pid");
  if (definition->target.empty()) return {"the line names nothing to probe", {"write p:EVENT FUNCTION"}};
  if (auto foreign = explain_other_architecture(*definition, write.circumstances.kernel.facts.architecture()))
    return *foreign;
  if (auto lacking = explain_syntax(*definition, write)) return *lacking;
  if (definition->kind == Kind::uprobe) return explain_uprobe(*definition, write);
  return definition->is_on_function() ? explain_on_function(*definition, write)
                                      : explain_on_event(*definition, write);
}

}  // namespace tracegate
