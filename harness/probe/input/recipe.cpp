#include <fmt/format.h>

#include <utility>

#include "probe/input/effects.h"
#include "probe/input/forms.h"
#include "probe/input/shell_state.h"
#include "probe/input/shell_syntax.h"
#include "probe/input/wrappers.h"

namespace tracegate {
namespace {

constexpr std::size_t deepest_nesting = 16;
constexpr std::size_t most_shells = 2000;

// Why we cannot tell whether, or how often, a command runs.
struct Guard {
  Remark remark;
  std::string function;  // the one being defined, if any
};

struct Block {
  std::string closer;
  std::optional<Guard> guard;
  std::optional<ShellState> outer;  // of a subshell
};

Guard guard_at(const Span& span, std::string_view what) {
  return {{span,
           fmt::format("cannot tell what this {} does to tracing", what),
           {"recipes are parsed, never run: write out the commands that it would run"}}};
}

std::string first_word(const ShellCommand& command) {
  return command.words.empty() ? "" : command.words[0].text();
}

bool declares_variables(std::string_view program) {
  return is_one_of(program, {"export", "local", "readonly", "declare"});
}

bool hides_errors(const ShellCommand& command) {
  bool output_hidden = false;
  return std::ranges::any_of(command.redirections, [&](const Redirection& redirection) {
    const std::string& descriptor = redirection.descriptor.text();
    const std::string& target = redirection.target.text();
    if (descriptor == "2" || descriptor == "&")
      return target == "/dev/null" || (target == "1" && output_hidden);
    output_hidden = target == "/dev/null";
    return false;
  });
}

class Interpreter {
 public:
  explicit Interpreter(Probe& probe)
      : probe_(probe), expander_(state_.variables), effects_(probe, state_.directory) {
    state_.variables["PWD"].value.text.append(probe.folder.native(), {probe.line, 1});
  }

  void run_script(const SourcedText& text) {
    const ShellScript script = parse_shell(text);
    const std::optional<Guard> inherited = guard_;
    const std::size_t depth = blocks_.size();
    std::optional<Guard> condition;  // from && and ||
    for (std::size_t i = 0; i < script.pipelines.size(); ++i) {
      const Pipeline& pipeline = script.pipelines[i];
      const std::string following =
          i + 1 < script.pipelines.size() ? first_word(script.pipelines[i + 1].commands[0]) : "";
      if (following == ")" && !blocks_.empty() && blocks_.back().closer == "esac") continue;  // a pattern
      guard_ = blocks_.size() > depth && blocks_.back().guard ? blocks_.back().guard : inherited;
      if (!guard_) guard_ = condition;
      const std::size_t first_action = probe_.actions.size();
      run_pipeline(pipeline);

      const bool forgiven =
          pipeline.next == Pipeline::Next::on_failure && is_one_of(following, {"true", ":", "/bin/true"});
      if (forgiven || std::ranges::any_of(pipeline.commands, hides_errors)) {
        for (std::size_t a = first_action; a < probe_.actions.size(); ++a) probe_.actions[a].may_fail = true;
      }
      // Any command but a test is taken to succeed.
      if (pipeline.next == Pipeline::Next::always) {
        condition.reset();
      } else if (!condition && !forgiven && (pipeline.next == Pipeline::Next::on_failure || tested_)) {
        condition = guard_at(start_, "condition");
      }
    }
    if (script.error) fail(*script.error);
    blocks_.resize(std::min(depth, blocks_.size()));
    guard_ = inherited;
  }

