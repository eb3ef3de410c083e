#include "report/html_setting.h"

#include <algorithm>

#include "report/numbers.h"
#include "report/summary.h"

namespace tracegate::html {
namespace {

// A page of many kernels is also read by those who did not make it.
constexpr const char* counting_method =
    "Each kernel ran in QEMU, which counts every instruction, the kernel's included. These counts are no "
    "times: "
    "cycles are estimated from them and from counted traps, fences and atomics, and no cache miss is seen.";

using Facts = std::vector<std::pair<const char*, std::string>>;

Facts facts_of(const KernelRun& kernel) {
  const Environment& environment = kernel.environment;
  const auto unless_zero = [](unsigned number) { return number == 0 ? "" : std::to_string(number); };
  return {{"Kernel", kernel.spec},
          {"Release", environment.release},
          {"Command line", environment.command_line},
          {"Clock", clock_description(kernel)},
          {"CPU", environment.cpu_model},
          {"Mitigations", join(environment.mitigations, "; ")},
          {"CPUs", unless_zero(environment.cpu_count)},
          {"QEMU", environment.qemu},
          {"Accelerator", environment.accelerator},
          {"Image hash", environment.image_hash},
          {"Config hash", environment.config_hash},
          {"Workload's compiler", environment.compiler},
          {"C library", environment.libc},
          {"Measuring method", unless_zero(environment.method)}};
}

Markup fact_list(const std::string& title, const Facts& facts) {
  Markup items;
  for (const auto& [name, value] : facts) {
    if (!value.empty()) items += markup("<dt>{}</dt><dd>{}</dd>\n", name, value);
  }
  return items.empty() ? items : markup("<h3>{}</h3>\n<dl>\n{}</dl>\n", title, items);
}

}  // namespace

Markup environment_section(const std::vector<KernelRun>& kernels) {
  Facts shared = kernels.size() > 1 ? facts_of(kernels.front()) : Facts{};
  for (const KernelRun& kernel : kernels) {
    const Facts facts = facts_of(kernel);
    std::erase_if(shared, [&](const auto& fact) { return std::ranges::count(facts, fact) == 0; });
  }
  Markup lists;
  for (const KernelRun& kernel : kernels) {
    Facts own = facts_of(kernel);
    std::erase_if(own, [&](const auto& fact) { return std::count(shared.begin(), shared.end(), fact) > 0; });
    lists += fact_list(kernel.label, own);
  }
  return lists += fact_list("Every kernel", shared);
}

Markup command_section(const Strings& command) {
  if (command.empty()) return {};
  return markup(R"(<pre class="wrap command">{}</pre>)", shell_words(command));
}

Markup verdict_lead(Verdict verdict, std::string_view summary, const std::vector<KernelRun>& kernels,
                    const std::string& tool_version, const std::string& created, const Markup& more) {
  const bool share_a_clock = kernels.size() > 3 && std::ranges::all_of(kernels, [&](const KernelRun& kernel) {
                               return clock_description(kernel) == clock_description(kernels[0]);
                             });
  Markup lines;
  for (const KernelRun& kernel : kernels) {
    Strings facts{kernel.environment.release, share_a_clock ? "" : clock_description(kernel),
                  kernel.is_reference ? "the reference" : ""};
    std::erase(facts, "");
    lines += markup("<li><b>{}</b>: {}</li>\n", kernel.label, join(facts, ", "));
  }
  if (share_a_clock) {
    lines =
        markup("<li><ul class=\"many\">\n{}</ul></li>\n<li>{}</li>\n", lines,
               kernels[0].clock == Clock::instructions ? counting_method
                                                       : "All are on the " + clock_description(kernels[0]));
  }
  if (!created.empty()) lines += markup("<li>Measured {} by tracegate {}</li>\n", created, tool_version);
  const Colour colour = verdict == Verdict::pass ? Colour::green : Colour::red;
  return markup("{}\n<ul class=\"origin\">\n{}{}</ul>", banner(verdict_word(verdict), colour, summary), lines,
                more);
}

Markup left_out(std::size_t count, std::string_view noun, std::string_view file) {
  if (count == 0) return {};
  return markup(R"(<p class="note">Left out to keep this page small: {}. See {}.</p>)", count_of(count, noun),
                file);
}

}  // namespace tracegate::html
