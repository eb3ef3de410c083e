#include "probe/diagnose/names.h"

#include <fmt/format.h>

#include "arch/architecture.h"
#include "probe/plan/member_path.h"

namespace tracegate {
namespace {

std::string_view without_underscores(std::string_view name) {
  return name.substr(std::min(name.find_first_not_of('_'), name.size()));
}

// From 0 to 1: the share of their words that two names have in common, a word's start counting for half.
double likeness(const Strings& words, const Strings& others) {
  double shared = 0;
  for (const std::string& word : words) {
    const auto starts_alike = [&](const std::string& other) {
      return std::min(word.size(), other.size()) >= 3 && (other.starts_with(word) || word.starts_with(other));
    };
    shared += is_one_of(word, others) ? 1 : std::ranges::any_of(others, starts_alike) ? 0.5 : 0;
  }
  return shared / static_cast<double>(std::max(words.size(), others.size()));
}

// sys_open, SyS_open, __do_sys_open and plain open are all the system call.
std::string syscall_wrapper_of(const std::string& name, const Architecture& architecture) {
  const std::size_t mark = to_lower(name).find("sys_");
  const bool is_prefixed = mark != std::string::npos && (mark == 0 || name.starts_with("__"));
  return architecture.calls.syscall_prefix + (is_prefixed ? name.substr(mark + 4) : name);
}

// A function that is renamed tends to keep its rarest word, and its callers, which tend to have that word
// too. Returns the one that several of them call.
std::optional<std::string> successor_of(const std::string& name, const Circumstances& circumstances) {
  constexpr std::size_t most_with_a_rare_word = 16;
  const KernelView& kernel = circumstances.kernel;
  Strings kin;
  for (const std::string& word : split(name, "_")) {
    const Strings sharing = kernel.functions([&](const std::string& other) {
      return contains(other, word) && is_one_of(word, split(other, "_"));
    });
    if (sharing.empty()) return std::nullopt;
    if (kin.empty() || sharing.size() < kin.size()) kin = sharing;
  }
  if (kin.size() < 3 || kin.size() > most_with_a_rare_word || !circumstances.call_graph) return std::nullopt;
  std::map<std::string, int> callers;
  for (const std::string& caller : kin) {
    for (const KernelSymbol* symbol : kernel.facts.named(caller)) {
      for (const KernelSymbol* callee : circumstances.call_graph().callees(*symbol))
        callers[callee->name] += is_one_of(callee->name, kin) ? 1 : 0;
    }
  }
  const auto most = std::ranges::max_element(callers, {}, [](const auto& entry) { return entry.second; });
  return most != callers.end() && most->second > 1 ? std::optional(most->first) : std::nullopt;
}

}  // namespace

bool is_variant_of(std::string_view other, std::string_view name) {
  if (other == name || !other.starts_with(name)) return false;
  std::string_view rest = other.substr(name.size());
  if (rest.starts_with('.') || rest == "_noprof") return true;
  if (rest.starts_with("at")) rest.remove_prefix(2);
  return rest.empty() || parse_unsigned(rest).has_value();
}

Strings similar_names(std::string_view name, const Strings& candidates, std::size_t most) {
  const Strings words = split(name, "_/");
  std::vector<std::pair<double, std::string>> ranked;
  for (const std::string& candidate : candidates) {
    const auto has_start = [&](const std::string& word) {
      return (word.size() > 2 || words.size() == 1) && contains(candidate, word.substr(0, 3));
    };
    if (candidate == name || std::ranges::none_of(words, has_start)) continue;
    const double score =
        is_variant_of(candidate, name) || without_underscores(candidate) == without_underscores(name)
            ? 2
            : likeness(words, split(candidate, "_/."));
    if (score >= 0.5) ranked.emplace_back(-score, candidate);
  }
  std::sort(ranked.begin(), ranked.end());
  Strings names;
  if (const auto slip = nearest(name, candidates);
      slip && *slip != name && (ranked.empty() || ranked[0].first > -2)) {
    names.push_back(*slip);
  }
  for (const auto& [score, candidate] : ranked) {
    if (names.size() < most && !is_one_of(candidate, names)) names.push_back(candidate);
  }
  return names;
}

Strings with_other_kernels(Strings hints, const Circumstances& circumstances,
                           const std::function<bool(const KernelFacts&)>& has) {
  Strings labels;
  for (const KernelFacts* other : circumstances.others) {
    if (has(*other)) labels.push_back(other->label);
  }
  if (!labels.empty()) hints.push_back(join(labels, " and ") + (labels.size() == 1 ? " has it" : " have it"));
  return hints;
}

Strings missing_function_hints(const std::string& name, const Circumstances& circumstances) {
  const KernelView& kernel = circumstances.kernel;
  const Architecture& architecture = kernel.facts.architecture();
  Strings hints;
  if (const Strings clones = kernel.facts.clones_of(name); !clones.empty()) {
    hints.push_back(fmt::format("the compiler made it {}: probe that, though its arguments may have changed",
                                join(clones, " and ")));
  } else if (const std::string wrapper = syscall_wrapper_of(name, architecture);
             kernel.has_function(wrapper)) {
    if (const Architecture* const other = other_architecture_in(name, architecture))
      hints.push_back(
          fmt::format("that is its name on {}, and this kernel is for {}", other->name, architecture.name));
    hints.push_back(fmt::format(
        "this system call's function is {}; the tracepoint syscalls:sys_enter_{} has its arguments by name",
        wrapper, wrapper.substr(architecture.calls.syscall_prefix.size())));
  } else if (kernel.has_function(name + "_noprof")) {
    hints.push_back(fmt::format("it is called {}_noprof here", name));
  } else if (!kernel.facts.named(name).empty()) {
    hints.push_back(fmt::format("{} is a variable, not a function", name));
  } else if (has_event(kernel.facts, "*/" + name)) {
    hints.push_back(fmt::format("{} is a tracepoint, not a function: enable its event instead", name));
  } else if (const std::optional<std::string> successor = successor_of(name, circumstances)) {
    const std::optional<BtfType> prototype = kernel.prototype(*successor);
    hints.push_back("it was renamed or removed, or is always inlined; its work seems to be done by " +
                    (prototype ? declaration_of(*prototype, *successor) : *successor));
  } else {
    const Strings near = similar_names(name, kernel.functions([](const std::string&) { return true; }), 5);
    hints.push_back(near.empty() ? "it was renamed or removed, or is always inlined, and no name is like it"
                                 : "it was renamed or removed, or is always inlined; the nearest names are " +
                                       join(near, ", "));
  }
  hints = with_other_kernels(hints, circumstances,
                             [&](const KernelFacts& other) { return other.has_function(name); });
  if (!circumstances.is_guest) hints.emplace_back("if it is in a module, load that first");
  return hints;
}

bool has_event(const KernelFacts& kernel, const std::string& pattern) {
  return std::ranges::any_of(kernel.events,
                             [&](const std::string& event) { return event_matches(event, pattern); });
}

Strings missing_event_hints(const std::string& event, const Strings& own,
                            const Circumstances& circumstances) {
  Strings known = circumstances.kernel.facts.events;
  append(known, own);
  const bool is_system = event.ends_with("/*");
  const std::string name = is_system ? event.substr(0, event.size() - 2) : event.substr(event.find('/') + 1);
  std::map<std::string, std::string> by_name;
  for (const std::string& candidate : known) {
    const std::size_t slash = candidate.find('/');
    by_name[is_system ? candidate.substr(0, slash) : candidate.substr(slash + 1)] =
        is_system ? candidate.substr(0, slash) : candidate;
  }
  Strings names;
  for (const auto& [bare, full] : by_name) names.push_back(bare);
  Strings near = by_name.contains(name) ? Strings{name} : similar_names(name, names, 5);
  for (std::string& entry : near) entry = by_name[entry];

  Strings hints;
  if (!near.empty())
    hints.push_back(near.size() == 1 ? fmt::format("did you mean {}?", near[0])
                                     : "the nearest are " + join(near, ", "));
  if (hints.empty() && !is_system && !event.starts_with('*')) {
    const std::string system = event.substr(0, event.find('/') + 1);
    std::erase_if(known,
                  [&](const std::string& other) { return system.empty() || !other.starts_with(system); });
    for (std::string& other : known) other.erase(0, system.size());
    hints = listing_hints(name, known, system + " has");
  }
  if (event.starts_with("syscalls/") && !has_event(circumstances.kernel.facts, "syscalls/*")) {
    hints.emplace_back("events for single system calls need CONFIG_FTRACE_SYSCALLS");
  }
  return with_other_kernels(hints, circumstances,
                            [&](const KernelFacts& other) { return has_event(other, event); });
}

}  // namespace tracegate
