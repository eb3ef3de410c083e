#include "kernel/fleet.h"

#include <fmt/format.h>

#include <map>

#include "base/text_file.h"
#include "kernel/download/url.h"

namespace tracegate {
namespace {

// A '#' within a word starts no comment, since a URL has one before its checksum.
std::string_view without_comment(std::string_view line) {
  line = trim(line);
  if (line.starts_with('#')) return {};
  return trim(line.substr(0, std::min(line.find(" #"), line.find("\t#"))));
}

class FleetReader {
 public:
  std::vector<KernelSpec> read(const fs::path& path) {
    add_file(read_text_file(path));
    faults_.raise_if_any();
    return specs_;
  }

 private:
  void add_file(const TextFile& file) {
    open_files_.push_back(fs::absolute(file.path));
    bool has_entry = false;
    std::size_t number = 0;
    for (std::string_view rest = file.text; !rest.empty();) {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
      ++number;
      const std::string_view entry = without_comment(line);
      if (entry.empty()) continue;
      has_entry = true;
      faults_.attempt([&] { add_line(file, number, entry); });
    }
    open_files_.pop_back();
    if (!has_entry)
      file.fail({}, "the fleet names no kernel", {"write one on each line, such as debian:6.12"});
  }

  void add_line(const TextFile& file, std::size_t number, std::string_view entry) {
    const auto fail = [&](const std::string& message) {
      Diagnostic{file.path, {number, 0}, without_secrets(entry), message, {curly_quote_hint(entry)}}.raise();
    };
    const fs::path folder = file.path.parent_path();
    if (entry.starts_with('@')) {
      const fs::path other = folder / entry.substr(1);
      std::error_code missing;
      if (!fs::is_regular_file(other, missing))
        fail(fmt::format("there is no file {}", without_secrets(other.native())));
      const auto is_other = [&](const fs::path& open) { return fs::equivalent(open, other, missing); };
      if (std::ranges::any_of(open_files_, is_other)) fail("the fleet includes itself");
      add_file(read_text_file(other));
      return;
    }
    try {
      specs_.push_back(parse_kernel_spec(entry, folder));
    } catch (const InputError& error) {
      fail(error.what());
    }
    const std::string& label = specs_.back().label;
    const auto [first, is_new] = places_.emplace(label, fmt::format("{}:{}", file.path.native(), number));
    if (!is_new) {
      fail(fmt::format("the kernel at {} is labelled '{}' too; write LABEL={}", first->second, label,
                       specs_.back().text));
    }
  }

  std::vector<KernelSpec> specs_;
  std::map<std::string, std::string> places_;  // FILE:LINE, by label
  std::vector<fs::path> open_files_;
  Faults faults_;
};

}  // namespace

std::vector<KernelSpec> parse_kernel_specs(const std::string& argument) {
  if (!argument.starts_with('@')) return {parse_kernel_spec(argument)};
  if (argument == "@") throw InputError("'@' names no fleet; write @FILE");
  return FleetReader().read(argument.substr(1));
}

}  // namespace tracegate
