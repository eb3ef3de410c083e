#include "kernel/debian/apt_files.h"

#include <utility>

#include "kernel/debian/control.h"

namespace tracegate {
namespace {

// Debian's cloud images keep the address in a list of mirrors, of which the first is the preferred one.
std::string address_of_source(std::string url) {
  constexpr std::string_view list_scheme = "mirror+file:";
  if (url.starts_with(list_scheme)) {
    for (const std::string& line : split(try_read_file(url.substr(list_scheme.size())).value_or(""), "\n")) {
      const Strings words = split(line);
      if (words.empty() || words[0].starts_with('#')) continue;
      url = words[0];
      break;
    }
  }
  while (url.ends_with('/')) url.pop_back();
  return url;
}

// deb [NAME=VALUE ...] URL SUITE COMPONENT ...
void add_one_line_sources(const std::string& text, std::vector<AptSource>& sources) {
  for (std::string line : split(text, "\n")) {
    line.resize(std::min(line.find('#'), line.size()));
    AptSource source;
    const Strings typed = split(line);
    if (typed.size() > 1 && typed[1].starts_with('[')) {
      const std::size_t open = line.find('[');
      const std::size_t length = line.find(']') - open;
      for (const std::string& option : split(line.substr(open, length), "[ \t")) {
        const std::string value = option.substr(option.find('=') + 1);
        if (option.starts_with("signed-by=")) source.signed_by = value;
        if (option.starts_with("check-valid-until=")) source.check_valid_until = value;
      }
      line.erase(open, length + 1);
    }
    const Strings words = split(line);
    if (words.size() < 4 || words[0] != "deb") continue;
    source.url = address_of_source(words[1]);
    source.suite = words[2];
    source.components.assign(words.begin() + 3, words.end());
    sources.push_back(std::move(source));
  }
}

void add_deb822_sources(const std::string& text, std::vector<AptSource>& sources) {
  for (const std::string_view stanza : control_stanzas(text)) {
    const auto field = [&](std::string_view name) { return std::string(control_field(stanza, name)); };
    if (!is_one_of("deb", split(field("Types"))) || is_apt_no(field("Enabled"))) continue;
    for (const std::string& url : split(field("URIs"))) {
      for (const std::string& suite : split(field("Suites"))) {
        sources.push_back({address_of_source(url), suite, split(field("Components")), field("Signed-By"),
                           field("Check-Valid-Until")});
      }
    }
  }
}

// A setting is `A::B "value";` or `A { B "value"; };`, and comments are as in C++ or in a shell.
void add_apt_settings(std::string_view text, AptSettings& settings) {
  Strings scopes;
  std::string name;
  const auto take_until = [&](std::size_t end) {
    const std::string_view taken = text.substr(0, end);
    text.remove_prefix(taken.size());
    return taken;
  };
  while (!(text = trim(text)).empty()) {
    if (text.starts_with("//") || text.starts_with('#')) {
      take_until(text.find('\n'));
    } else if (text.starts_with("/*")) {
      take_until(text.find("*/"));
      take_until(2);
    } else if (text.starts_with('{')) {
      take_until(1);
      scopes.push_back(std::exchange(name, "") + "::");
    } else if (text.starts_with('}') || text.starts_with(';')) {
      if (take_until(1) == "}" && !scopes.empty()) scopes.pop_back();
      name.clear();
    } else {
      const bool is_quoted = text.starts_with('"');
      if (is_quoted) take_until(1);
      const std::string word(
          take_until(text.find_first_of(is_quoted ? "\"" : " \t\r\n{};\"", is_quoted ? 0 : 1)));
      if (is_quoted) take_until(1);
      if (name.empty()) {
        name = word;
      } else {
        settings[to_lower(join(scopes, "") + name)] = word;
      }
    }
  }
}

}  // namespace

std::vector<AptSource> read_apt_sources(const fs::path& apt_folder) {
  std::vector<fs::path> files{apt_folder / "sources.list"};
  append(files, list_folder(apt_folder / "sources.list.d"));
  std::vector<AptSource> sources;
  for (const fs::path& file : files) {
    if (file.extension() == ".list") add_one_line_sources(try_read_file(file).value_or(""), sources);
    if (file.extension() == ".sources") add_deb822_sources(try_read_file(file).value_or(""), sources);
  }
  return sources;
}

AptSettings read_apt_settings(const fs::path& apt_folder) {
  std::vector<fs::path> files = list_folder(apt_folder / "apt.conf.d");
  files.push_back(apt_folder / "apt.conf");
  AptSettings settings;
  for (const fs::path& file : files) {
    // apt passes over the copies that editors and dpkg leave.
    if (is_one_of(file.extension().native(), {"", ".conf"}) && !file.native().ends_with('~'))
      add_apt_settings(try_read_file(file).value_or(""), settings);
  }
  return settings;
}

bool is_apt_no(std::string_view value) {
  return is_one_of(to_lower(value), {"no", "false", "off", "0", "without", "disable"});
}

}  // namespace tracegate
