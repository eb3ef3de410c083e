#include "kernel/spec.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "arch/architecture.h"
#include "base/error.h"
#include "base/files.h"
#include "base/programs.h"
#include "base/text.h"
#include "kernel/download/url.h"
#include "kernel/sources/source.h"

namespace tracegate {
namespace {

constexpr std::string_view ssh_prefix = "ssh://";

// A shell expands "~/" neither after a label nor in a fleet.
fs::path path_from(const fs::path& folder, std::string_view text) {
  const std::string home = environment_variable("HOME");
  if (text.starts_with("~/") && !home.empty()) return fs::path(home) / text.substr(2);
  return text.empty() ? fs::path() : folder / text;
}

// Where the label ends, if there is one. A path or a URL may hold '=' too.
std::size_t end_of_label(std::string_view argument, const fs::path& folder) {
  std::error_code ignored;
  const std::size_t equals = argument.find('=');
  const bool is_label = equals < argument.find("://") && !fs::exists(path_from(folder, argument), ignored);
  return is_label ? equals : std::string_view::npos;
}

[[noreturn]] void refuse_unknown_kernel(const std::string& text) {
  if (text.starts_with('@')) throw InputError("a fleet takes no label; put the labels into its file");
  const auto near = nearest(
      text, {"host", "debian:6.1", "debian:6.12", "debian:6.12-rt", "debian:6.12-cloud", "mainline:6.6"});
  throw InputError(
      fmt::format("there is no kernel '{}'; {}", text,
                  near ? fmt::format("did you mean '{}'?", *near)
                       : "give host, ssh://HOST, debian:VERSION, mainline:VERSION, oci://IMAGE, "
                         "https://FILE, @FLEET, or the "
                         "path of a bzImage, Image, vmlinux, build tree, .deb, .rpm or tar archive"));
}

// Sets the spec's source, and makes a path one that holds from the current folder.
void find_source(KernelSpec& spec, const fs::path& folder) {
  spec.source = find_kernel_source(spec.text_with_secrets);
  if (spec.source != nullptr && spec.source != &file_source) return;
  const std::string path = path_from(folder, spec.text_with_secrets);
  if (!file_source.claims(path)) refuse_unknown_kernel(spec.text);
  spec.source = &file_source;
  spec.text = spec.text_with_secrets = path;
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

const Architecture& take_architecture(std::string& version) {
  const std::size_t dash = version.rfind('-');
  const Architecture* const named =
      dash == std::string::npos ? nullptr : find_architecture(version.substr(dash + 1));
  if (named == nullptr) return x86_64_architecture();
  version.erase(dash);
  return *named;
}

std::string architecture_suffix(const Architecture& architecture) {
  return &architecture == &x86_64_architecture() ? "" : "-" + architecture.debian;
}

KernelSpec parse_kernel_spec(std::string_view argument, const fs::path& folder) {
  KernelSpec spec;
  const std::size_t equals = end_of_label(argument, folder);
  spec.label_given = equals != std::string_view::npos;
  spec.text_with_secrets = spec.label_given ? trim(argument.substr(equals + 1)) : argument;
  // The user in ssh://USER@HOST is no secret.
  spec.text = spec.text_with_secrets.starts_with(ssh_prefix) ? spec.text_with_secrets
                                                             : without_secrets(spec.text_with_secrets);

  if (spec.text == "host") {
    spec.label = "host";
  } else if (spec.text.starts_with(ssh_prefix)) {
    spec.kind = KernelSpec::Kind::ssh;
    if (spec.text.ends_with('/') && spec.text != ssh_prefix) spec.text.pop_back();
    spec.label = ssh_host(spec.text);
  } else {
    spec.kind = KernelSpec::Kind::guest;
    find_source(spec, folder);
    spec.label = spec.source->label(spec.text_with_secrets);
  }

  if (spec.label_given) spec.label = trim(argument.substr(0, equals));
  if (!is_plain_name(spec.label)) {
    throw InputError(
        fmt::format("'{}' cannot be a kernel's label, which becomes a folder's name; write LABEL={}",
                    spec.label, spec.text));
  }
  return spec;
}

}  // namespace tracegate
