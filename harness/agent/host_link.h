#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "model/messages.h"
#include "sys/mailbox.h"

namespace tracegate {

// The agent's way back to tracegate: the mailbox in a guest, else descriptor 3.
class HostLink {
 public:
  explicit HostLink(bool in_guest);

  bool in_guest() const { return port_.has_value(); }
  Request receive_request();
  void send(const Reply& part);
  void attach(std::string_view contents);

  // These three are for guests only. The first gives the lines that the CPUs have shared so far.
  std::vector<LineBytes> shared_lines();
  void write(mailbox::Call stream, std::string_view data);
  // Instructions executed since boot, by QEMU's own count. Unlike the guest's clock it stands still in idle.
  // The call itself lets two or three ticks pass, which show in the next reading.
  std::uint64_t instructions();

 private:
  void send_raw(std::string_view data);

  std::optional<mailbox::Port> port_;
};

}  // namespace tracegate
