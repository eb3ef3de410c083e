#pragma once

// Reads the files in /etc/apt. They are apt's to judge, so whatever makes no sense here is passed over.

#include <map>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/text.h"

namespace tracegate {

// One suite of binary packages at one address.
struct AptSource {
  std::string url;  // without a slash at its end
  std::string suite;
  Strings components;
  std::string signed_by;
  std::string check_valid_until;
};

// Those of sources.list and sources.list.d that are enabled, in either format, in apt's order.
std::vector<AptSource> read_apt_sources(const fs::path& apt_folder);

// By their whole names in lower case, such as "acquire::http::proxy".
using AptSettings = std::map<std::string, std::string>;
AptSettings read_apt_settings(const fs::path& apt_folder);

// Whether the value is one of apt's ways to say no.
bool is_apt_no(std::string_view value);

}  // namespace tracegate