 private:
  void run_pipeline(const Pipeline& pipeline) {
    const std::size_t first_action = probe_.actions.size();
    std::optional<Remark> error;
    changed_state_ = false;
    const ShellCommand& first = pipeline.commands[0];
    const Span start = first.words.empty() ? first.redirections[0].operator_span : first.words[0].span();
    try {
      Stream stream{Word::computed({start, "cannot tell what would be typed here"})};
      for (const ShellCommand& command : pipeline.commands) stream = run_command(command, stream);
    } catch (const Unclear& unclear) {
      error = unclear.remark;
    }
    start_ = start;
    const auto added = probe_.actions.begin() + static_cast<std::ptrdiff_t>(first_action);
    const bool acts = std::any_of(added, probe_.actions.end(),
                                  [](auto& action) { return action.kind != Action::Kind::look; });
    if (pipeline.lookalike && (acts || error || changed_state_) && !probe_.rejection) {
      probe_.rejection = pipeline.lookalike;
    }
    if (guard_ && (acts || error || !guard_->function.empty()))
      probe_.actions.erase(added, probe_.actions.end());
    if (guard_ && (acts || error)) error = guard_->remark;
    if (acts && exit_) {
      effects_.warn(
          {*std::exchange(exit_, {}), "a script would stop here; what follows was tried all the same"});
    }
    if (error) fail(*error);
  }

  Stream run_command(const ShellCommand& command, Stream input) {
    Words words;
    std::vector<SourcedText> assignments;
    const std::size_t start = read_keywords(command.words);
    const bool closes =
        start > 0 && is_one_of(command.words[start - 1].text(), {"}", ")", "done", "fi", "esac"});
    for (std::size_t i = start; i < command.words.size(); ++i) {
      const SourcedText& word = command.words[i];
      if ((words.empty() || declares_variables(words[0].str())) && is_assignment(word.text())) {
        assignments.push_back(word);
      } else {
        for (Word& field : expander_.fields(word)) words.push_back(std::move(field));
      }
    }
    // In these, < and > compare.
    if (!words.empty() && (words[0].str() == "[[" || words[0].str().starts_with("(("))) {
      tested_ = true;
      return {};
    }
    for (const Redirection& redirection : command.redirections) redirect_input(redirection, input);
    Stream output = run_program(unwrap(std::move(words)), assignments, input);
    if (closes)
      output = {Word::computed(guard_at(command.words[start - 1].span(), "group of commands").remark)};
    expander_.charge(output.text.text.size(), output.text.span);
    return redirect_output(command.redirections, output) ? Stream{{}, true} : output;
  }

  Stream run_program(const Unwrapped& command, const std::vector<SourcedText>& assignments,
                     const Stream& input) {
    const Words& words = command.words;
    const std::string name = words.empty() ? "" : words[0].program_name();
    tested_ = is_one_of(name, {"test", "[", "grep", "egrep", "mountpoint", "which", "type", "false"});
    if (!input.is_literal) watch_for_exit(command);
    if (words.empty() || declares_variables(name)) {
      // `sudo -i` with a here-document.
      if (words.empty() && !command.keeps_environment && input.is_literal) run_shell(input.text, {}, false);
      for (const SourcedText& assignment : assignments) assign(assignment, name == "export");
      for (const Word& word : words) {
        if (name == "export" && state_.variables.contains(word.str()))
          state_.variables[word.str()].exported = true;
      }
    } else if (tracing_functions_.contains(name)) {
      throw Unclear(guard_at(words[0].span, "function").remark);
    } else if (name == "cd" || name == "pushd" || name == "popd") {
      state_.change_directory(words, effects_.places(), !guard_);
      expander_.charge(state_.directory.path.size(), words[0].span);
      changed_state_ = true;
    } else if (name == "unset" || name == "read") {
      for (std::size_t i = 1; i < words.size(); ++i) {
        state_.variables.erase(words[i].str());
        if (name == "read" || guard_) state_.forget(words[i].str(), words[i].span, "it comes from " + name);
      }
      if (name == "read") effects_.wait(words[0].span);
    } else if (starts_shell(words)) {
      const auto script = script_argument(words);
      if (script || input.is_literal)
        run_shell(script ? *script : input.text, assignments, command.keeps_environment);
      return {Word::computed(guard_at(words[0].span, "shell").remark)};
    } else {
      return effects_.run(words, input);
    }
    return {{}, true};
  }

  void watch_for_exit(const Unwrapped& command) {
    const Words& words = command.words;
    if (words.empty() ? !command.keeps_environment : starts_shell(words) && !script_argument(words))
      in_typed_shell_ = true;
    if (words.empty() || words[0].str() != "exit" || guard_ || !blocks_.empty() || exit_) return;
    if (!std::exchange(in_typed_shell_, false)) exit_ = words[0].span;
  }

