// tracegate-relay: stands in for tracegate on a machine that is reached over ssh. It lays out the files that
// it is sent, and puts requests to that machine's kernel as a run with --kernel host would. When its input
// ends, for whatever reason, it stops as after SIGTERM.

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <mutex>
#include <thread>

#include "base/error.h"
#include "sys/waiting.h"
#include "target/remote/frames.h"
#include "target/target.h"

namespace tracegate {
namespace {

using Kind = RelayFrame::Kind;

// Takes over our standard streams, so that what we and our children print travels in frames.
class Uplink {
 public:
  Uplink()
      : input_(moved_aside(STDIN_FILENO, Fd::open("/dev/null", O_RDONLY))),
        link_(moved_aside(STDOUT_FILENO, output_.theirs)),
        ssh_errors_(moved_aside(STDERR_FILENO, errors_.theirs)) {
    for (const FdPair* pipe : {&output_, &errors_}) fcntl(pipe->ours.get(), F_SETFL, O_NONBLOCK);
    pump_ = std::thread([this] { pump(); });
  }
  Uplink(const Uplink&) = delete;
  Uplink& operator=(const Uplink&) = delete;
  ~Uplink() {
    running_.theirs.close();
    pump_.join();
    pass_on_streams();
    dup2(ssh_errors_.get(), STDERR_FILENO);
  }

  int input() const { return input_.get(); }

  void send(Kind kind, std::string_view body = {}) {
    const std::lock_guard lock(mutex_);
    try {
      write_all(link_.get(), encode_frame(kind, body), "to the connection");
    } catch (const SystemError&) {
      std::raise(SIGTERM);
    }
  }

  // One read takes all that a pipe holds.
  void pass_on_streams() {
    const std::lock_guard lock(mutex_);
    for (const auto& [pipe, kind] : {std::pair{&output_, Kind::output}, {&errors_, Kind::errors}}) {
      std::array<char, 65536> buffer;
      // NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): the pipes do not block
      const ssize_t size = read(pipe->ours.get(), buffer.data(), buffer.size());
      if (size > 0) send(kind, {buffer.data(), static_cast<std::size_t>(size)});
    }
  }

 private:
  static Fd moved_aside(int stream, const Fd& replacement) {
    Fd aside(checked(fcntl(stream, F_DUPFD_CLOEXEC, 0), "cannot copy a descriptor"));
    checked(dup2(replacement.get(), stream), "cannot replace a descriptor");
    return aside;
  }

  void pump() {
    std::array<pollfd, 4> sources{{{running_.ours.get(), POLLIN, 0},
                                   {input_.get(), POLLRDHUP, 0},
                                   {output_.ours.get(), POLLIN, 0},
                                   {errors_.ours.get(), POLLIN, 0}}};
    auto& [running, input, output, errors] = sources;
    while (running.revents == 0) {
      // Writing is also how a network that has gone silent comes to light.
      if (poll(sources.data(), sources.size(), Deadline(heartbeat).milliseconds_left()) == 0)
        send(Kind::alive);
      if (input.revents != 0) {
        input.fd = -1;
        std::raise(SIGTERM);
      }
      pass_on_streams();
    }
  }

  FdPair output_ = make_pipe();
  FdPair errors_ = make_pipe();
  FdPair running_ = make_pipe();
  Fd input_;
  Fd link_;
  Fd ssh_errors_;
  std::recursive_mutex mutex_;
  std::thread pump_;
};

class Relay {
 public:
  void serve() {
    uplink_.send(Kind::alive);
    FrameReader reader;
    while (true) {
      while (const std::optional<RelayFrame> frame = reader.take()) obey(*frame);
      // Holding the lock while tracegate is busy elsewhere could make two runs wait for each other.
      if (!wait_readable({uplink_.input()}, host_ ? Deadline(heartbeat) : Deadline())) {
        host_.reset();
        continue;
      }
      const std::string data = read_some(uplink_.input(), "the connection");
      if (data.empty()) return;
      reader.feed(data);
    }
  }

 private:
  void obey(const RelayFrame& frame) {
    const std::size_t divider = frame.body.find('\0');
    const std::string first = frame.body.substr(0, divider);
    const std::string second = frame.body.substr(divider + 1);
    switch (frame.kind) {
      case Kind::folder:
        return create_folder(place_of(first));
      case Kind::link:
        return fs::create_symlink(second, place_of(first));
      case Kind::file:
        file_ = Fd::open(place_of(first), O_WRONLY | O_CREAT | O_EXCL,
                         static_cast<unsigned>(parse_unsigned(second).value()));
        return;
      case Kind::data:
        return write_all(file_.get(), frame.body, "a carried file");
      case Kind::ask:
        return ask(request_from_json(second), parse_unsigned(first));
      case Kind::watch:
        findings_ = host().watch();
        return;
      case Kind::findings:
        return answer({.outcome = Outcome::measured,
                       .disturbances = findings_ ? findings_() : std::vector<Disturbance>()});
      default:
        throw Error("tracegate broke the protocol");
    }
  }

  fs::path place_of(const fs::path& path) const {
    fs::path place = files_ / path.relative_path();
    create_folder(place.parent_path());
    return place;
  }

  const Target& host() {
    if (!host_) host_ = open_host([this](const std::string& note) { uplink_.send(Kind::note, note); });
    return *host_;
  }

  void ask(const Request& request, std::optional<std::uint64_t> milliseconds) {
    // A program cannot be started while it is open for writing.
    file_.close();
    try {
      answer(host().ask(request, {}, milliseconds ? TimeLimit(*milliseconds) : std::nullopt));
    } catch (const std::runtime_error& error) {
      answer({.outcome = Outcome::error, .problem = error.what()});
    }
  }

  void answer(const Reply& reply) {
    const auto send = [&](std::string_view text) {
      constexpr std::size_t part = 65536;
      for (std::size_t at = 0; at < text.size(); at += part) uplink_.send(Kind::reply, text.substr(at, part));
    };
    uplink_.pass_on_streams();
    for (const std::string& contents : reply.fetched) {
      send(reply_to_json({.attachment_size = contents.size()}) + "\n");
      send(contents);
    }
    send(reply_to_json(reply) + "\n");
  }

  Uplink uplink_;
  const fs::path files_ = fs::read_symlink("/proc/self/exe").parent_path() / remote_files_folder;
  Fd file_;
  std::unique_ptr<Target> host_;
  Target::Findings findings_;
};

}  // namespace
}  // namespace tracegate

int main() {
  try {
    tracegate::catch_interrupts();
    tracegate::Relay().serve();
  } catch (const tracegate::Interrupted&) {
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tracegate-relay: %s\n", error.what());
    return 1;
  }
  return 0;
}
