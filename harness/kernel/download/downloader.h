#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/error.h"
#include "cache/cache.h"

namespace tracegate {

struct Download {
  std::string url;
  std::string sha256;  // empty if the caller checks the contents in another way
  std::uint64_t size_limit = std::uint64_t{8} << 30;
  std::optional<std::string> proxy;  // unset: that of the environment; empty: none
};

// The server answers, and has no such file.
class NotServed : public Error {
 public:
  using Error::Error;
};

// Fetches files through libcurl, with the user's proxies, ~/.netrc and certificates, and keeps connections
// open between them. It tries again after a failure that may pass, and tells how far a slow download has
// come. What is cut short, too large or not of the given checksum is an Error. No message holds a secret of
// the URL.
class Downloader {
 public:
  explicit Downloader(Notify notify);

  std::string text(Download download);
  // A failure may leave a part of the file, so it belongs in a TempFolder.
  void save(const Download& download, const fs::path& file);

 private:
  void transfer(const Download& download, const Fd& file);

  Notify notify_;
  std::unique_ptr<void, void (*)(void*)> curl_;
};

}  // namespace tracegate
