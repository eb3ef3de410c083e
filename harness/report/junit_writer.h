#pragma once

#include <functional>
#include <pugixml.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "model/result.h"

// The parts of a JUnit report. Each takes raw text.
namespace tracegate::junit {

pugi::xml_node add_case(pugi::xml_node suite, std::string_view class_name, std::string_view name);
// `element` is "failure" or "error". The first line of the reason serves as the message.
void add_problem(pugi::xml_node test, const char* element, std::string_view type, std::string_view reason);
void add_skip(pugi::xml_node test, std::string_view reason);
void add_output(pugi::xml_node test, std::string_view text);

// A suite for each kernel. `reason` is why the verdict is not a pass, where no case shows it.
std::string render_suites(const std::vector<KernelRun>& kernels, Verdict verdict, std::string_view reason,
                          const std::function<void(pugi::xml_node, const KernelRun&)>& add_cases);

}  // namespace tracegate::junit
