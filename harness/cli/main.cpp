#include <csignal>

#include "base/error.h"
#include "cache/cache.h"
#include "cli/commands.h"
#include "cli/results.h"
#include "cli/terminal.h"
#include "kernel/image.h"
#include "sys/waiting.h"

namespace {

using namespace tracegate;

// A diagnostic starts with its file and position, where editors look for them.
void report(const std::string& message) {
  const bool is_diagnostic = contains(first_line(message), ": error: ");
  tell(is_diagnostic ? message : "tracegate: " + message);
}

// Read from the words themselves, and allowing for a typo, since they may not parse.
bool asks_to_bisect(const Strings& words) {
  return std::any_of(words.begin(), std::find(words.begin(), words.end(), "--"), [](const std::string& word) {
    return word.starts_with('-') && nearest(word.substr(0, word.find('=')), {"--bisect"});
  });
}

// git would take our usual codes to mean a bad commit.
int exit_code_after(const std::exception& error, const Strings& words) {
  if (words.size() > 1 && words[1] == "exec") return exit_code::exec_failed;
  if (asks_to_bisect(words)) {
    return dynamic_cast<const KernelNotBuilt*>(&error) ? exit_code::bisect_skip : exit_code::bisect_abort;
  }
  return dynamic_cast<const InputError*>(&error) ? exit_code::bad_input : exit_code::incomplete;
}

int carry_out(const Strings& words) {
  Invocation invocation;
  try {
    invocation = parse_command_line(words);
  } catch (const InputError&) {
    set_earlier_reports_aside(words);
    throw;
  }
  if (invocation.command == nullptr) return exit_code::pass;
  set_earlier_reports_aside(words);
  return invocation.command(invocation.options);
}

}  // namespace

int main(int argc, char** argv) {
  const Strings words(argv, argv + argc);
  try {
    catch_interrupts();
    const CacheHandover handover;
    const CacheTrimming trimming;
    return carry_out(words);
  } catch (const Interrupted&) {
    // Dying of the signal tells a calling shell to stop too.
    std::signal(interrupt_signal(), SIG_DFL);
    std::raise(interrupt_signal());
    return exit_code::incomplete;
  } catch (const std::exception& error) {
    report(error.what());
    return exit_code_after(error, words);
  }
}
