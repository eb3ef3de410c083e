#pragma once

#include <mutex>
#include <string>
#include <string_view>

#include "cache/cache.h"
#include "report/style.h"

namespace tracegate {

// Colour only on a terminal, and not with NO_COLOR.
Style output_style();
// To standard output. Throws if that fails, so that a cut-off report is never taken for a whole one.
void print(std::string_view text);
// A line on standard error.
void tell(std::string_view message);

// Messages on standard error and, on a terminal, one line under them that is redrawn in place.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { show(""); }

  Notify notifier();
  void show(const std::string& status);
  // For a log, which has no line to redraw. Says nothing on a terminal.
  void log(const std::string& stage) const;

 private:
  void draw() const;

  std::mutex mutex_;
  bool live_;
  std::string status_;
};

}  // namespace tracegate
