#include "target/reply_reader.h"

#include <utility>

#include "base/error.h"

namespace tracegate {

void ReplyReader::feed(std::string_view data) {
  constexpr std::size_t longest_text = std::size_t{64} << 20;
  while (!data.empty()) {
    const std::size_t size =
        attachment_left_ > 0 ? attachment_left_ : std::min(data.find('\n'), data.size()) + 1;
    const std::string_view piece = data.substr(0, size);
    data.remove_prefix(piece.size());
    if (attachment_left_ > 0) {
      reply_.fetched.back() += piece;
      attachment_left_ -= piece.size();
      continue;
    }
    unread_ += piece;
    text_size_ += piece.size();
    if (text_size_ > longest_text) throw Error("the agent's reply is longer than 64 MiB");
    if (unread_.ends_with('\n')) take_part(std::exchange(unread_, {}));
  }
}

void ReplyReader::take_part(const std::string& line) {
  constexpr std::uint64_t most_attached = std::uint64_t{512} << 20;
  try {
    merge_reply_part(line, reply_);
  } catch (const Error& error) {
    throw Error(std::string("the agent's reply makes no sense: ") + error.what());
  }
  if (reply_.outcome == Outcome::crashed) end_with(reply_.problem, true);
  const std::optional<std::uint64_t> size = std::exchange(reply_.attachment_size, std::nullopt);
  if (!size) return;
  if (*size > most_attached - attached_) throw Error("the agent's files are larger than 512 MiB");
  attached_ += *size;
  attachment_left_ = *size;
  reply_.fetched.emplace_back();
}

Reply ReplyReader::end_with(const std::string& problem, bool died) {
  reply_.outcome = died && reply_.under_workload.value_or(false) ? Outcome::crashed : Outcome::error;
  reply_.problem = problem;
  return reply_;
}

}  // namespace tracegate
