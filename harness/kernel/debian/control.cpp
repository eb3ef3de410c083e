#include "kernel/debian/control.h"

#include <strings.h>

#include "base/text.h"

namespace tracegate {
namespace {

std::size_t start_of_next_line(std::string_view text, std::size_t position) {
  return std::min(text.find('\n', position), text.size() - 1) + 1;
}

}  // namespace

std::vector<std::string_view> control_stanzas(std::string_view text) {
  std::vector<std::string_view> stanzas;
  std::size_t start = 0;
  for (std::size_t line = 0; line < text.size();) {
    const std::size_t next = start_of_next_line(text, line);
    if (trim(text.substr(line, next - line)).empty()) {
      if (line > start) stanzas.push_back(text.substr(start, line - start));
      start = next;
    }
    line = next;
  }
  if (start < text.size()) stanzas.push_back(text.substr(start));
  return stanzas;
}

std::string_view control_field(std::string_view stanza, std::string_view name) {
  for (std::size_t line = 0; line + name.size() < stanza.size(); line = start_of_next_line(stanza, line)) {
    const std::size_t colon = line + name.size();
    if (stanza[colon] != ':' || strncasecmp(&stanza[line], name.data(), name.size()) != 0) continue;
    std::size_t end = start_of_next_line(stanza, colon);
    while (end < stanza.size() && (stanza[end] == ' ' || stanza[end] == '\t'))
      end = start_of_next_line(stanza, end);
    return trim(stanza.substr(colon + 1, end - colon - 1));
  }
  return {};
}

}  // namespace tracegate
