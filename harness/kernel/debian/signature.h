#pragma once

#include <string>
#include <string_view>

namespace tracegate {

// The text inside a clear-signed OpenPGP message. Throws an Error, which calls the message `name`, unless it
// has a good signature by a key of Debian's archive. Those keys are the ones that tracegate was built with,
// the system's, and those in the file $TRACEGATE_DEBIAN_KEYRING.
std::string text_signed_by_debian(std::string_view message, const std::string& name);

}  // namespace tracegate
