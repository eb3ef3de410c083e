#include "model/config_text.h"

#include <algorithm>
#include <cctype>

#include "base/hash.h"
#include "base/text.h"

namespace tracegate {
namespace {

bool is_option_name(std::string_view name) {
  return name.size() > config_prefix.size() && name.starts_with(config_prefix) &&
         std::all_of(name.begin(), name.end(), [](unsigned char c) { return std::isalnum(c) || c == '_'; });
}

bool is_folded(std::string_view value) {
  return value == "y" || value == "m";
}

}  // namespace

std::optional<std::pair<std::string, std::string>> parse_config_line(std::string_view line) {
  constexpr std::string_view comment = "# ";
  constexpr std::string_view unset = " is not set";
  line = trim(line);
  const bool is_comment = line.starts_with(comment);
  if (is_comment) line.remove_prefix(comment.size());
  const std::size_t end = line.find(is_comment ? unset : "=");
  if (end == std::string_view::npos || !is_option_name(line.substr(0, end))) return std::nullopt;
  return std::pair<std::string, std::string>(line.substr(0, end), is_comment ? "n" : line.substr(end + 1));
}

KernelConfig parse_config(std::string_view text) {
  KernelConfig config;
  for (const std::string& line : split(text, "\n")) {
    auto option = parse_config_line(line);
    if (!option) continue;
    if (option->second == "n") {
      config.erase(option->first);
    } else {
      config.insert_or_assign(config.end(), std::move(option->first), std::move(option->second));
    }
  }
  return config;
}

std::string config_to_text(const KernelConfig& config) {
  std::string text;
  for (const auto& [name, value] : config) text.append(name).append("=").append(value).append("\n");
  return text;
}

std::string hash_config(const KernelConfig& config) {
  return config.empty() ? "" : hash_text(config_to_text(config));
}

KernelConfig fold_config(const KernelConfig& config) {
  KernelConfig folded;
  for (const auto& [name, value] : config) {
    if (is_folded(value) && is_option_name(name)) {
      std::string& names = folded[value];
      names.append(names.empty() ? "" : " ").append(name, config_prefix.size());
    } else {
      folded[name] = value;
    }
  }
  return folded;
}

KernelConfig unfold_config(const KernelConfig& folded) {
  KernelConfig config;
  for (const auto& [key, text] : folded) {
    if (!is_folded(key)) {
      config[key] = text;
      continue;
    }
    // The names are sorted, so each belongs just after the one before, or nearly.
    auto next = config.begin();
    for (const std::string& name : split(text, " ")) {
      next = std::next(config.emplace_hint(next, std::string(config_prefix) + name, key));
    }
  }
  return config;
}

}  // namespace tracegate
