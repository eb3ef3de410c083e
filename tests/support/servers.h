#pragma once

// Servers on loopback, which end with their objects.

#include <map>
#include <optional>
#include <string>

#include "base/fd.h"
#include "base/files.h"
#include "sys/process.h"

namespace tracegate {

// The output of a command that has to succeed.
std::string run_tool(const Strings& command, const fs::path& folder = {});
// By another program than the one under test.
std::string sha256_of(const fs::path& file);

// Serves a folder. support/web-server tells how to make it fail.
class WebServer {
 public:
  enum class Scheme { http, https };
  explicit WebServer(fs::path folder, Scheme scheme = Scheme::http);

  // Without a slash at its end.
  const std::string& url() const { return url_; }
  // It signs itself.
  fs::path certificate() const { return secrets_.path() / "certificate.pem"; }
  // Those since the last call.
  Strings take_requests() const;
  void stop() { process_.reset(); }

 private:
  fs::path folder_;
  TempFolder secrets_;
  std::string url_;
  std::optional<Process> process_;
};

// Debian's docker-registry, with TLS. It lets only one user in.
class Registry {
 public:
  Registry();

  // HOST:PORT
  const std::string& address() const { return address_; }
  // Those with which skopeo trusts it, and then those with which it is let in.
  Strings trusting_variables() const;
  Strings login_variables() const;
  // Where it keeps a layer.
  fs::path stored_file(const fs::path& layer) const;

  // Publishes IMAGE:TAG as an index of images, whose layers are tar archives. Returns its digest.
  std::string push(const std::string& name,
                   const std::map<std::string, std::vector<fs::path>>& layers_by_architecture) const;
  void stop() { process_.reset(); }

 private:
  TempFolder folder_;
  std::string address_;
  Fd log_ = memory_file("");
  std::optional<Process> process_;
};

}  // namespace tracegate
