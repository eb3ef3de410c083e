#include "agent/host_link.h"

#include "base/error.h"
#include "base/fd.h"
#include "base/files.h"

namespace tracegate {
namespace {

constexpr int link_fd = 3;

}  // namespace

HostLink::HostLink(bool in_guest) {
  if (!in_guest) {
    checked(fcntl(link_fd, F_SETFD, FD_CLOEXEC), "this program is started by tracegate, not by hand");
  } else if (!port_.emplace().open()) {
    throw SystemError("cannot map the mailbox");
  }
}

Request HostLink::receive_request() {
  return request_from_json(port_ ? read_file(mailbox::request_file) : read_all(link_fd, "the request"));
}

void HostLink::send(const Reply& part) {
  send_raw(reply_to_json(part) + "\n");
}

void HostLink::attach(std::string_view contents) {
  send({.attachment_size = contents.size()});
  send_raw(contents);
}

void HostLink::send_raw(std::string_view data) {
  if (port_) return write(mailbox::Call::write_reply, data);
  write_all(link_fd, data, "the reply");
}

void HostLink::write(mailbox::Call stream, std::string_view data) {
  mailbox::Port& port = port_.value();
  while (!data.empty()) {
    const std::size_t size = data.copy(port.data().data(), port.data().size());
    port.call(stream, size);
    data.remove_prefix(size);
  }
}

std::vector<LineBytes> HostLink::shared_lines() {
  send({.asks_for_lines = true});
  mailbox::Port& port = port_.value();
  std::vector<LineBytes> lines(port.call(mailbox::Call::read_payload) / sizeof(LineBytes));
  std::copy_n(port.data().data(), lines.size() * sizeof(LineBytes), reinterpret_cast<char*>(lines.data()));
  return lines;
}

std::uint64_t HostLink::instructions() {
  const std::int64_t spun = port_.value().spun();
  return port_->call(mailbox::Call::read_instructions) - spun;
}

}  // namespace tracegate
