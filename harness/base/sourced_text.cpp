#include "base/sourced_text.h"

#include <algorithm>

namespace tracegate {

SourcedText SourcedText::at(std::string_view text, Position start) {
  SourcedText sourced;
  for (const std::string_view character : characters(text)) {
    sourced.append(character, start);
    start = character == "\n" ? Position{start.line + 1, 1} : Position{start.line, start.column + 1};
  }
  return sourced;
}

SourcedText::Position SourcedText::position(std::size_t offset) const {
  if (offset < size()) return positions_[offset];
  return empty() ? Position() : Position{positions_.back().line, positions_.back().column + 1};
}

Span SourcedText::span(std::size_t offset, std::size_t length) const {
  const Position start = position(offset);
  std::size_t last = start.column;
  for (std::size_t i = offset; i < size() && i - offset < length; ++i) {
    if (positions_[i].line == start.line) last = std::max(last, positions_[i].column);
  }
  return {start.line, start.column, last - start.column + 1};
}

SourcedText SourcedText::substr(std::size_t offset, std::size_t length) const {
  SourcedText part;
  offset = std::min(offset, size());
  part.text_ = text_.substr(offset, length);
  const auto first = positions_.begin() + static_cast<std::ptrdiff_t>(offset);
  part.positions_.assign(first, first + std::ssize(part.text_));
  return part;
}

SourcedText SourcedText::trimmed() const {
  const std::string_view inner = trim(text_);
  return inner.empty() ? SourcedText() : substr(inner.data() - text_.data(), inner.size());
}

std::vector<SourcedText> SourcedText::split(std::string_view separators) const {
  std::vector<SourcedText> pieces;
  for (std::size_t start = 0; start < size();) {
    const std::size_t end = std::min(text_.find_first_of(separators, start), size());
    if (end > start) pieces.push_back(substr(start, end - start));
    start = end + 1;
  }
  return pieces;
}

void SourcedText::append(const SourcedText& other) {
  text_ += other.text_;
  positions_.insert(positions_.end(), other.positions_.begin(), other.positions_.end());
}

void SourcedText::append(std::string_view text, Position blamed) {
  text_ += text;
  positions_.resize(text_.size(), blamed);
}

void SourcedText::replace(std::size_t offset, std::size_t length, std::string_view text) {
  SourcedText result = substr(0, offset);
  result.append(text, position(offset));
  result.append(substr(offset + length));
  *this = std::move(result);
}

}  // namespace tracegate
