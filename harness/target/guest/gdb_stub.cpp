#include "target/guest/gdb_stub.h"

#include <fmt/format.h>
#include <sys/socket.h>

#include <boost/algorithm/hex.hpp>
#include <numeric>

#include "base/error.h"

namespace tracegate {
namespace {

// QEMU takes packets of 4 KiB, and each byte travels as two digits.
constexpr std::size_t bytes_per_packet = 2000;
// QEMU answers in two writes for each packet, and stalls once the socket holds some hundreds of them unread.
constexpr std::size_t packets_in_flight = 16;

std::string framed(std::string_view request) {
  return fmt::format("${}#{:02x}", request, std::accumulate(request.begin(), request.end(), 0) % 256);
}

}  // namespace

GdbStub::GdbStub(Fd socket, std::function<void(int)> await, std::function<void()> on_close)
    : socket_(std::move(socket)), await_(std::move(await)), on_close_(std::move(on_close)) {}

void GdbStub::send_raw(std::string_view bytes) {
  if (send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) != std::ssize(bytes)) on_close_();
}

std::string GdbStub::next_packet() {
  while (unread_.find('#') == std::string::npos) {
    await_(socket_.get());
    const std::string part = read_some(socket_.get(), "QEMU's gdbstub");
    if (part.empty()) on_close_();
    unread_ += part;
  }
  // Before the '$' come acknowledgements, and the checksum of the last packet.
  const std::size_t start = unread_.find('$') + 1;
  const std::size_t end = unread_.find('#');
  std::string packet = unread_.substr(start, end - start);
  unread_.erase(0, end + 1);
  return packet;
}

Strings GdbStub::exchange(const Strings& requests) {
  Strings answers;
  while (answers.size() < requests.size()) {
    const std::size_t end = std::min(requests.size(), answers.size() + packets_in_flight);
    std::string batch;
    for (std::size_t i = answers.size(); i < end; ++i) batch += framed(requests[i]);
    send_raw(batch);
    while (answers.size() < end) {
      // 'T' reports a stop, which the monitor has told already.
      if (std::string packet = next_packet(); !packet.starts_with('T')) answers.push_back(std::move(packet));
    }
  }
  return answers;
}

void GdbStub::watch(std::uint64_t address) {
  if (exchange({fmt::format("Z2,{:x},1", address)})[0] != "OK") throw Error("QEMU cannot set a watchpoint");
}

void GdbStub::choose_cpu(std::uint64_t address, unsigned cpus) {
  for (unsigned cpu = 1; cpu <= cpus; ++cpu) {
    if (exchange({fmt::format("Hg{:x}", cpu), fmt::format("m{:x},1", address)})[1].size() == 2) return;
  }
  throw Error("no CPU of the guest sees the mailbox");
}

void GdbStub::read(std::uint64_t address, std::span<char> into) {
  Strings requests;
  for (std::size_t at = 0; at < into.size(); at += bytes_per_packet)
    requests.push_back(fmt::format("m{:x},{:x}", address + at, std::min(bytes_per_packet, into.size() - at)));
  const Strings answers = exchange(requests);
  const std::string digits = join(answers, "");
  // A refusal is "E14", and so has an odd length.
  if (digits.size() != 2 * into.size() ||
      std::ranges::any_of(answers, [](const std::string& answer) { return answer.size() % 2 != 0; }))
    throw Error("QEMU cannot read the guest's mailbox");
  boost::algorithm::unhex(digits, into.begin());
}

void GdbStub::write(std::uint64_t address, std::span<const char> from) {
  Strings requests;
  for (std::size_t at = 0; at < from.size(); at += bytes_per_packet) {
    const auto part = from.subspan(at, std::min(bytes_per_packet, from.size() - at));
    requests.push_back(fmt::format("M{:x},{:x}:", address + at, part.size()));
    boost::algorithm::hex(part.begin(), part.end(), std::back_inserter(requests.back()));
  }
  if (std::ranges::count(exchange(requests), "OK") != std::ssize(requests))
    throw Error("QEMU cannot write to the guest's mailbox");
}

void GdbStub::resume() {
  send_raw(framed("c"));
}

// QEMU handles the request and the interrupt after it under one lock, so the guest executes nothing between.
void GdbStub::make_pause_ordinary() {
  send_raw(framed("c") + '\x03');
}

}  // namespace tracegate
