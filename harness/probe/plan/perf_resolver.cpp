#include <fmt/format.h>

#include <cctype>

#include "base/programs.h"
#include "probe/plan/member_path.h"
#include "probe/plan/trial_plan.h"
#include "sys/elf_file.h"
#include "sys/process.h"
#include "tracer/user_place.h"

namespace tracegate {
namespace {

constexpr std::size_t most_matches = 128;  // as in perf

// Registers, $retval and the like are in the kernel's own syntax.
bool names_variable(const SourcedText& argument) {
  const std::string value = argument.text().substr(argument.text().find('=') + 1);
  return value == "$params" || value == "$vars" || std::isalpha(static_cast<unsigned char>(value[0])) != 0 ||
         value[0] == '_';
}

// Whether it names a line of source or a variable.
bool wants_dwarf(const PerfSpec& spec) {
  return spec.names_source || std::ranges::any_of(spec.arguments, names_variable);
}

std::string as_name(std::string text) {
  std::erase_if(text, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; });
  return text.empty() || std::isdigit(static_cast<unsigned char>(text[0])) != 0 ? "any" + text : text;
}

// "p:probe/vfs_read ", with the names that perf would give.
SourcedText head_of(const PerfSpec& spec, const std::string& default_group) {
  std::string event = spec.event;
  std::ranges::replace(event, ':', '/');
  const std::string& function = spec.function.text();
  if (event.empty()) event = as_name(function.substr(0, function.find('.')));
  if (spec.on_return) event += "__return";
  if (!contains(event, "/")) event = default_group + "/" + event;
  SourcedText head;
  head.append(fmt::format("{}:{} ", spec.on_return ? 'r' : 'p', event), spec.whole.position(0));
  return head;
}

Action definition_of(const SourcedText& line) {
  return {.kind = Action::Kind::append, .file = "dynamic_events", .file_span = line.span(), .text = line};
}

// perf asks tracefs which syntax it may use, so it gets a folder with the answer of the kernel under test.
std::vector<Action> ask_perf(const PerfSpec& spec, const Strings& options, const KernelView& kernel) {
  if (!find_program("perf", ".")) throw Error("reading DWARF needs perf; Debian's package is linux-perf");
  const TempFolder tracefs;
  write_file_atomically(tracefs.path() / "README", kernel.facts.readme);
  const auto perf = [&](const std::string& mode, const std::string& subject) {
    Launch launch{.command = {"perf", "probe"},
                  .variables = variables_with(
                      {"TRACEFS_PATH=" + tracefs.path().string(), "DEBUGINFOD_URLS=", "LC_ALL=C"})};
    append(launch.command, options);
    append(launch.command, {mode, subject});
    return capture(launch, std::chrono::minutes(5));
  };
  const Captured answer = perf("--definition", spec.whole.text());
  std::vector<Action> actions;
  for (const std::string& text : split(answer.output, "\n")) {
    SourcedText line;
    line.append(text, spec.whole.position(0));
    actions.push_back(definition_of(line));
  }
  if (answer.status.success() && !actions.empty()) return actions;

  Strings hints;
  const std::string place = split(spec.whole.text()).at(0);
  Strings variables;
  for (const std::string& line : split(perf("--vars", place.substr(place.find('=') + 1)).output, "\n")) {
    if (line.starts_with("\t\t")) variables.push_back(join(split(line), " "));
  }
  if (!variables.empty()) hints.push_back("the variables there are: " + join(variables, ", "));
  const Strings said = split(answer.errors, "\n");
  reject(spec.whole, "perf says: " + (said.empty() ? answer.status.describe() : std::string(trim(said[0]))),
         hints);
}

// perf also takes a module's file.
std::string module_name_of(const PerfSpec& spec) {
  std::string name = fs::path(spec.module.text()).filename();
  std::ranges::replace(name, '-', '_');
  return name.substr(0, name.find(".ko"));
}

fs::path find_binary(const PerfSpec& spec, const fs::path& folder, const KernelFacts& kernel) {
  const std::string& name = spec.binary.text();
  if (const Architecture* const other = other_architecture_in(name, kernel.architecture())) {
    reject(spec.binary,
           fmt::format("this file is for {}, and the kernel for {}", other->name, kernel.architecture().name),
           {"write " + replace_all(name, other->triplet, kernel.architecture().triplet)});
  }
  if (name.starts_with('/') && !fs::exists(name) && fs::exists(kernel.file_here(name))) return name;
  const fs::path path = fs::exists(folder / name) ? folder / name : find_program(name, folder).value_or("");
  if (!fs::is_regular_file(path) || !ElfFile::open(path))
    reject(spec.binary, fmt::format("there is no ELF file '{}'", name));
  return fs::canonical(path);
}

std::vector<Action> resolve_in_binary(const PerfSpec& spec, const fs::path& folder,
                                      const KernelView& kernel) {
  const fs::path binary = find_binary(spec, folder, kernel.facts);
  const fs::path here = kernel.facts.file_here(binary);
  const ElfFile elf = ElfFile::open(here).value();
  if (wants_dwarf(spec)) {
    try {
      if (here != binary) reject(spec.whole, "perf cannot read it here");
      return ask_perf(spec, {"--exec", binary}, kernel);
    } catch (const ProbeRejected&) {
      // perf may have found DWARF in a file of its own, so it is asked first.
      if (elf.has_dwarf()) throw;
      reject(spec.whole, fmt::format("lines and variables need DWARF, and {} has none", binary.native()),
             {"build it with -g, or install its package's -dbgsym companion"});
    }
  }
  const std::string& function = spec.function.text();
  const std::vector<std::uint64_t> offsets = function_offsets(here, function);
  if (offsets.empty() || offsets.size() > most_matches) {
    Strings names;
    for (const ElfSymbol& symbol : elf.symbols()) {
      if (symbol.name == function && symbol.is_indirect) {
        reject(spec.function,
               fmt::format("'{}' is an IFUNC: its symbol is the resolver, which runs once", function),
               {"probe the implementation that this CPU selects; its name is in the debug symbols"});
      }
      if (symbol.is_function) names.push_back(symbol.name);
    }
    if (!offsets.empty())
      reject(spec.function, fmt::format("this matches more than {} functions", most_matches));
    reject(spec.function, fmt::format("{} has no function '{}'", binary.native(), function),
           names.empty() ? Strings{"it has been stripped of its symbols"}
                         : listing_hints(function, names, "its functions"));
  }
  const std::string stem = binary.filename();
  std::vector<Action> actions;
  for (const std::uint64_t offset : offsets) {
    SourcedText line = head_of(spec, "probe_" + as_name(stem.substr(0, stem.find_first_of(".-"))));
    line.append(fmt::format("{}:{:#x}", binary.native(), offset + spec.offset), spec.function.position(0));
    for (const SourcedText& argument : spec.arguments) {
      line.append(" ", argument.position(0));
      line.append(argument);
    }
    actions.push_back(definition_of(line));
  }
  return actions;
}

void append_argument(SourcedText& line, const SourcedText& argument, const PerfSpec& spec,
                     const std::string& function, const KernelView& kernel) {
  const SourcedText::Position place = argument.position(0);
  if (!names_variable(argument)) {
    line.append(" ", place);
    return line.append(argument);
  }
  if (spec.on_return)
    reject(argument, "a return probe cannot read variables", {"$retval is the value returned"});
  const auto prototype = spec.offset == 0 ? kernel.prototype(function) : std::nullopt;
  if (!prototype)
    reject(argument, fmt::format("BTF does not tell where {} has its variables here", function));
  if (argument.text()[0] != '$')
    return line.append(" " + fetch_for_expression(argument, function, *prototype), place);
  for (const BtfType::Parameter& parameter : prototype->parameters()) {
    if (parameter.name.empty() || parameter.type.size() > 8) continue;
    line.append(" " + fetch_for_expression(SourcedText::at(parameter.name, place), function, *prototype),
                place);
  }
}

// Of the functions "new_name|old_name", keeps the first that the kernel has, or else the last.
PerfSpec with_function_chosen(PerfSpec spec, const KernelView& kernel) {
  const std::string& written = spec.function.text();
  if (!contains(written, "|")) return spec;
  const std::vector<SourcedText> names = spec.function.split("|");
  const auto chosen = std::find_if(names.begin(), names.end() - 1, [&](const SourcedText& name) {
    return kernel.has_function(name.text()) || !kernel.facts.clones_of(name.text()).empty();
  });
  const std::size_t at = spec.whole.text().find(written);
  SourcedText whole = spec.whole.substr(0, at);
  whole.append(*chosen);
  whole.append(spec.whole.substr(at + written.size()));
  spec.whole = whole;
  spec.function = *chosen;
  return spec;
}

std::vector<Action> resolve_by_btf(const PerfSpec& spec, const KernelView& kernel) {
  const std::string& wanted = spec.function.text();
  Strings functions = kernel.has_function(wanted) ? Strings() : kernel.facts.clones_of(wanted);
  if (wanted.find_first_of("*?[") != npos) {
    functions = kernel.functions([&](const std::string& name) { return matches_glob(name, wanted); });
    if (const auto own = kernel.module_symbols.find(module_name_of(spec));
        own != kernel.module_symbols.end()) {
      std::erase_if(functions, [&](const std::string& name) { return !is_one_of(name, own->second); });
    }
    if (functions.empty()) reject(spec.function, fmt::format("no function matches '{}'", wanted));
    if (functions.size() > most_matches) {
      reject(spec.function,
             fmt::format("this matches {} functions, and perf takes {}", functions.size(), most_matches));
    }
  }
  // A function that is missing goes to the kernel as it is, to be refused and explained like any other.
  if (functions.empty()) functions.push_back(wanted);

  std::vector<Action> actions;
  for (const std::string& function : functions) {
    SourcedText line = head_of(spec, "probe");
    if (!spec.module.empty()) line.append(module_name_of(spec) + ":", spec.function.position(0));
    function == wanted ? line.append(spec.function) : line.append(function, spec.function.position(0));
    if (spec.offset > 0)
      line.append(fmt::format("+{}", spec.offset), spec.function.position(spec.function.size()));
    for (const SourcedText& argument : spec.arguments) {
      if (kernel.has_function(function)) append_argument(line, argument, spec, function, kernel);
    }
    actions.push_back(definition_of(line));
    // Like perf, pass over the matches that the kernel will not probe.
    actions.back().may_fail = functions.size() > 1;
  }
  if (actions.size() > 1) actions.back().alternatives = static_cast<unsigned>(actions.size());
  return actions;
}

}  // namespace

std::vector<Action> resolve_perf_spec(const PerfSpec& written, const fs::path& folder,
                                      const KernelView& kernel) {
  if (!written.binary.empty()) return resolve_in_binary(written, folder, kernel);
  const PerfSpec spec = with_function_chosen(written, kernel);
  const bool has_dwarf = !kernel.facts.debug_image.empty() && spec.module.empty();
  if (has_dwarf && wants_dwarf(spec)) return ask_perf(spec, {"--vmlinux", kernel.facts.debug_image}, kernel);
  if (spec.names_source) {
    reject(spec.whole, "a line of source can only be found through DWARF",
           {spec.module.empty() ? kernel.facts.dwarf_remedy()
                                : "for a module, give the line that `perf probe -D` prints"});
  }
  try {
    return resolve_by_btf(spec, kernel);
  } catch (ProbeRejected& rejected) {
    const std::string& message = rejected.remark.message;
    if (contains(message, "no parameter") || contains(message, "BTF does not")) {
      rejected.remark.hints.push_back("local variables need DWARF: " + kernel.facts.dwarf_remedy());
    }
    throw;
  }
}

}  // namespace tracegate
