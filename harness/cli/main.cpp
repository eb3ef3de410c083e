#include <csignal>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "sys/waiting.h"

namespace {

using namespace tracegate;

// A diagnostic starts with its file and position, where editors look for them.
void report(const std::string& message) {
  const bool is_diagnostic = contains(message.substr(0, message.find('\n')), ": error: ");
  tell(is_diagnostic ? message : "tracegate: " + message);
}

}  // namespace

int main(int argc, char** argv) {
  const bool is_exec = argc > 1 && std::string_view(argv[1]) == "exec";
  try {
    catch_interrupts();
    const Invocation invocation = parse_command_line({argv, argv + argc});
    return invocation.command != nullptr ? invocation.command(invocation.options) : exit_code::pass;
  } catch (const Interrupted&) {
    // Dying of the signal tells a calling shell to stop too.
    std::signal(interrupt_signal(), SIG_DFL);
    std::raise(interrupt_signal());
    return exit_code::incomplete;
  } catch (const InputError& error) {
    report(error.what());
    return is_exec ? exit_code::exec_failed : exit_code::bad_input;
  } catch (const std::exception& error) {
    report(error.what());
    return is_exec ? exit_code::exec_failed : exit_code::incomplete;
  }
}