  void run_shell(const Word& script, const std::vector<SourcedText>& assignments, bool keeps_environment) {
    if (shells_ == deepest_nesting) throw Unclear(script.span, "shells are nested too deeply here");
    if (++shells_started_ > most_shells) throw Unclear(script.span, "the recipe starts too many shells");
    const std::optional<Guard> guard = guard_;
    const std::optional<Span> exit = exit_;
    const ShellState outer = copy_of_state(script.span);
    for (const SourcedText& assignment : assignments) assign(assignment, true);
    std::erase_if(state_.variables, [&](auto& entry) {
      return entry.first != "PWD" && !(keeps_environment && entry.second.exported);
    });
    for (const Doubt& doubt : script.doubts) {
      if (doubt.kind == Doubt::Kind::unset) effects_.warn(doubt.remark);
      if (doubt.kind == Doubt::Kind::computed && !guard_) guard_ = {doubt.remark};
    }
    ++shells_;
    run_script(script.text);
    --shells_;
    exit_ = exit;
    state_ = outer;
    guard_ = guard;
  }

  void fail(const Remark& remark) {
    if (guard_ && !guard_->function.empty()) {
      tracing_functions_.insert(guard_->function);
    } else if (!probe_.error) {
      probe_.error = remark;
    }
  }

  ShellState copy_of_state(const Span& span) {
    std::size_t size = state_.pushed.size();
    for (const auto& [name, variable] : state_.variables) size += name.size() + variable.value.text.size();
    expander_.charge(size, span);
    return state_;
  }

  void open_block(std::string closer, const Span& span) {
    if (blocks_.size() == deepest_nesting) throw Unclear(span, "blocks are nested too deeply here");
    if (!next_function_.empty())
      guard_ = {guard_at(span, "function").remark, std::exchange(next_function_, {})};
    std::optional<ShellState> outer;
    if (closer == ")") outer = copy_of_state(span);
    blocks_.push_back({std::move(closer), guard_, std::move(outer)});
  }

  // Returns the index of the first word that belongs to a command.
  std::size_t read_keywords(const std::vector<SourcedText>& words) {
    static const std::map<std::string, std::string> closers{
        {"if", "fi"},      {"case", "esac"}, {"for", "done"}, {"while", "done"},
        {"until", "done"}, {"{", "}"},       {"(", ")"}};
    for (std::size_t at = 0; at < words.size(); ++at) {
      const std::string& word = words[at].text();
      const std::string next = at + 1 < words.size() ? words[at + 1].text() : "";
      const std::size_t name = name_length(word);
      if (const auto block = closers.find(word); block != closers.end()) {
        if (word != "{" && word != "(" && !guard_) {
          const bool loops = block->second == "done";
          guard_ = guard_at(words[at].span(), loops ? "loop" : "condition");
          if (loops) effects_.warn_not_run(words[at].span(), "this loop");
        }
        open_block(block->second, words[at].span());
        if (word == "for") state_.forget(next, words[at].span(), "it is the variable of a loop");
        if (word == "for" || word == "case") return words.size();
      } else if (is_one_of(word, {"fi", "esac", "done", "}", ")"})) {
        if (blocks_.empty() || blocks_.back().closer != word) continue;  // as after a pattern of `case`
        if (blocks_.back().outer) state_ = *blocks_.back().outer;
        blocks_.pop_back();
      } else if (word == "function" && !next.empty()) {
        next_function_ = next.substr(0, name_length(next));
        if (words[++at].text().ends_with('{')) open_block("}", words[at].span());
      } else if (word.substr(name).starts_with("()") || next.starts_with("()")) {
        if (name > 0) next_function_ = word.substr(0, name);
        if (word.ends_with('{')) open_block("}", words[at].span());
      } else if (!is_one_of(word, {"then", "elif", "else", "do", "!"})) {
        return at;
      }
    }
    return words.size();
  }

