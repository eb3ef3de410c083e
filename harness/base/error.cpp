#include "base/error.h"

#include <system_error>

namespace tracegate {

SystemError::SystemError(std::string_view action, int code)
    : Error(std::string(action) + ": " + errno_text(code)), code_(code) {}

std::string errno_text(int code) {
  return std::generic_category().message(code);
}

}  // namespace tracegate
