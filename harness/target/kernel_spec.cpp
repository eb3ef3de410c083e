#include "target/kernel_spec.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

namespace tracegate {
namespace {

constexpr std::string_view debian_prefix = "debian:";

bool is_there(std::string_view path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

DebianSpec parse_debian(std::string_view text) {
  DebianSpec spec{std::string(text)};
  for (const std::string flavour : {"rt", "cloud"}) {
    if (text.ends_with("-" + flavour))
      spec = {std::string(text.substr(0, text.size() - flavour.size() - 1)), flavour};
  }
  const Strings numbers = split(spec.version, ".-");
  const bool numeric = std::all_of(numbers.begin(), numbers.end(),
                                   [](const std::string& part) { return parse_unsigned(part).has_value(); });
  if (!numeric || numbers.size() < 2 || join(numbers, ".").size() != spec.version.size()) {
    throw InputError(
        fmt::format("'debian:{}' names no kernel; write a series (debian:6.12), a flavour (debian:6.12-rt, "
                    "debian:6.12-cloud) or a release (debian:6.12.122)",
                    text));
  }
  return spec;
}

std::string file_name(std::string_view path) {
  const fs::path whole = fs::absolute(path).lexically_normal();
  return (whole.has_filename() ? whole : whole.parent_path()).filename();
}

}  // namespace

KernelSpec parse_kernel_spec(std::string_view argument) {
  KernelSpec spec;
  // A path may hold '=' too.
  const std::size_t equals = argument.find('=');
  spec.label_given = equals != std::string_view::npos && !is_there(argument);
  spec.text = spec.label_given ? argument.substr(equals + 1) : argument;

  if (spec.text == "host") {
    spec.label = "host";
  } else if (spec.text.starts_with(debian_prefix)) {
    spec.kind = KernelSpec::Kind::debian;
    spec.debian = parse_debian(spec.text.substr(debian_prefix.size()));
    spec.label = "debian-" + spec.debian.text();
  } else if (is_there(spec.text)) {
    spec.kind = KernelSpec::Kind::path;
    spec.label = file_name(spec.text);
  } else {
    const auto near =
        nearest(spec.text, {"host", "debian:6.1", "debian:6.12", "debian:6.12-rt", "debian:6.12-cloud"});
    throw InputError(fmt::format(
        "there is no kernel '{}'; {}", spec.text,
        near ? fmt::format("did you mean '{}'?", *near)
             : "give host, debian:VERSION, or the path of a bzImage, vmlinux, build tree or .deb"));
  }

  if (spec.label_given) spec.label = argument.substr(0, equals);
  if (!is_plain_name(spec.label)) {
    throw InputError(
        fmt::format("'{}' cannot be a kernel's label, which becomes a folder's name; write LABEL={}",
                    spec.label, spec.text));
  }
  return spec;
}

}  // namespace tracegate
