#pragma once

// What passes between tracegate and its relay on another machine. Both come from one build.

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace tracegate {

struct RelayFrame {
  enum class Kind : char {
    // To the relay. Paths are those of tracegate's machine.
    folder = 'F',    // PATH
    link = 'L',      // PATH, NUL, TARGET
    file = 'N',      // PATH, NUL, MODE
    data = 'D',      // more of the last file
    ask = 'A',       // the time limit in milliseconds or nothing, NUL, the request
    watch = 'W',     // for disturbances
    findings = 'G',  // of that watch, as a reply
    // From the relay.
    alive = 'a',
    note = 'n',
    output = 'o',
    errors = 'e',
    reply = 'r',  // more of it, for a ReplyReader
  };
  Kind kind = Kind::alive;
  std::string body;
};

// How often the relay sends `alive`.
inline constexpr std::chrono::seconds heartbeat{5};
// Where the relay puts the user's files, beside itself.
inline constexpr const char* remote_files_folder = "files";

std::string encode_frame(RelayFrame::Kind kind, std::string_view body);

class FrameReader {
 public:
  void feed(std::string_view data) { unread_ += data; }
  // Nothing until a whole one has come. Throws if it is too long to be ours.
  std::optional<RelayFrame> take();

 private:
  std::string unread_;
};

}  // namespace tracegate
