#include "kernel/debian/kernel_names.h"

#include <fmt/format.h>

#include <cctype>
#include <cstring>

#include "arch/architecture.h"
#include "base/error.h"
#include "base/text.h"
#include "kernel/spec.h"

namespace tracegate {
namespace {

constexpr std::string_view image_package_prefix = "linux-image-";

bool matches(const DebianKernel& kernel, const DebianSpec& spec) {
  const auto exact = spec_of_debian_package(kernel.package);
  return exact && exact->flavour == spec.flavour && exact->architecture == spec.architecture &&
         is_one_of(spec.version,
                   {exact->series(), exact->version, kernel.version.substr(0, kernel.version.find('-'))});
}

}  // namespace

std::string DebianSpec::text() const {
  return version + (flavour.empty() ? "" : "-" + flavour) + architecture_suffix(*architecture);
}

std::string DebianSpec::series() const {
  const Strings numbers = split(version, ".-");
  return numbers.at(0) + "." + numbers.at(1);
}

DebianSpec parse_debian_spec(std::string_view text) {
  DebianSpec spec{std::string(text)};
  spec.architecture = &take_architecture(spec.version);
  for (const std::string flavour : {"rt", "cloud"}) {
    if (!spec.flavour.empty() || !spec.version.ends_with("-" + flavour)) continue;
    spec.version.resize(spec.version.size() - flavour.size() - 1);
    spec.flavour = flavour;
  }
  const Strings numbers = split(spec.version, ".-");
  const bool numeric =
      std::ranges::all_of(numbers, [](const std::string& part) { return parse_unsigned(part).has_value(); });
  if (!numeric || numbers.size() < 2 || join(numbers, ".").size() != spec.version.size()) {
    throw InputError(
        fmt::format("'debian:{}' names no kernel; write a series (debian:6.12), a flavour (debian:6.12-rt, "
                    "debian:6.12-cloud) or a release (debian:6.12.122), and last any other architecture "
                    "(debian:6.12-rt-arm64)",
                    text));
  }
  return spec;
}

std::optional<DebianSpec> spec_of_debian_package(std::string_view package) {
  if (package.ends_with("-unsigned")) package.remove_suffix(std::strlen("-unsigned"));
  if (!package.starts_with(image_package_prefix)) return std::nullopt;
  Strings parts = split(package.substr(image_package_prefix.size()), "-");
  DebianSpec spec{.architecture = parts.empty() ? nullptr : find_architecture(parts.back())};
  if (spec.architecture == nullptr || spec.architecture->debian != parts.back()) return std::nullopt;
  parts.pop_back();
  if (!parts.empty() && is_one_of(parts.back(), {"rt", "cloud"})) {
    spec.flavour = parts.back();
    parts.pop_back();
  }
  const std::string name = join(parts, "-");
  spec.version = name.substr(0, name.find('+'));
  if (split(spec.version, ".").size() < 3) return std::nullopt;
  return spec;
}

std::optional<DebianSpec> spec_of_debian_release(const std::string& release) {
  const auto fits = [](unsigned char c) { return std::isalnum(c) || c == '.' || c == '+' || c == '-'; };
  if (!std::ranges::all_of(release, fits)) return std::nullopt;
  return spec_of_debian_package(std::string(image_package_prefix) + release);
}

std::optional<DebianKernel> newest_match(const std::vector<DebianKernel>& kernels, const DebianSpec& spec) {
  std::optional<DebianKernel> newest;
  for (const DebianKernel& kernel : kernels) {
    if (!matches(kernel, spec)) continue;
    const int order = newest ? strverscmp(kernel.version.c_str(), newest->version.c_str()) : 1;
    // A release may come signed and unsigned. The signed package stays in the archive longer.
    if (order > 0 || (order == 0 && kernel.package < newest->package)) newest = kernel;
  }
  return newest;
}

}  // namespace tracegate
