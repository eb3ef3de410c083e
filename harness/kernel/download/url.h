#pragma once

#include <string>
#include <string_view>

namespace tracegate {

// The text without the user, password and query of the URL in it, any of which may be a secret. A URL
// passes through this on its way into a message or a result. Text without "://" stays as it is.
std::string without_secrets(std::string_view text);

// The last part of a URL's path, as it is written; empty if the path has none.
std::string file_in_url(std::string_view url);

// The address in an environment variable, without a slash at its end; empty if the variable is not set.
// Throws an InputError unless it is an http://, https:// or file:// URL.
std::string url_from_environment(const char* variable);

bool is_downloadable(std::string_view url);

}  // namespace tracegate
