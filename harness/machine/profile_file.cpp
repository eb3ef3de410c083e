#include "machine/profile_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "toml/values.h"

namespace tracegate {
namespace {

constexpr std::int64_t profile_version = 1;

struct ShippedProfile {
  std::string_view name;
  std::string_view text;
};

constexpr auto shipped_profiles = std::to_array<ShippedProfile>({
#include "machines.inc"
});

Field require_key(const Field& table, std::string_view key, std::string_view place) {
  const std::optional<Field> found = table.find(key);
  if (!found) table.fail(fmt::format("{} needs '{}'", place, key));
  return *found;
}

void allow_keys(const Field& table, const Strings& keys, std::string_view place) {
  if (!table.node().is<TomlNode::Table>()) table.fail_type("a table");
  table.allow_only(keys, fmt::format("in {}", place), [](const std::string&) { return ""; });
}

// As in `traps = { cycles = 1000, source = "..." }`.
double read_sourced(const Field& entry, const char* key, double least, double most, std::string& source) {
  const std::string place = "'" + entry.key() + "'";
  if (!entry.node().is<TomlNode::Table>())
    entry.fail_type("a table", fmt::format("write {} = {{ {} = 1, source = \"...\" }}", entry.key(), key));
  allow_keys(entry, {key, "source"}, place);
  source = require_key(entry, "source", place).text();
  const Field figure = require_key(entry, key, place);
  if (figure.number() < least || figure.number() > most)
    figure.fail(fmt::format("'{}' must be from {} to {}", key, least, most));
  return figure.number();
}

void read_prices(const Field& table, MachineProfile& profile) {
  allow_keys(table, price_names(), "[prices]");
  for (const Field& entry : table.entries()) {
    // With free instructions, most regressions would cost nothing.
    const double least = entry.key() == instructions_price ? 0.01 : 0;
    profile.prices[entry.key()] = read_sourced(entry, "cycles", least, 1e6, profile.sources[entry.key()]);
  }
}

unsigned read_up_to(const Field& field, unsigned most) {
  const auto* const number = std::get_if<std::int64_t>(&field.node().value);
  if (number == nullptr || *number < 0 || std::cmp_greater(*number, most))
    field.fail(fmt::format("'{}' must be a whole number from 0 to {}", field.key(), most));
  return static_cast<unsigned>(*number);
}

GuestCpu read_guest(const Field& table) {
  allow_keys(table, {"vendor", "family", "model", "stepping"}, "[guest]");
  const auto at = [&](const char* key) { return require_key(table, key, "[guest]"); };
  return {at("vendor").choice("vendor", {"GenuineIntel", "AuthenticAMD"}), read_up_to(at("family"), 270),
          read_up_to(at("model"), 255), table.find("stepping") ? read_up_to(at("stepping"), 15) : 0};
}

Calibration read_calibration(const Field& table) {
  allow_keys(table, {"cpu", "release", "created", "cells", "median_error", "ninth_decile_error"},
             "[calibration]");
  const auto at = [&](const char* key) { return require_key(table, key, "[calibration]"); };
  return {at("cpu").text_or_empty(),      at("release").text(),
          at("created").text(),           read_up_to(at("cells"), 1'000'000),
          read_share(at("median_error")), read_share(at("ninth_decile_error"))};
}

MachineProfile read_profile(const TextFile& file) {
  const TomlNode tree = parse_toml(file, {});
  const Field top(file, tree);
  const char* const whole = "a machine profile";
  // First, since a later version may have other keys.
  if (const Field version = require_key(top, "version", whole); version.count(INT32_MAX) > profile_version)
    version.fail("this profile is newer than this tracegate reads", "upgrade tracegate");
  allow_keys(top, {"version", "based_on", "architecture", "clock", "prices", "guest", "calibration"}, whole);

  MachineProfile profile;
  if (const auto base = top.find("based_on")) {
    profile = load_machine_profile(base->choice("shipped profile", shipped_machines()));
  } else {
    require_key(top, "clock", whole);
    require_key(top, "prices", whole);
  }
  profile.name = file.path.stem();
  if (const auto field = top.find("architecture")) {
    const Architecture* const architecture = find_architecture(field->text());
    if (architecture == nullptr) field->fail("'architecture' must be " + architecture_names());
    profile.architecture = architecture->uname;
  }
  if (const auto clock = top.find("clock"))
    profile.ghz = read_sourced(*clock, "ghz", 0.001, 100, profile.sources["clock"]);
  if (const auto prices = top.find("prices")) {
    read_prices(*prices, profile);
    Strings missing = price_names();
    std::erase_if(missing, [&](const std::string& name) { return profile.prices.contains(name); });
    if (!missing.empty()) {
      prices->fail("[prices] lacks " + join(missing, ", "),
                   fmt::format("to take the rest from a shipped profile, add based_on = \"{}\" at the top",
                               find_architecture(profile.architecture)->machine.profile));
    }
  }
  if (const auto guest = top.find("guest")) {
    if (profile.architecture != x86_64_architecture().uname) guest->fail("[guest] is for x86-64 alone");
    profile.guest = read_guest(*guest);
  }
  if (const auto calibration = top.find("calibration")) profile.calibration = read_calibration(*calibration);
  return profile;
}

}  // namespace

Strings shipped_machines() {
  Strings names;
  for (const ShippedProfile& profile : shipped_profiles) names.emplace_back(profile.name);
  std::ranges::sort(names);
  return names;
}

MachineProfile load_machine_profile(const std::string& name_or_file) {
  for (const ShippedProfile& profile : shipped_profiles) {
    if (profile.name == name_or_file)
      return read_profile({name_or_file + ".toml", std::string(profile.text)});
  }
  if (std::error_code ignored; !fs::exists(name_or_file, ignored)) {
    throw InputError(fmt::format("--machine: '{}' is no file and no shipped profile; those are {}",
                                 name_or_file, join(shipped_machines(), ", ")));
  }
  return read_profile(read_text_file(name_or_file));
}

MachineProfile usual_machine_profile(const Architecture& architecture) {
  return load_machine_profile(architecture.machine.profile);
}

std::string machine_profile_to_toml(const MachineProfile& profile) {
  std::string text =
      fmt::format("version = {}\narchitecture = {}\nclock = {{ ghz = {:.4g}, source = {} }}\n\n[prices]\n",
                  profile_version, toml_string(profile.architecture), profile.ghz,
                  toml_string(profile.sources.at("clock")));
  for (const std::string& name : price_names()) {
    text += fmt::format("{} = {{ cycles = {:.4g}, source = {} }}\n", name, profile.prices.at(name),
                        toml_string(profile.sources.at(name)));
  }
  if (const auto& guest = profile.guest) {
    text += fmt::format("\n[guest]\nvendor = {}\nfamily = {}\nmodel = {}\nstepping = {}\n",
                        toml_string(guest->vendor), guest->family, guest->model, guest->stepping);
  }
  if (const auto& fit = profile.calibration) {
    text += fmt::format(
        "\n[calibration]\ncpu = {}\nrelease = {}\ncreated = {}\ncells = {}\nmedian_error = \"{:.1f}%\"\n"
        "ninth_decile_error = \"{:.1f}%\"\n",
        toml_string(fit->cpu), toml_string(fit->release), toml_string(fit->created), fit->cells,
        100 * fit->median_error, 100 * fit->ninth_decile_error);
  }
  return text;
}

}  // namespace tracegate
