#include <fmt/format.h>

#include <set>
#include <tuple>

#include "judge/baseline/differences.h"
#include "model/config_text.h"

namespace tracegate {
namespace {

constexpr std::size_t options_named = 12;
constexpr const char* not_set = "not set";

bool matches_any(const std::string& name, std::initializer_list<const char*> patterns) {
  return std::ranges::any_of(patterns, [&](const char* pattern) { return matches_glob(name, pattern); });
}

// Not all of CC_* and LD_* is derived: CC_OPTIMIZE_FOR_SIZE is a choice.
bool is_set_by_toolchain(const std::string& name) {
  return matches_any(name, {"*_VERSION_TEXT", "GCC_VERSION",     "CLANG_VERSION",     "LD_VERSION",
                            "LLD_VERSION",    "CC_IS_*",         "CC_HAS_*",          "CC_CAN_*",
                            "CC_NO_*",        "CC_IMPLICIT_*",   "GCC*_NO_*",         "GCC_ASM_*",
                            "AS_*",           "LD_IS_*",         "LD_CAN_*",          "PAHOLE_*",
                            "RUSTC_*",        "TOOLS_SUPPORT_*", "RUST_IS_AVAILABLE", "BUILD_SALT"});
}

// What is likeliest to change a cost comes first.
enum class Relevance { built_in, capability, module };

struct Change {
  Relevance relevance;
  std::string name;
  std::string now;
  std::string before;
};

std::string value_in(const KernelConfig& config, const std::string& option) {
  const auto found = config.find(option);
  return found == config.end() ? not_set : found->second;
}

// The first word is only the name that the compiler was called by.
std::string_view version_in(std::string_view compiler) {
  return compiler.substr(compiler.find(' ') + 1);
}

Relevance relevance_of(const std::string& name, const std::string& now, const std::string& before) {
  if (is_one_of(now, {"m", not_set}) && is_one_of(before, {"m", not_set})) return Relevance::module;
  // No user sets these: they say what the source can do.
  return matches_any(name, {"HAVE_*", "ARCH_*", "GENERIC_*"}) ? Relevance::capability : Relevance::built_in;
}

std::vector<Change> changes_between(const KernelConfig& now, const KernelConfig& before) {
  KernelConfig either = now;
  either.insert(before.begin(), before.end());
  std::vector<Change> changes;
  for (const auto& [option, unused] : either) {
    const std::string value = value_in(now, option);
    const std::string old_value = value_in(before, option);
    const std::string name = option.substr(option.starts_with(config_prefix) ? config_prefix.size() : 0);
    if (value == old_value || is_set_by_toolchain(name)) continue;
    changes.push_back({relevance_of(name, value, old_value), name, value, old_value});
  }
  std::ranges::sort(changes, {},
                    [](const Change& change) { return std::tie(change.relevance, change.name); });
  return changes;
}

std::string brief_change(const Change& change) {
  return change.name + (change.now == "y" ? " on" : change.now == not_set ? " off" : "=" + change.now);
}

// Its words that say what it is about.
Strings telling_words(const std::string& option) {
  static const Strings common = split(
      "and arch arm64 core cpu debug default do dynamic enable enabled event events for get has kernel on "
      "per sched set security support sys syscall to use with x86");
  Strings words = split(to_lower(option), "_");
  std::erase_if(words, [&](const std::string& word) { return is_one_of(word, common); });
  return words;
}

}  // namespace

Strings options_named_like(const Strings& functions, const KernelConfig& now, const KernelConfig& before) {
  constexpr std::size_t most_named = 4;
  Strings named;
  if (now.empty() || before.empty()) return named;
  const std::vector<Change> changes = changes_between(now, before);
  for (const std::string& function : functions) {
    // Those of programs, modules and BPF end in their place.
    const Strings own = function.ends_with(']') ? Strings() : split(function, "_");
    for (const Change& change : changes) {
      if (change.relevance != Relevance::built_in || named.size() == most_named) continue;
      const Strings words = telling_words(change.name);
      const auto shared =
          std::ranges::count_if(words, [&](const std::string& word) { return is_one_of(word, own); });
      if (shared > 0 && is_one_of(words[0], own) && 3 * shared >= 2 * std::ssize(words))
        add_once(named, brief_change(change));
    }
  }
  return named;
}

Strings pervasive_changes(const KernelConfig& now, const KernelConfig& before) {
  if (now.empty() || before.empty()) return {};
  // Linux 6.9 put a prefix before the names of the mitigations.
  const auto renamed = [](const KernelConfig& config) {
    KernelConfig plain;
    for (const auto& [name, value] : config)
      plain[replace_all(replace_all(name, "MITIGATION_", ""), "CONFIG_CPU_", "CONFIG_")] = value;
    return plain;
  };
  Strings named;
  for (const Change& change : changes_between(renamed(now), renamed(before))) {
    if (matches_any(change.name, {"PREEMPT",
                                  "PREEMPT_DYNAMIC",
                                  "PREEMPT_LAZY",
                                  "PREEMPT_NONE",
                                  "PREEMPT_RT",
                                  "PREEMPT_VOLUNTARY",
                                  "HZ",
                                  "RETPOLINE",
                                  "RETHUNK",
                                  "SLS",
                                  "PAGE_TABLE_ISOLATION",
                                  "CALL_DEPTH_TRACKING",
                                  "X86_KERNEL_IBT",
                                  "ARM64_BTI_KERNEL",
                                  "ARM64_PTR_AUTH_KERNEL",
                                  "ARM64_PSEUDO_NMI",
                                  "SHADOW_CALL_STACK",
                                  "CFI",
                                  "CFI_CLANG",
                                  "INIT_ON_*_DEFAULT_ON",
                                  "INIT_STACK_ALL_*",
                                  "ZERO_CALL_USED_REGS",
                                  "STACKPROTECTOR_STRONG",
                                  "FORTIFY_SOURCE",
                                  "HARDENED_USERCOPY",
                                  "RANDOMIZE_KSTACK_OFFSET_DEFAULT",
                                  "DEBUG_LIST",
                                  "LIST_HARDENED",
                                  "DEBUG_PREEMPT",
                                  "FRAME_POINTER",
                                  "CC_OPTIMIZE_FOR_SIZE",
                                  "LTO",
                                  "KASAN",
                                  "UBSAN",
                                  "PROVE_LOCKING",
                                  "LSM"}))
      named.push_back(change.name == "LSM" ? "another list of security modules" : brief_change(change));
  }
  const std::string compiler = value_in(now, "CONFIG_GCC_VERSION");
  const std::string old_compiler = value_in(before, "CONFIG_GCC_VERSION");
  const auto major = [](const std::string& version) { return parse_unsigned(version).value_or(0) / 10'000; };
  if (major(compiler) != major(old_compiler) && major(compiler) > 0)
    named.push_back(major(old_compiler) > 0
                        ? fmt::format("GCC {}, was {}", major(compiler), major(old_compiler))
                        : "built by GCC");
  return named;
}

Strings config_differences(const KernelConfig& now, const KernelConfig& before) {
  const std::vector<Change> changes = changes_between(now, before);
  Strings named;
  for (std::size_t i = 0; i < std::min(changes.size(), options_named); ++i) {
    named.push_back(fmt::format("{} is {}, was {}", changes[i].name, changes[i].now, changes[i].before));
  }
  if (changes.size() > named.size())
    named.push_back(fmt::format("and {} more", changes.size() - named.size()));

  Strings phrases;
  if (!named.empty()) phrases.push_back("config: " + join(named, "; "));
  const std::string compiler = value_in(now, "CONFIG_CC_VERSION_TEXT");
  const std::string old_compiler = value_in(before, "CONFIG_CC_VERSION_TEXT");
  if (compiler != not_set && old_compiler != not_set && version_in(compiler) != version_in(old_compiler)) {
    phrases.push_back(fmt::format("the kernel's compiler is {}, was {}", compiler, old_compiler));
  }
  return phrases;
}

Strings config_notes(const Result& result, const KernelRun& kernel, const std::vector<Baseline>& baselines,
                     const KernelConfigs& configs) {
  if (kernel.environment.config_hash.empty()) return {};
  std::set<std::string> hashes;
  for (const Baseline& baseline : baselines) {
    if (!baseline.is_of(kernel)) continue;
    for (const BaselineCell& cell : baseline.cells) {
      if (result.find_cell(kernel.label, baseline.scenario, cell.tracer) != nullptr)
        hashes.insert(cell.environment.config_hash);
    }
  }

  Strings phrases;
  for (const std::string& hash : hashes) {
    if (hash.empty() || hash == kernel.environment.config_hash) continue;
    const auto before = configs.find(hash);
    const bool are_known = before != configs.end() && !before->second.empty() && !kernel.config.empty();
    std::ranges::move(are_known ? config_differences(kernel.config, before->second)
                                : Strings{"config differs, but its options were not kept"},
                      std::back_inserter(phrases));
  }
  return phrases;
}

}  // namespace tracegate
