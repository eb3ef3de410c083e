#pragma once

#include <string>
#include <string_view>

namespace tracegate {

// XXH3, as 16 hex digits. Detects change and damage; it is no defence against forgery.
std::string hash_text(std::string_view text);
std::string hash_file(const std::string& path);

}  // namespace tracegate
