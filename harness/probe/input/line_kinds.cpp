#include "probe/input/line_kinds.h"

#include <cctype>

namespace tracegate {

bool is_definition(std::string_view line) {
  line = trim(line);
  if (line.starts_with("-:")) return true;
  if (line.empty() || std::isalpha(static_cast<unsigned char>(line[0])) == 0) return false;
  const std::size_t end = line.find_first_not_of("0123456789", 1);
  if (end != npos && line[end] == ':') return true;
  // A mistyped maxactive, as in "r1a111 vfs_read". Functions that start so, f2fs's for one, have underscores.
  const std::size_t head = line.find_first_of(" \t");
  if (contains("rf", line.substr(0, 1)) && end > 1 && head != npos && line.find_first_of("_%+@=") > head)
    return true;
  return contains("prfte", line.substr(0, 1)) && (end == npos || line[end] == ' ' || line[end] == '\t');
}

bool is_lone_perf_probe(std::string_view line) {
  Strings words = split(line);
  if (!words.empty() && words[0] == "sudo") words.erase(words.begin());
  if (words.size() < 2 || words[1] != "probe" || (words[0] != "perf" && !words[0].ends_with("/perf")))
    return false;
  return std::ranges::none_of(words, [](const std::string& word) {
    return word.ends_with(';') || word.starts_with("2>") || word.find_first_of("&|>") == 0 ||
           contains(word, "$(");
  });
}

bool is_prose(std::string_view line) {
  static const Strings fillers = split(
      "the an is are it its of to up this that these and or with not we you your each then first now here "
      "be");
  const Strings words = split(line, " \t,.");
  return line.find_first_of("/>|=$;[%\"") == npos && words.size() > 2 &&
         std::any_of(words.begin() + 1, words.end(), [](auto& word) { return is_one_of(word, fillers); });
}

bool is_shell_command(std::string_view line) {
  static const Strings programs = split(
      "echo printf cat tee cd pushd popd mkdir rmdir sudo su sh bash export set source eval mount umount "
      "modprobe insmod rmmod sysctl perf trace-cmd bpftrace head tail grep less more wc sed awk sleep ls dd "
      "cp mv rm touch find ping curl wget timeout taskset watch trap");
  const Strings words = split(line);
  if (words.size() < 2 || is_definition(line) || is_prose(line)) return false;
  const std::string& first = words[0];
  if (is_one_of(first, programs)) return true;
  if (first.starts_with("/") && is_one_of(first.substr(first.rfind('/') + 1), programs)) return true;
  if (is_one_of(first, {"for", "while", "until", "if", "case"})) {
    return line.find_first_of(";[$") != npos || (words.size() > 2 && words[2] == "in");
  }
  return std::ranges::any_of(words, [](const std::string& word) {
    return is_one_of(word, {">", ">>"}) || word.starts_with(">/") || word.starts_with(">>/");
  });
}

std::vector<SourcedText> significant_lines(const SourcedText& text) {
  std::vector<SourcedText> lines;
  bool continued = false;
  for (const SourcedText& whole : text.split("\n")) {
    const SourcedText line = whole.trimmed();
    if (line.empty() || line.text().starts_with('#')) {
      continued = false;
      continue;
    }
    if (!continued) lines.emplace_back();
    // Indentation parts two words, as it would in a shell.
    const bool needs_blank =
        continued && !lines.back().text().ends_with(' ') && whole.text()[0] != line.text()[0];
    if (needs_blank) lines.back().append(whole.substr(0, 1));
    continued = line.text().ends_with('\\');
    lines.back().append(line.substr(0, line.size() - (continued ? 1 : 0)));
  }
  for (SourcedText& line : lines) line = line.trimmed();
  std::erase_if(lines, [](const SourcedText& line) { return line.empty(); });
  return lines;
}

}  // namespace tracegate
