#pragma once

#include <optional>
#include <string>

#include "base/fd.h"
#include "base/files.h"
#include "sys/process.h"
#include "target/remote/frames.h"

namespace tracegate {

// One ssh session, with a relay at its far end. Once the session ends, however it does, the relay undoes its
// changes and its folder is removed. A lost connection is an Error, with the end of ssh's standard error.
class SshConnection {
 public:
  explicit SshConnection(std::string destination);
  SshConnection(const SshConnection&) = delete;
  SshConnection& operator=(const SshConnection&) = delete;
  // Waits for the other side to clear up.
  ~SshConnection();

  // On the other machine.
  const fs::path& folder() const { return folder_; }

  void send(RelayFrame::Kind kind, std::string_view body = {});
  RelayFrame receive();

 private:
  void start_relay();
  std::string read_line(const Deadline& deadline);
  std::string read(const Deadline& deadline);
  void read_errors();
  void write(std::string_view data);
  [[noreturn]] void throw_lost(bool is_silent);

  std::string destination_;
  FdPair link_;
  FdPair errors_;
  Tail errors_tail_;
  std::optional<Process> ssh_;
  std::string unread_;  // before the relay has started
  FrameReader frames_;
  fs::path folder_;
};

}  // namespace tracegate
