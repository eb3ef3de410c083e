#include "kernel/download/registry.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/programs.h"
#include "kernel/download/sha256.h"
#include "sys/process.h"

namespace tracegate {
namespace {

std::uintmax_t bytes_downloaded(const fs::path& folder) {
  std::uintmax_t bytes = 0;
  for (const fs::path& file : list_folder(folder)) {
    std::error_code renamed;
    if (const std::uintmax_t size = fs::file_size(file, renamed); !renamed) bytes += size;
  }
  return bytes;
}

// skopeo ends with a line of its log: time="..." level=fatal msg="CAUSE".
std::string cause_from_skopeo(const std::string& errors) {
  constexpr std::string_view mark = "msg=\"";
  std::string cause(trim(last_lines(errors, 1)));
  if (const std::size_t at = cause.find(mark); at != std::string::npos && cause.ends_with('"')) {
    cause.pop_back();
    cause = replace_all(cause.substr(at + mark.size()), "\\\"", "\"");
  }
  if (contains(cause, "unauthorized") || contains(cause, "authentication required"))
    cause += "; `skopeo login REGISTRY` stores a login";
  return cause;
}

// Returns its output. Its progress shows only on a terminal, so ours is the size of the folder that it fills.
std::string run_skopeo(const Strings& arguments, const std::string& image, const fs::path& folder,
                       const Notify& notify) {
  const auto program = find_program("skopeo", ".");
  if (!program) throw Unsupported("oci:// kernels need the program skopeo; install the package of that name");
  const Fd output = memory_file("");
  const Fd errors = memory_file("");
  Launch launch{.command = {*program}, .fds = {Launch::null_device, output.get(), errors.get()}};
  append(launch.command, arguments);
  Process skopeo(launch);
  std::uintmax_t bytes = 0;
  constexpr std::chrono::minutes patience(2);
  Deadline stalled(patience);
  std::optional<ExitStatus> status;
  while (!(status = skopeo.wait(Deadline(std::chrono::seconds(5))))) {
    if (const std::uintmax_t now = folder.empty() ? 0 : bytes_downloaded(folder); now != bytes) {
      bytes = now;
      stalled = Deadline(patience);
      notify(fmt::format("{}: {} MiB", image, bytes >> 20));
    }
    if (stalled.passed()) throw Error(fmt::format("cannot download {}: the registry does not answer", image));
  }
  if (!status->success())
    throw Error(fmt::format("cannot download {}: {}", image, cause_from_skopeo(reread(errors))));
  return reread(output);
}

}  // namespace

std::string digest_of_tag(const std::string& repository, const std::string& tag, const Notify& notify) {
  const std::string image = repository + ":" + tag;
  Sha256 digest;
  digest.add(run_skopeo({"inspect", "--raw", "--retry-times=2", "docker://" + image}, image, {}, notify));
  return "sha256:" + digest.finish();
}

std::vector<fs::path> download_layers(const std::string& repository, const std::string& digest,
                                      const std::string& architecture, const fs::path& folder,
                                      const Notify& notify) {
  run_skopeo({"--override-os=linux", "--override-arch=" + architecture, "copy", "--quiet", "--retry-times=3",
              fmt::format("docker://{}@{}", repository, digest), "dir:" + folder.string()},
             repository, folder, notify);
  std::vector<fs::path> layers;
  try {
    const nlohmann::json manifest = nlohmann::json::parse(read_file(folder / "manifest.json"));
    for (const nlohmann::json& layer : manifest.at("layers")) {
      const auto name = layer.at("digest").get<std::string>();
      layers.push_back(folder / fs::path(name.substr(name.find(':') + 1)).filename());
    }
  } catch (const nlohmann::json::exception&) {
    throw InputError(
        fmt::format("{} is not an image in the format of OCI or of Docker's version 2", repository));
  }
  return layers;
}

}  // namespace tracegate
