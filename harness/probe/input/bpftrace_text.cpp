#include "probe/input/forms.h"
#include "probe/input/line_kinds.h"
#include "probe/input/shell_syntax.h"
#include "probe/input/wrappers.h"

namespace tracegate {
namespace {

// From the first thing that is neither a comment nor a directive.
std::string_view skip_comments(std::string_view text) {
  for (;;) {
    text = trim(text);
    const bool is_block = text.starts_with("/*");
    if (!is_block && !text.starts_with("//") && !text.starts_with('#')) return text;
    const std::size_t end = text.find(is_block ? "*/" : "\n");
    if (end == std::string_view::npos) return {};
    text.remove_prefix(end + (is_block ? 2 : 1));
  }
}

}  // namespace

bool is_bpftrace_script(const SourcedText& text) {
  static const Strings providers = split(
      "kprobe kretprobe uprobe uretprobe tracepoint rawtracepoint usdt profile interval software hardware "
      "kfunc kretfunc fentry fexit watchpoint iter");
  static const Strings abbreviations = split("k kr u ur t rt U p i s h f fr w it");
  const std::string_view all = text.text();
  if (all.starts_with("#!")) return contains(first_line(all), "bpftrace");

  const std::string_view code = skip_comments(all);
  const std::string_view word = code.substr(0, name_length(code));
  const bool has_colon = code.substr(word.size()).starts_with(':');
  if (has_colon && is_one_of(word, providers)) return true;
  if (!(has_colon ? is_one_of(word, abbreviations) : is_one_of(word, {"BEGIN", "END", "config", "struct"}))) {
    return false;
  }
  // An abbreviation may also start a line of dynamic_events, which has no braces.
  return std::ranges::any_of(significant_lines(text), [](const SourcedText& line) {
    const std::string_view content = std::string_view(line.text()).substr(0, line.text().find(" #"));
    return contains(content, "{") && !contains(content, "${");
  });
}

bool read_bpftrace_command(const SourcedText& commands, Probe& probe) {
  if (!contains(commands.text(), "bpftrace")) return false;
  const ShellScript script = parse_shell(commands);
  if (script.error || script.pipelines.size() != 1 || script.pipelines[0].commands.size() != 1) return false;
  const Variables none;
  Expander expander(none);
  Words written;
  for (const SourcedText& word : script.pipelines[0].commands[0].words)
    written.push_back(expander.one_word(word));
  const Words words = unwrap(written).words;
  const auto option = std::ranges::find(words, "-e", &Word::str);
  if (words.end() - option < 2 || words[0].program_name() != "bpftrace") return false;

  probe.form = Probe::Form::bpftrace;
  probe.script = option[1].text;
  probe.rejection = script.pipelines[0].lookalike;
  for (const Doubt& doubt : option[1].doubts) {
    if (doubt.kind == Doubt::Kind::unset) probe.warnings.push_back(doubt.remark);
    if (doubt.kind == Doubt::Kind::computed && !probe.rejection) probe.error = doubt.remark;
  }
  if (words.size() > 3) {
    probe.warnings.push_back({(option == words.begin() + 1 ? option[2] : words[1]).span,
                              "only the script is used, not bpftrace's other arguments",
                              {"give a command to trace with --stimulus"}});
  }
  return true;
}

}  // namespace tracegate
