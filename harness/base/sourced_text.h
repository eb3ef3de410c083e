#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostic.h"

namespace tracegate {

inline constexpr std::size_t npos = std::string::npos;

// Text that knows where each of its bytes stood in the user's file, through quoting, variables and
// continued lines. That lets the kernel's caret be put back into that file.
class SourcedText {
 public:
  struct Position {
    std::size_t line = 0;
    std::size_t column = 1;  // in characters
  };

  SourcedText() = default;
  // Text that stands in the file as it is, newlines included, from `start` on.
  static SourcedText at(std::string_view text, Position start);

  const std::string& text() const { return text_; }
  std::size_t size() const { return text_.size(); }
  bool empty() const { return text_.empty(); }
  // At size() or beyond: just after the last byte.
  Position position(std::size_t offset) const;
  // As much of that stretch as lies on one line.
  Span span(std::size_t offset = 0, std::size_t length = std::string::npos) const;

  SourcedText substr(std::size_t offset, std::size_t length = std::string::npos) const;
  SourcedText trimmed() const;
  // The pieces between any of `separators`, without the empty ones.
  std::vector<SourcedText> split(std::string_view separators = " \t\r\n") const;

  void append(const SourcedText& other);
  // Text that is not in the file, all of it blamed on one place.
  void append(std::string_view text, Position blamed);
  // The new text is blamed on the place where the old began.
  void replace(std::size_t offset, std::size_t length, std::string_view text);

 private:
  std::string text_;
  std::vector<Position> positions_;
};

}  // namespace tracegate
