#include "target/guest/qmp.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/socket.h>

#include <array>
#include <cstring>
#include <nlohmann/json.hpp>

#include "base/error.h"

namespace tracegate {
namespace {

using Json = nlohmann::json;

bool send_with_fd(int socket, std::string& text, int fd) {
  iovec data{text.data(), text.size()};
  msghdr message{.msg_iov = &data, .msg_iovlen = 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof fd)> control{};
  if (fd >= 0) {
    message.msg_control = control.data();
    message.msg_controllen = control.size();
    cmsghdr* const header = CMSG_FIRSTHDR(&message);
    header->cmsg_len = CMSG_LEN(sizeof fd);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(header), &fd, sizeof fd);
  }
  return sendmsg(socket, &message, MSG_NOSIGNAL) == std::ssize(text);
}

}  // namespace

Qmp::Qmp(Fd socket, std::function<void(int)> await, std::function<void()> on_close)
    : socket_(std::move(socket)), await_(std::move(await)), on_close_(std::move(on_close)) {}

std::string Qmp::next_line() {
  while (unread_.find('\n') == std::string::npos) {
    await_(socket_.get());
    const std::string part = read_some(socket_.get(), "QEMU's monitor");
    if (part.empty()) on_close_();
    unread_ += part;
  }
  std::string line = unread_.substr(0, unread_.find('\n') + 1);
  unread_.erase(0, line.size());
  return line;
}

std::optional<std::string> Qmp::receive() {
  const Json message = Json::parse(next_line());
  if (message.contains("return")) return message["return"].dump();
  if (message.contains("error")) throw Error("QEMU refused: " + message["error"].value("desc", ""));
  const std::string event = message.value("event", "");
  if (event == "STOP") stopped_ = true;
  if (event == "MIGRATION") migration_status_ = message.at("data").at("status");
  return std::nullopt;
}

std::string Qmp::execute(std::string_view command, std::string_view arguments, int passed_fd) {
  std::string text = fmt::format(R"({{"execute": "{}", "arguments": {}}})", command, arguments);
  if (!send_with_fd(socket_.get(), text, passed_fd)) on_close_();
  while (true) {
    if (auto returned = receive()) return *returned;
  }
}

std::string Qmp::greet() {
  const Json version = Json::parse(next_line()).at("QMP").at("version").at("qemu");
  execute("qmp_capabilities");
  has_file_uris_ = version.value("major", 0) >= 9;
  return fmt::format("{}.{}.{}", version.value("major", 0), version.value("minor", 0),
                     version.value("micro", 0));
}

void Qmp::resume() {
  execute("cont");
}

void Qmp::await_stop(const std::function<void()>& start) {
  stopped_ = false;
  start();
  while (!stopped_) receive();
}

bool Qmp::is_at_watchpoint() {
  return Json::parse(execute("query-status")).at("status") == "debug";
}

// The count is kept for record and replay, but under -icount it runs without them too.
std::uint64_t Qmp::executed_instructions() {
  return Json::parse(execute("query-replay")).at("icount");
}

void Qmp::migrate(std::string_view command, const Fd& file, int access) {
  execute("migrate-set-capabilities", R"({"capabilities": [{"capability": "events", "state": true}]})");
  // Opened anew, so that it stands at the start and has the access mode that QEMU asks for.
  const Fd passed = Fd::open(file.path(), access);
  // QEMU 7.2 has no file: address, and 11.1 takes only pipes and sockets by fd:.
  if (has_file_uris_) {
    execute("add-fd", R"({"fdset-id": 1})", passed.get());
    execute(command, R"({"uri": "file:/dev/fdset/1"})");
  } else {
    execute("getfd", R"({"fdname": "snapshot"})", passed.get());
    execute(command, R"({"uri": "fd:snapshot"})");
  }
  while (migration_status_ != "completed") {
    if (migration_status_ == "failed") {
      throw Error("the snapshot failed: " +
                  Json::parse(execute("query-migrate")).value("error-desc", "no detail"));
    }
    receive();
  }
}

void Qmp::save_to(const Fd& file) {
  execute("migrate-set-parameters", R"({"max-bandwidth": 100000000000})");
  migrate("migrate", file, O_WRONLY);
}

void Qmp::load_from(const Fd& file) {
  migrate("migrate-incoming", file, O_RDONLY);
}

}  // namespace tracegate
