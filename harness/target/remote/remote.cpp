#include <unistd.h>

#include <mutex>

#include "base/error.h"
#include "target/remote/carried_files.h"
#include "target/remote/connection.h"
#include "target/reply_reader.h"
#include "target/target.h"

namespace tracegate {
namespace {

class Remote : public Target {
 public:
  Remote(std::string destination, Notify notify)
      : destination_(std::move(destination)), notify_(std::move(notify)) {
    session();
  }

  Reply ask(const Request& request, const Bundle& files, TimeLimit limit) const override {
    return converse([&](Session& open) {
      open.files.carry(files, request.folder, [&](RelayFrame::Kind kind, std::string_view body) {
        open.connection.send(kind, body);
      });
      open.connection.send(RelayFrame::Kind::ask, (limit ? std::to_string(limit->count()) : "") + '\0' +
                                                      request_to_json(open.files.relocated(request)));
      return await_reply(open);
    });
  }

  Findings watch() const override {
    converse([](Session& open) {
      open.connection.send(RelayFrame::Kind::watch);
      return Reply();
    });
    return [this] {
      return converse([&](Session& open) {
               open.connection.send(RelayFrame::Kind::findings);
               return await_reply(open);
             })
          .disturbances;
    };
  }

 private:
  struct Session {
    explicit Session(const std::string& destination)
        : connection(destination), files(connection.folder() / remote_files_folder) {}

    SshConnection connection;
    CarriedFiles files;
  };

  // A connection that drops costs one request, and the next makes a new one. If that fails, the machine is
  // given up, or every further cell would wait for it in turn.
  Session& session() const {
    if (!refusal_.empty()) throw Error(refusal_);
    try {
      return session_ ? *session_ : session_.emplace(destination_);
    } catch (const Error& error) {
      refusal_ = error.what();
      throw;
    }
  }

  Reply converse(const std::function<Reply(Session&)>& talk) const {
    const std::lock_guard lock(mutex_);
    try {
      return talk(session());
    } catch (const Error& error) {
      session_.reset();
      return {.outcome = Outcome::error, .problem = error.what()};
    }
  }

  Reply await_reply(Session& open) const {
    ReplyReader reader;
    while (!reader.complete()) {
      const RelayFrame frame = open.connection.receive();
      if (frame.kind == RelayFrame::Kind::reply) {
        reader.feed(frame.body);
      } else if (frame.kind == RelayFrame::Kind::note) {
        notify_(destination_ + ": " + frame.body);
      } else if (frame.kind == RelayFrame::Kind::output || frame.kind == RelayFrame::Kind::errors) {
        write_all(frame.kind == RelayFrame::Kind::output ? STDOUT_FILENO : STDERR_FILENO, frame.body,
                  "the command's output");
      } else if (frame.kind != RelayFrame::Kind::alive) {
        throw Error(destination_ + " broke the protocol");
      }
    }
    Reply reply = reader.reply();
    reply.problem = open.files.without_root(reply.problem);
    return reply;
  }

  std::string destination_;
  Notify notify_;
  mutable std::mutex mutex_;
  mutable std::optional<Session> session_;
  mutable std::string refusal_;
};

}  // namespace

std::unique_ptr<Target> open_remote(const std::string& destination, const Notify& notify) {
  return std::make_unique<Remote>(destination, notify);
}

}  // namespace tracegate
