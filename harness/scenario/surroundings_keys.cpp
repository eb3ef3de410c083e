// The keys of a workload that change the kernel around it: cgroup, sysctl and mounts.

#include <fmt/format.h>

#include "scenario/tables.h"

namespace tracegate {
namespace {

std::string kernel_value(const Field& field) {
  if (const auto* number = std::get_if<std::int64_t>(&field.node().value)) return std::to_string(*number);
  if (field.node().is<bool>()) return field.flag() ? "1" : "0";
  if (!field.node().is<std::string>()) field.fail_type("a whole number or a string");
  return field.text();
}

// TOML reads an unquoted `vm.swappiness` as a table within a table, so the names are joined again.
KernelSettings read_kernel_settings(const Field& table, std::string_view example,
                                    bool (*is_name)(const std::string&)) {
  KernelSettings settings;
  for (std::vector<std::pair<std::string, Field>> unread{{"", table}}; !unread.empty();) {
    const auto [prefix, group] = std::move(unread.back());
    unread.pop_back();
    for (const Field& entry : group.entries()) {
      const std::string name = prefix + entry.key();
      if (entry.node().is<TomlNode::Table>() && !entry.node().children.empty()) {
        unread.emplace_back(name + ".", entry);
      } else if (!is_name(name) || contains(name, "..") || name.starts_with('.')) {
        entry.fail_at_key(fmt::format("'{}' cannot name a setting of '{}'", name, table.key()),
                          fmt::format("write {} = {}", table.key(), example));
      } else if (!settings.emplace(name, kernel_value(entry)).second) {
        entry.fail_at_key(fmt::format("'{}' is given twice", name));
      }
    }
  }
  return settings;
}

std::optional<KernelSettings> read_cgroup(const Field& field) {
  constexpr std::string_view example = R"({ "memory.max" = "512M" })";
  if (field.node().is<bool>()) return field.flag() ? std::optional(KernelSettings()) : std::nullopt;
  if (!field.node().is<TomlNode::Table>())
    field.fail_type("true or a table", fmt::format("write cgroup = true, or cgroup = {}", example));
  return read_kernel_settings(field, example, [](const std::string& name) {
    // These would move, stop or kill processes.
    const Strings actions{"cgroup.procs", "cgroup.threads", "cgroup.kill", "cgroup.freeze"};
    return contains(name, ".") && is_plain_name(name) && !is_one_of(name, actions);
  });
}

KernelSettings read_sysctl(const Field& field) {
  constexpr std::string_view example = R"({ "vm.overcommit_memory" = 2 })";
  if (!field.node().is<TomlNode::Table>())
    field.fail_type("a table", fmt::format("write sysctl = {}", example));
  return read_kernel_settings(field, example, [](const std::string& name) {
    return name.find_first_of("./") != std::string::npos && !name.starts_with('/') &&
           is_plain_name(replace_all(name, "/", "."));
  });
}

Mount read_mount(const Field& table) {
  table.allow_only({"type", "at", "options"}, "in a mount", [](const std::string& /*key*/) { return ""; });
  const auto type = table.find("type");
  const auto at = table.find("at");
  if (!type || !at)
    table.fail("a mount needs 'type' and 'at'", R"(write { type = "tmpfs", at = "/mnt/work" })");
  const fs::path place = fs::path(at->text()).lexically_normal();
  if (!place.is_absolute() || place == "/") at->fail("'at' must be an absolute path below /");
  const auto options = table.find("options");
  return {type->text(), place, options ? options->text_or_empty() : ""};
}

}  // namespace

Surroundings read_surroundings(const Field& workload) {
  Surroundings around;
  Faults faults;
  if (const auto field = workload.find("cgroup"))
    faults.attempt([&] { around.cgroup = read_cgroup(*field); });
  if (const auto field = workload.find("sysctl"))
    faults.attempt([&] { around.sysctl = read_sysctl(*field); });
  if (const auto field = workload.find("mounts")) {
    faults.attempt([&] {
      for (const Field& mount : field->tables()) around.mounts.push_back(read_mount(mount));
    });
  }
  faults.raise_if_any();
  return around;
}

}  // namespace tracegate
