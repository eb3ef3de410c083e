#include "support/servers.h"

#include <fmt/format.h>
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

Registry::Registry() {
  const fs::path& folder = folder_.path();
  make_loopback_certificate(folder);
  // The registry takes only bcrypt, and these 22 dots are its salt.
  write_file_atomically(
      folder / "users",
      run_tool({"perl", "-e", R"(print "user:", crypt("password", q($2b$04$) . "." x 22))"}));
  write_file_atomically(folder / "config.yml", R"(version: 0.1
storage: {filesystem: {rootdirectory: stored}}
auth: {htpasswd: {realm: kernels, path: users}}
http: {addr: "127.0.0.1:0", tls: {certificate: certificate.pem, key: key.pem}}
)");
  process_.emplace(Launch{.command = {DOCKER_REGISTRY, "serve", "config.yml"},
                          .fds = {Launch::null_device, log_.get(), log_.get()},
                          .folder = folder});
  constexpr std::string_view mark = "listening on ";
  while (!contains(reread(log_), ", tls")) {
    if (process_->wait(Deadline(std::chrono::milliseconds(20)))) throw Error(reread(log_));
  }
  const std::string log = reread(log_);
  address_ = split(log.substr(log.find(mark) + mark.size()), ",").at(0);
  // This is "user:password" in Base64.
  write_file_atomically(
      folder / "logins.json",
      fmt::format(R"({{"auths": {{"{}": {{"auth": "dXNlcjpwYXNzd29yZA=="}}}}}})", address_));
}

Strings Registry::trusting_variables() const {
  return {"SSL_CERT_FILE=" + (folder_.path() / "certificate.pem").string()};
}

Strings Registry::login_variables() const {
  return {"REGISTRY_AUTH_FILE=" + (folder_.path() / "logins.json").string()};
}

fs::path Registry::stored_file(const fs::path& layer) const {
  const std::string digest = sha256_of(layer);
  return folder_.path() / "stored/docker/registry/v2/blobs/sha256" / digest.substr(0, 2) / digest / "data";
}

std::string Registry::push(const std::string& name,
                           const std::map<std::string, std::vector<fs::path>>& layers_by_architecture) const {
  const TempFolder layout;
  std::string digest;
  // Returns the members of the blob's descriptor.
  const auto add = [&](const char* type, const std::string& contents) {
    write_file_atomically(layout.path() / "blob", contents);
    digest = sha256_of(layout.path() / "blob");
    write_file_atomically(layout.path() / "blobs/sha256" / digest, contents);
    return fmt::format(R"("mediaType": "application/vnd.oci.image.{}", "digest": "sha256:{}", "size": {})",
                       type, digest, contents.size());
  };
  Strings images;
  for (const auto& [architecture, files] : layers_by_architecture) {
    Strings layers;
    for (const fs::path& file : files)
      layers.push_back("{" + add("layer.v1.tar+gzip", read_file(file)) + "}");
    const std::string platform = fmt::format(R"({{"os": "linux", "architecture": "{}"}})", architecture);
    const std::string manifest = fmt::format(R"({{"schemaVersion": 2, "config": {{{}}}, "layers": [{}]}})",
                                             add("config.v1+json", platform), join(layers, ","));
    images.push_back(fmt::format(R"({{{}, "platform": {}}})", add("manifest.v1+json", manifest), platform));
  }
  const auto index_of = [](const std::string& manifests) {
    return R"({"schemaVersion": 2, "manifests": [)" + manifests + "]}";
  };
  write_file_atomically(layout.path() / "index.json",
                        index_of("{" + add("index.v1+json", index_of(join(images, ","))) + "}"));
  write_file_atomically(layout.path() / "oci-layout", R"({"imageLayoutVersion": "1.0.0"})");
  run_tool({"env", trusting_variables()[0], login_variables()[0], "skopeo", "copy", "--all",
            "--preserve-digests", "oci:" + layout.path().string(),
            fmt::format("docker://{}/{}", address_, name)});
  return "sha256:" + digest;
}

}  // namespace tracegate
