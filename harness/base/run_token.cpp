#include "base/run_token.h"

#include <fmt/format.h>

#include <cstdlib>
#include <random>

namespace tracegate {

std::string start_run_token() {
  std::random_device source;
  std::string token = fmt::format("{:08x}{:08x}", source(), source());
  setenv(run_variable, token.c_str(), 1);
  return token;
}

std::string temp_folder_prefix() {
  const char* const token = std::getenv(run_variable);
  return token == nullptr ? ".tracegate-" : fmt::format(".tracegate-{}-", token);
}

}  // namespace tracegate
