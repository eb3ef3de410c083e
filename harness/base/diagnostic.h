#pragma once

#include <string>

#include "base/error.h"
#include "base/text.h"

namespace tracegate {

// Lines and columns count from 1; columns and lengths are in characters, not bytes.
struct Span {
  std::size_t line = 0;    // 0: the file as a whole
  std::size_t column = 1;  // 0: the line as a whole, shown with no caret
  std::size_t length = 1;  // cut off at the end of the line; 0: nothing to underline
};

// A fault in a user's file. Any member may hold the user's raw text.
struct Diagnostic {
  std::string file;
  Span span;
  std::string source_line;
  std::string message;
  Strings hints;  // empty ones are left out
  std::string severity = "error";
  Strings details;  // lines to quote before the hints, as from a log

  // In a compiler's style, safe for a terminal, and with no final newline:
  //
  //   read.toml:2:1: error: unknown key 'bultin' in [workload]
  //     bultin = "read"
  //     ^~~~~~
  //   hint: did you mean 'builtin'?
  std::string render() const;
  // How render() starts: "read.toml:2:1: error:".
  std::string heading() const;
  [[noreturn]] void raise() const { throw InputError(render()); }
};

// Gathers the InputErrors of independent steps, so that one run shows them all.
class Faults {
 public:
  void attempt(const auto& step) {
    try {
      step();
    } catch (const InputError& error) {
      messages_.emplace_back(error.what());
    }
  }

  // Throws one InputError that holds every fault, if there was any.
  void raise_if_any() const;

 private:
  Strings messages_;
};

}  // namespace tracegate
