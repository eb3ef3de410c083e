#include "kernel/download/url.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/programs.h"
#include "base/text.h"

namespace tracegate {

std::string without_secrets(std::string_view text) {
  const std::size_t scheme_end = text.find("://");
  if (scheme_end == std::string_view::npos) return std::string(text);
  const std::size_t start = scheme_end + 3;
  std::string rest(text.substr(start));
  // A password with a bare '/', '?' or '#' makes the URL malformed, and is a secret all the same. It shows
  // as a colon that no port number follows.
  const std::string authority = rest.substr(0, rest.find_first_of("/?#"));
  const std::size_t colon = authority.rfind(':');
  const bool password_runs_on = !contains(authority, "@") && colon != std::string::npos &&
                                !authority.ends_with(']') && !parse_unsigned(authority.substr(colon + 1));
  const std::size_t at = (password_runs_on ? rest : authority).rfind('@');
  if (at != std::string::npos) rest.erase(0, at + 1);
  if (const std::size_t query = rest.find('?'); query < rest.find('#'))
    rest.erase(query, rest.find('#') - query);
  return std::string(text.substr(0, start)) + rest;
}

std::string file_in_url(std::string_view url) {
  const std::string shown = without_secrets(url);
  const Strings parts = split(shown.substr(0, shown.find('#')), "/");
  // The scheme and the host come first.
  return parts.size() > 2 ? parts.back() : "";
}

bool is_downloadable(std::string_view url) {
  return url.starts_with("http://") || url.starts_with("https://") || url.starts_with("file:/");
}

std::string url_from_environment(const char* variable) {
  std::string url = environment_variable(variable);
  if (!url.empty() && !is_downloadable(url)) {
    throw InputError(fmt::format("{}: '{}' is not an http://, https:// or file:// address", variable,
                                 without_secrets(url)));
  }
  while (url.ends_with('/')) url.pop_back();
  return url;
}

}  // namespace tracegate
