#pragma once

#include <string>
#include <string_view>

#include "model/messages.h"

namespace tracegate {

// Collects the lines that the agent sends.
class ReplyReader {
 public:
  // Throws if they make no sense, or are too long.
  void feed(std::string_view data);
  bool complete() const { return reply_.outcome.has_value(); }
  // Those that have come in full.
  std::size_t attachments() const { return reply_.fetched.size() - (attachment_left_ > 0 ? 1 : 0); }
  const Reply& reply() const { return reply_; }
  // For a reply that was cut short. `died` blames the kernel or the workload, if that was running.
  Reply end_with(const std::string& problem, bool died);

 private:
  void take_part(const std::string& line);

  std::string unread_;
  std::size_t text_size_ = 0;
  std::uint64_t attachment_left_ = 0;
  std::uint64_t attached_ = 0;
  Reply reply_;
};

}  // namespace tracegate
