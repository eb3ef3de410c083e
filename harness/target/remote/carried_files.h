#pragma once

#include <set>
#include <string>

#include "model/messages.h"
#include "target/bundle.h"
#include "target/remote/frames.h"

namespace tracegate {

// Whether a remote machine has its own file at this path, so that ours is not carried there: one in a system
// folder, unless it is under the `working` folder.
bool is_machines_own(const fs::path& file, const fs::path& working);

// The user's files on a remote machine. They cannot keep their paths there, so they all lie under one folder.
class CarriedFiles {
 public:
  using Send = std::function<void(RelayFrame::Kind, std::string_view body)>;

  explicit CarriedFiles(std::string root) : root_(std::move(root)) {}

  // Sends what is not there yet.
  void carry(const Bundle& bundle, const fs::path& working, const Send& send);
  // With its folder, and the absolute path of every carried file that it names, under the root.
  Request relocated(const Request& request) const;
  // Turns the paths in a message from that machine back into ours.
  std::string without_root(std::string_view text) const { return replace_all(text, root_, ""); }

 private:
  std::string relocated(std::string_view text) const;

  std::string root_;
  std::set<std::string, std::less<>> folders_;
  std::set<std::string, std::less<>> files_;  // and links
};

}  // namespace tracegate
