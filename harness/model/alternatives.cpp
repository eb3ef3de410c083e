#include "model/alternatives.h"

#include <fmt/format.h>

namespace tracegate {

Strings alternatives_of(const std::string& value) {
  const std::size_t names = value.substr(0, value.find('|')).rfind('/') + 1;
  Strings alternatives;
  for (std::size_t start = names; start <= value.size();) {
    const std::size_t end = std::min(value.find('|', start), value.size());
    alternatives.push_back(value.substr(0, names).append(trim(value.substr(start, end - start))));
    start = end + 1;
  }
  return alternatives;
}

Settings with_alternatives_chosen(Settings settings, const TracerSchema& schema,
                                  const ChooseAlternative& choose) {
  for (const Key& key : schema.keys) {
    if (key.kernel_function == nullptr || !settings.has(key.name)) continue;
    const auto replace = [&](std::string& value) {
      if (contains(value, "|")) value = choose(key, value);
    };
    Setting& setting = settings.values.find(key.name)->second;
    if (auto* const values = std::get_if<Strings>(&setting)) {
      std::ranges::for_each(*values, replace);
    } else {
      replace(std::get<std::string>(setting));
    }
  }
  return settings;
}

std::optional<SettingProblem> check_settings(const Settings& settings, const TracerSchema& schema) {
  std::optional<SettingProblem> problem;
  const Settings chosen =
      with_alternatives_chosen(settings, schema, [&](const Key& key, const std::string& value) {
        const Strings alternatives = alternatives_of(value);
        for (const std::string& alternative : alternatives) {
          if (problem || !key.kernel_function(alternative).empty()) continue;
          problem = {
              std::string(key.name), value,
              fmt::format("'{}' does not name one kernel function", alternative),
              fmt::format("'|' stands between the names of kernel functions, as in {}vfs_read|vfs_readv",
                          key.name == "attach" ? "kprobe/" : "")};
        }
        return alternatives[0];
      });
  return problem || schema.check == nullptr ? problem : schema.check(chosen);
}

}  // namespace tracegate