  void redirect_input(const Redirection& redirection, Stream& input) {
    if (redirection.kind == Redirection::Kind::here_document) {
      const bool quoted = redirection.target.text().find_first_of("'\"\\") != std::string::npos;
      input = {quoted ? Word{.text = redirection.body} : expander_.here_document(redirection.body), true};
      input.text.span = redirection.operator_span;
    } else if (redirection.kind == Redirection::Kind::here_string) {
      input = {expander_.one_word(redirection.target), true};
    } else if (redirection.kind == Redirection::Kind::input) {
      const Word path = expander_.one_word(redirection.target);
      effects_.read(path);
      input = {Word::computed({path.span, "cannot tell what this file holds", {"write its text with echo"}})};
      if (path.str() == "/dev/null") input = {{}, true};
    }
  }

  // Returns whether the output went to a file.
  bool redirect_output(const std::vector<Redirection>& redirections, const Stream& output) {
    const auto opens_file = [](const Redirection& redirection) {
      return redirection.kind == Redirection::Kind::write || redirection.kind == Redirection::Kind::append;
    };
    const Redirection* receiver = nullptr;
    for (const Redirection& redirection : redirections) {
      if (opens_file(redirection) && is_one_of(redirection.descriptor.text(), {"", "1", "&"}))
        receiver = &redirection;
    }
    for (const Redirection& redirection : redirections) {
      if (!opens_file(redirection)) continue;
      if (redirection.in_arrow) {
        effects_.warn({redirection.operator_span,
                       "a shell takes the '>' of this '->' for a redirection",
                       {"put the text in single quotes"}});
      }
      const bool appends = redirection.kind == Redirection::Kind::append;
      const Stream nothing{{}, output.is_literal && receiver == nullptr};
      const Word path = expander_.one_word(redirection.target);
      const bool is_ours =
          effects_.write(path, appends ? Action::Kind::append : Action::Kind::write,
                         redirection.operator_span, &redirection == receiver ? output : nothing);
      const std::string& number = redirection.descriptor.text();
      if (is_ours && parse_unsigned(number) && (number != "1" || trim(output.text.str()).empty())) {
        effects_.warn(
            {redirection.descriptor.span(),
             fmt::format("a shell takes this {0} for a file descriptor, and does not write it", number),
             {fmt::format("put a space after the {}", number)}});
      }
    }
    return receiver != nullptr;
  }

  void assign(const SourcedText& assignment, bool exports) {
    Word value = expander_.one_word(assignment.substr(assignment.text().find('=') + 1));
    value.span = assignment.span();
    const std::string name = assignment.text().substr(0, name_length(assignment.text()));
    if (assignment.text()[name.size()] == '+') {
      Word whole = state_.variables[name].value;
      whole.append(value);
      expander_.charge(whole.text.size(), value.span);
      value = std::move(whole);
    }
    state_.assign(name, std::move(value), effects_.places(), !guard_);
    state_.variables[name].exported |= exports;
    changed_state_ = true;
  }

  Probe& probe_;
  ShellState state_;
  Expander expander_;
  Effects effects_;
  std::vector<Block> blocks_;
  std::optional<Guard> guard_;
  std::string next_function_;  // named, with its body still to come
  std::set<std::string> tracing_functions_;
  std::size_t shells_ = 0;  // now running
  std::size_t shells_started_ = 0;
  bool in_typed_shell_ = false;  // as after `sudo -i`, where `exit` ends only that
  std::optional<Span> exit_;
  // Of the last pipeline.
  Span start_;
  bool tested_ = false;
  bool changed_state_ = false;
};

}  // namespace

void read_recipe(const Typed& typed, Probe& probe) {
  probe.warnings = typed.warnings;
  Interpreter(probe).run_script(typed.text);
  // A pasted curly quote causes further errors, which would only distract from it.
  if (probe.rejection) probe.error.reset();
  const auto looks = [](const Action& action) { return action.kind == Action::Kind::look; };
  if (!probe.rejection && !probe.error && std::ranges::all_of(probe.actions, looks)) {
    probe.error = {{probe.line, 1, 0}, "the recipe writes nothing to tracefs and adds no probe"};
  }
}

}  // namespace tracegate
