#pragma once

#include <span>
#include <string_view>

namespace tracegate {

// A file of reports/templates/, as it was at build time.
struct TemplateFile {
  std::string_view name;
  std::string_view text;
  std::string_view sha256;  // in hexadecimal
};

// Those that this folder's CMakeLists.txt lists. cmake/Embed.cmake writes the definition.
std::span<const TemplateFile> template_files();

}  // namespace tracegate
