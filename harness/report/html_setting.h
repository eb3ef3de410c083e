#pragma once

// The parts that the pages of a result and of a validation share.

#include "model/cell.h"
#include "report/html_page.h"

namespace tracegate::html {

Markup environment_section(const std::vector<KernelRun>& kernels);
Markup command_section(const Strings& command);
// The verdict, and a list of which kernels were run, by what version and when. `more` is further list items.
Markup verdict_lead(Verdict verdict, std::string_view summary, const std::vector<KernelRun>& kernels,
                    const std::string& tool_version, const std::string& created, const Markup& more);

// Says that so many things are only in `file`. Empty for 0.
Markup left_out(std::size_t count, std::string_view noun, std::string_view file);

}  // namespace tracegate::html
