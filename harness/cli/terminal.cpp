#include "cli/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>

#include "base/fd.h"
#include "base/programs.h"
#include "base/text.h"

namespace tracegate {
namespace {

constexpr const char* erase_line = "\r\033[K";

bool is_terminal(int fd) {
  return isatty(fd) != 0 && environment_variable("TERM") != "dumb";
}

}  // namespace

Style output_style() {
  return {.colour = is_terminal(STDOUT_FILENO) && environment_variable("NO_COLOR").empty()};
}

void print(std::string_view text) {
  write_all(STDOUT_FILENO, text, "to standard output");
}

void tell(std::string_view message) {
  std::fprintf(stderr, "%s\n", printable(message).c_str());
}

Progress::Progress() : live_(is_terminal(STDERR_FILENO)) {}

Notify Progress::notifier() {
  return [this](const std::string& message) {
    const std::lock_guard lock(mutex_);
    if (!status_.empty()) std::fputs(erase_line, stderr);
    tell(message);
    if (!status_.empty()) draw();
  };
}

void Progress::show(const std::string& status) {
  const std::lock_guard lock(mutex_);
  if (!live_ || status == status_) return;
  status_ = status;
  draw();
}

void Progress::log(const std::string& stage) const {
  if (!live_) tell(stage);
}

// A line that wraps could not be erased.
void Progress::draw() const {
  winsize size{};
  const std::size_t columns =
      ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
  std::string line = status_;
  while (display_width(printable(line)) >= columns) line.pop_back();
  std::fprintf(stderr, "%s%s", erase_line, printable(line).c_str());
}

}  // namespace tracegate
