#pragma once

#include <string>
#include <vector>

namespace tracegate::live {

// A run to kill: one tracer of a scenario, or a recipe to validate.
struct Case {
  std::string name;
  std::string tracer;  // the insides of an inline table
  std::string workload = "builtin = 'read'";
  std::string recipe;            // written to recipe.sh
  std::string tool;              // the outside program that it starts
  bool needs_top_level = false;  // so the bystander may have no events there
  std::string members;           // of a stack: inline tables, each with its comma
};

// Those that this kernel can run.
std::vector<Case> kill_cases();

}  // namespace tracegate::live
