#include "support/servers.h"

#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"

namespace tracegate {
namespace {

// Makes certificate.pem and key.pem.
void make_loopback_certificate(const fs::path& folder) {
  run_tool(
      split("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=loopback "
            "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem"),
      folder);
}

}  // namespace

std::string run_tool(const Strings& command, const fs::path& folder) {
  const Captured ran = capture({.command = command, .folder = folder}, std::chrono::minutes(20));
  if (!ran.status.success()) throw Error(shell_words(command) + "\n" + ran.errors);
  return ran.output;
}

std::string sha256_of(const fs::path& file) {
  return run_tool({"sha256sum", file}).substr(0, 64);
}

WebServer::WebServer(fs::path folder, Scheme scheme) : folder_(std::move(folder)) {
  create_folder(folder_);
  Strings command{SOURCE_DIR "/tests/support/web-server", folder_};
  if (scheme == Scheme::https) {
    make_loopback_certificate(secrets_.path());
    append(command, Strings{certificate(), secrets_.path() / "key.pem"});
  }
  FdPair output = make_pipe();
  process_.emplace(
      Launch{.command = command, .fds = {Launch::null_device, output.theirs.get(), STDERR_FILENO}});
  output.theirs.close();
  const std::string port(trim(read_some(output.ours.get(), "the web server")));
  if (port.empty()) throw Error("the web server did not start");
  url_ = (scheme == Scheme::https ? "https://127.0.0.1:" : "http://127.0.0.1:") + port;
}

Strings WebServer::take_requests() const {
  const Strings requests = split(try_read_file(folder_ / "requests").value_or(""));
  fs::remove(folder_ / "requests");
  return requests;
}

}  // namespace tracegate
