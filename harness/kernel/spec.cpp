#include "kernel/spec.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "kernel/sources/source.h"

namespace tracegate {
namespace {

constexpr std::string_view ssh_prefix = "ssh://";

bool is_there(std::string_view path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

// Of ssh://[USER@]HOST[:PORT]. The characters are few, since a user's ssh config may hand them to a shell.
std::string ssh_host(const std::string& text) {
  const std::string address = text.substr(ssh_prefix.size());
  std::string host = address.substr(address.rfind('@') + 1);
  const std::size_t colon = host.rfind(':');
  const bool has_port = colon != std::string::npos && !host.ends_with(']');
  const bool is_plain = std::ranges::all_of(
      address, [](unsigned char c) { return std::isalnum(c) != 0 || std::strchr("._-@:[]", c) != nullptr; });
  const bool is_sound = is_plain && (!has_port || parse_unsigned(host.substr(colon + 1)));
  if (has_port) host.erase(colon);
  if (!is_sound || host.empty() || host.starts_with('-') || address.starts_with('-'))
    throw InputError(fmt::format("'{}' names no machine; write ssh://HOST or ssh://USER@HOST:PORT", text));
  return host;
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
  } else if (spec.text.starts_with(ssh_prefix)) {
    spec.kind = KernelSpec::Kind::ssh;
    if (spec.text.ends_with('/') && spec.text != ssh_prefix) spec.text.pop_back();
    spec.label = ssh_host(spec.text);
  } else if (const KernelSource* const source = find_kernel_source(spec.text)) {
    spec.kind = KernelSpec::Kind::guest;
    spec.source = source;
    spec.label = source->label(spec.text);
  } else {
    const auto near =
        nearest(spec.text, {"host", "debian:6.1", "debian:6.12", "debian:6.12-rt", "debian:6.12-cloud"});
    throw InputError(fmt::format("there is no kernel '{}'; {}", spec.text,
                                 near ? fmt::format("did you mean '{}'?", *near)
                                      : "give host, debian:VERSION, ssh://HOST, or the path of a bzImage, "
                                        "vmlinux, build tree, .deb or .rpm"));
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
