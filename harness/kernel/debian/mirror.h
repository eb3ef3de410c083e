#pragma once

#include <optional>
#include <string>

#include "base/files.h"

namespace tracegate {

// Where this machine reaches Debian's archive.
struct DebianMirror {
  struct Address {
    std::string url;                   // of the folder that holds dists/ and pool/
    std::optional<std::string> proxy;  // as for a Download
  };

  Address main;
  Address security;
  std::optional<Address> other_security;  // to use if `security` is a guess, and turns out not to exist
  bool checks_expiry = true;
};

// From the TRACEGATE_DEBIAN_ variables, else from apt's files in `apt_folder`, else Debian's own servers.
// apt itself is not needed.
DebianMirror find_debian_mirror(const fs::path& apt_folder = "/etc/apt");

}  // namespace tracegate
