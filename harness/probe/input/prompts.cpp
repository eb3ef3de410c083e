#include "probe/input/forms.h"
#include "probe/input/line_kinds.h"
#include "probe/input/pasted_text.h"
#include "probe/input/places.h"
#include "probe/input/shell_syntax.h"

namespace tracegate {
namespace {

// A command is parsed again for each line that continues it, so its size is limited.
constexpr std::size_t most_lines_of_a_command = 200;
constexpr std::size_t most_bytes_of_a_command = 16384;

struct Line {
  enum class Prompt { none, hash, certain };  // a hash may also start a comment
  SourcedText text;                           // with its newline, and without its prompt
  Prompt prompt = Prompt::none;
  std::size_t indent = 0;
  std::string directory;
};

bool follows_root_prompt(std::string_view text) {
  const Strings words = split(text);
  if (words.empty()) return false;
  if (is_shell_command(text)) return true;
  if (words.size() == 1 && is_one_of(words[0], {"ls", "sync", "popd", "exit", "done", "fi"})) return true;
  if (is_assignment(words[0])) return words.size() == 1 || words[0].find_first_of("'\"(") != npos;
  const bool has_option = words.size() > 1 && words[1].size() > 1 && words[1][0] == '-' && words[1][1] != '-';
  return words[0].starts_with("./") || (has_option && name_length(words[0]) == words[0].size());
}

// The size of "$ ", "bash-5.1# ", "user@host:/dir# " or "[user@host dir]$ "; 0 if there is none.
std::size_t prompt_size(std::string_view text, std::string& directory) {
  const std::size_t sign = text.find_first_of("$#");
  if (sign == npos) return 0;
  const std::string_view before = text.substr(0, sign);
  const std::string_view after = text.substr(sign + 1);
  const Lookalike* lookalike = lookalike_at(after);
  const std::size_t blank = lookalike != nullptr && lookalike->plain == ' '     ? lookalike->text.size()
                            : after.starts_with(' ') || after.starts_with('\t') ? 1
                                                                                : 0;
  if (blank == 0 && after != "\n") return 0;
  const std::size_t at = before.find('@');
  const bool one_word = before.find_first_of(" \t'\"=") == npos;
  if (before.starts_with('[') && before.ends_with(']') && at < before.find(' ')) {
    const std::size_t start = std::min(before.find_last_of(" :"), before.size() - 2) + 1;
    directory = before.substr(start, before.size() - 1 - start);
  } else if (const std::size_t colon = before.find(':'); one_word && at < colon) {
    if (colon != npos) directory = before.substr(colon + 1);
  } else if (before.ends_with(' ') && contains("/~", before.substr(0, 1)) && split(before).size() == 1) {
    directory = trim(before);  // BusyBox
  } else if (!before.empty() && !(one_word && (before.starts_with("bash-") || before.starts_with("sh-")))) {
    return 0;
  }
  return sign + 1 + blank;
}

Line read_line(const SourcedText& whole) {
  Line line{.text = whole, .indent = std::min(whole.text().find_first_not_of(" \t"), whole.size())};
  const std::string_view text = std::string_view(whole.text()).substr(line.indent);
  const std::size_t size = prompt_size(text, line.directory);
  if (size == 0 || (text[0] == '#' && !follows_root_prompt(text.substr(size)))) return line;
  line.prompt = text[0] == '#' ? Line::Prompt::hash : Line::Prompt::certain;
  line.text = whole.substr(line.indent + size);
  return line;
}

// Each with its newline. In Markdown, the fences and the prose around them are left out.
std::vector<SourcedText> code_lines(const SourcedText& text) {
  std::vector<SourcedText> lines;
  for (std::size_t at = 0; at < text.size(); at += lines.back().size()) {
    const std::size_t end = std::min(text.text().find('\n', at), text.size());
    lines.push_back(text.substr(at, end + 1 - at));
    if (end == text.size()) lines.back().append("\n", text.position(end));
  }
  const auto is_fence = [](const SourcedText& line) { return trim(line.text()).starts_with("```"); };
  // A lone fence is left over from copying, and does not tell which side is the code.
  const bool has_prose = std::ranges::count_if(lines, is_fence) > 1;
  bool fenced = false;
  std::vector<SourcedText> code;
  for (SourcedText& line : lines) {
    const std::string_view content = trim(line.text());
    if (is_fence(line)) {
      fenced = !fenced;
    } else if (fenced || !has_prose || is_definition(content) ||
               read_line(line).prompt == Line::Prompt::certain ||
               (is_shell_command(content) && content.find_first_of("#>") != 0 && !contains(content, "`"))) {
      code.push_back(std::move(line));
    }
  }
  return code;
}

// After `echo text \`, a line "> file" is the redirection, not a continuation prompt.
bool is_redirection(const ShellScript& so_far, std::string_view line) {
  if (so_far.end != ShellScript::End::after_backslash || so_far.error || so_far.pipelines.empty())
    return false;
  const ShellCommand& command = so_far.pipelines.back().commands.back();
  const Strings words = split(line);
  const auto prints = [](const SourcedText& word) { return is_one_of(word.text(), {"echo", "printf"}); };
  return command.redirections.empty() && std::ranges::any_of(command.words, prints) && words.size() == 2 &&
         words[1].find_first_of(">'\"|") == npos;
}

// Joins each command with the lines that continue it. Any other line stays as it is.
std::vector<Line> read_entries(const std::vector<SourcedText>& lines) {
  std::vector<Line> entries;
  for (std::size_t next = 0; next < lines.size();) {
    Line& entry = entries.emplace_back(read_line(lines[next++]));
    if (entry.prompt == Line::Prompt::none) continue;
    for (std::size_t count = 0; next < lines.size() && count < most_lines_of_a_command; ++count, ++next) {
      if (entry.text.size() > most_bytes_of_a_command) break;
      const Line line = read_line(lines[next]);
      const std::string_view content = trim(lines[next].text());
      const ShellScript so_far = parse_shell(entry.text);
      if ((content == ">" || content.starts_with("> ")) && !is_redirection(so_far, content)) {
        entry.text.append(lines[next].substr(line.indent + (content == ">" ? 1 : 2)));
      } else if (so_far.end != ShellScript::End::complete && line.prompt == Line::Prompt::none) {
        const bool keeps_indent = so_far.end == ShellScript::End::after_backslash;
        entry.text.append(lines[next].substr(keeps_indent ? 0 : std::min(line.indent, entry.indent)));
      } else {
        break;
      }
    }
  }
  return entries;
}

bool is_comment_or_blank(std::string_view line) {
  return trim(line).empty() || trim(line).starts_with('#');
}

// Whether the lines that start with "# " are commands, as in the kernel's documentation.
bool hash_is_prompt(const std::vector<Line>& entries) {
  bool after_reader = false;
  bool after_quiet_command = false;
  bool first_text = true;
  bool after_perf_advice = false;
  for (const Line& entry : entries) {
    const std::string_view line = trim(entry.text.text());
    if (entry.prompt != Line::Prompt::none) {
      const Strings readers{"cat", "grep", "head", "tail", "tee", "ls", "-l", "--list"};
      after_reader = std::ranges::any_of(split(line), [&](auto& word) { return is_one_of(word, readers); });
      after_quiet_command = line.starts_with("echo ") || line.starts_with("cd ") || is_lone_perf_probe(line);
      continue;
    }
    if (is_comment_or_blank(line)) continue;
    // perf probe prints a command to try, and a trace's lines start with the name of a program.
    if (is_shell_command(line) && !after_perf_advice && !contains(line, " [0") &&
        !(after_reader && !contains(line, "echo") && contains(line, ">"))) {
      return false;
    }
    // These print only sentences and error messages.
    const bool is_message =
        line.ends_with(':') || contains(line, ": ") || is_prose(line) || (line[0] >= 'A' && line[0] <= 'Z');
    const bool is_probe = is_definition(line) || line.starts_with("-x ") || contains(line, "%return") ||
                          (after_quiet_command && !is_message && name_length(line) > 0);
    if (first_text && is_probe && !after_reader) return false;
    first_text = false;
    after_perf_advice = line.starts_with("You can now use it");
  }
  return true;
}

std::string tracefs_directory(const std::string& shown) {
  if (shown == "tracing") return tracefs_mount_point;
  const bool plain = shown.find_first_of("'\"`$\\;&|<>()") == npos;
  return plain && shown.starts_with('/') && Places("/").is_mentioned_in(shown) ? shown : "";
}

}  // namespace

Typed strip_prompts(const SourcedText& text) {
  if (text.text().starts_with("#!")) return {.text = text};
  const std::vector<SourcedText> lines = code_lines(text);
  const std::vector<Line> entries = read_entries(lines);
  const bool hash_counts = hash_is_prompt(entries);
  const auto is_typed = [&](const Line& entry) {
    return entry.prompt == Line::Prompt::certain || (entry.prompt == Line::Prompt::hash && hash_counts);
  };

  Typed typed{.had_prompts = std::ranges::any_of(entries, is_typed)};
  if (!typed.had_prompts) {
    for (const SourcedText& line : lines) typed.text.append(line);
    return typed;
  }
  bool after_command = false;
  for (const Line& entry : entries) {
    const std::string_view line = trim(entry.text.text());
    if (is_typed(entry)) {
      if (const std::string folder = tracefs_directory(entry.directory); !folder.empty()) {
        typed.text.append("cd " + folder + "\n", entry.text.position(0));
      }
      typed.text.append(entry.text);
      after_command = true;
    } else if (entry.prompt == Line::Prompt::hash || is_comment_or_blank(line)) {
      continue;
    } else if (!after_command && (is_shell_command(line) || is_assignment(line) || is_definition(line))) {
      typed.text.append(entry.text);
    } else if (!after_command || (is_shell_command(line) && contains(line, "echo "))) {
      typed.warnings.push_back({entry.text.trimmed().span(),
                                "this line has no prompt, so it was not taken for a command",
                                {"give every command a prompt, or none"}});
    }
  }
  return typed;
}

}  // namespace tracegate
