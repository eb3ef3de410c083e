#include "kernel/build.h"

#include <fmt/format.h>
#include <unistd.h>

#include <sstream>

#include "arch/architecture.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/programs.h"
#include "base/text_file.h"
#include "kernel/image.h"
#include "model/config_text.h"
#include "sys/process.h"

namespace tracegate {
namespace {

using namespace std::chrono_literals;

// It also marks a build folder as ours.
constexpr const char* wanted_file = "tracegate-wanted.config";

constexpr std::string_view shipped_fragment =
#include "tracegate.config.inc"
    ;

constexpr std::string_view arm64_fragment =
#include "arm64.config.inc"
    ;

// Names and values in the order given, since the last member of a choice wins.
using WantedOptions = std::vector<std::pair<std::string, std::string>>;

void add_fragment(WantedOptions& wanted, std::string_view text, const std::string& source) {
  std::istringstream lines{std::string(text)};
  std::size_t number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    if (const auto option = parse_config_line(line)) {
      std::erase_if(wanted, [&](const auto& earlier) { return earlier.first == option->first; });
      wanted.emplace_back(option->first, option->second);
    } else if (!trim(line).empty() && !trim(line).starts_with('#')) {
      throw InputError(fmt::format("{}:{}: error: expected CONFIG_NAME=VALUE or a comment", source, number));
    }
  }
}

// Those of kernel/tracegate.config, then the user's.
WantedOptions wanted_options(const BuildRequest& request) {
  WantedOptions wanted;
  add_fragment(wanted, shipped_fragment, "tracegate.config");
  if (request.architecture == &arm64_architecture()) add_fragment(wanted, arm64_fragment, "arm64.config");
  if (!request.btf) {
    std::erase_if(wanted, [](const auto& option) {
      return contains(option.first, "_DEBUG_INFO") || contains(option.first, "_BTF");
    });
  }
  for (const fs::path& fragment : request.fragments)
    add_fragment(wanted, read_text_file(fragment).text, fragment);
  return wanted;
}

// "CONFIG_X=y (it is not set)" for each that Kconfig did not grant.
Strings unmet_options(const WantedOptions& wanted, const KernelConfig& config) {
  Strings unmet;
  for (const auto& [name, value] : wanted) {
    const std::string granted = config.contains(name) ? config.at(name) : "n";
    if (granted == value) continue;
    unmet.push_back(fmt::format("{}={} (it is {})", name, value, granted == "n" ? "not set" : granted));
  }
  return unmet;
}

void require_makeable(const fs::path& path) {
  if (path.native().find_first_of(" \t\n:$#%*?;'\"`\\()&|<>") == std::string::npos) return;
  throw InputError(
      fmt::format("the kernel's makefiles cannot work in {}: use a path without spaces, colons "
                  "or characters that are special to make or the shell",
                  path.native()));
}

fs::path checked_source(const fs::path& given, const Architecture& architecture) {
  std::error_code ignored;
  const std::string& own_folder = architecture.boot.tree_folder;
  for (const std::string& name : Strings{"Makefile", "Kconfig", own_folder}) {
    if (fs::exists(given / name, ignored)) continue;
    throw InputError(fmt::format("{} is not a kernel's source: it has no {}", given.native(), name));
  }
  fs::path source = fs::canonical(given);
  require_makeable(source);
  for (const std::string& name : Strings{".config", "include/config", own_folder + "/include/generated"}) {
    if (!fs::exists(source / name, ignored)) continue;
    throw InputError(fmt::format(
        "{} holds {} from a build in the tree, and the kernel refuses to build elsewhere then; keep your "
        ".config and run `make mrproper`, or build from a `git worktree`",
        source.native(), name));
  }
  return source;
}

// The last part is the source's name, as that becomes the kernel's label. With and without BTF, no object is
// the same, so each has a folder of its own.
fs::path default_folder(const fs::path& source, const BuildRequest& request, const Cache& cache) {
  const std::string name = source.filename();
  const std::string suffix = architecture_suffix(*request.architecture);
  return cache.folder() / "builds" / (hash_text(source.native() + suffix) + (request.btf ? "" : "-no-btf")) /
         ((is_plain_name(name) ? name : "linux") + suffix);
}

// A build overwrites the Makefile and the .config of its folder.
void require_ours_or_empty(const fs::path& folder) {
  std::error_code ignored;
  if (!fs::exists(folder, ignored) || fs::exists(folder / wanted_file, ignored)) return;
  if (fs::is_directory(folder, ignored) && list_folder(folder).empty()) return;
  throw InputError(fmt::format(
      "{} is neither an empty folder nor one that `kernel build` made; give --out another", folder.native()));
}

std::string cross_prefix(const Architecture& architecture) {
  const std::string chosen = environment_variable("CROSS_COMPILE");
  const bool needs_one = &architecture != &native_architecture() && environment_variable("LLVM").empty();
  return chosen.empty() && needs_one ? architecture.triplet + "-" : chosen;
}

// Empty where the kernel's makefile derives it from the environment.
std::string compiler(const Architecture& architecture) {
  if (std::string chosen = environment_variable("CC"); !chosen.empty()) return chosen;
  return environment_variable("LLVM").empty() ? cross_prefix(architecture) + "gcc" : "";
}

bool has_header(const char* header) {
  const Launch launch{.command = {"gcc", "-E", "-include", header, "-x", "c", "/dev/null"}};
  return capture(launch, 1min).status.success();
}

void require_tools(const WantedOptions& wanted, const Architecture& architecture) {
  // Debian names each of these packages after its program.
  Strings programs{"make", "flex", "bison", "bc"};
  if (environment_variable("LLVM").empty()) programs.emplace_back("gcc");
  const bool btf = std::ranges::count(wanted, WantedOptions::value_type("CONFIG_DEBUG_INFO_BTF", "y")) > 0;
  if (btf) append(programs, {"pahole", "python3"});
  Strings missing;
  std::copy_if(programs.begin(), programs.end(), std::back_inserter(missing),
               [](const std::string& program) { return !find_program(program, "."); });
  if (find_program("gcc", ".") && !has_header("gelf.h")) missing.emplace_back("libelf-dev");
  if (const std::string cross = architecture.triplet + "-gcc";
      compiler(architecture) == cross && !find_program(cross, "."))
    missing.push_back("gcc-" + replace_all(architecture.triplet, "_", "-"));
  if (missing.empty()) return;
  throw InputError(fmt::format("building a kernel needs more packages; on Debian: apt-get install {}{}",
                               join(missing, " "),
                               is_one_of("pahole", missing) ? "\nwith --no-btf, pahole is not needed" : ""));
}

Strings build_variables() {
  // With these fixed, the same source gives the same image, whose snapshot is then used again.
  Strings variables =
      variables_with({"KBUILD_BUILD_TIMESTAMP=Thu Jan  1 00:00:00 UTC 2026", "KBUILD_BUILD_VERSION=1",
                      "KBUILD_BUILD_USER=tracegate", "KBUILD_BUILD_HOST=tracegate"});
  // In its depend mode ccache overlooks .incbin, which is how the kernel gets into the bzImage: it would put
  // in any earlier kernel of the same size. The namespace keeps out what other builds cached in that mode.
  std::erase_if(variables, [](const std::string& entry) {
    return entry.starts_with("CCACHE_DEPEND=") || entry.starts_with("CCACHE_NAMESPACE=");
  });
  append(variables, {"CCACHE_NODEPEND=1", "CCACHE_NAMESPACE=tracegate"});
  return variables;
}

// As mails to the kernel's lists cite one. Empty unless the source is the top of a git tree.
std::string commit_of(const fs::path& source) {
  if (!fs::exists(source / ".git") || !find_program("git", ".")) return "";
  const auto git = [&](const Strings& arguments) {
    Strings command{"git", "--no-optional-locks", "-C", source};
    append(command, arguments);
    return std::string(trim(capture({.command = command}, 5min).output));
  };
  const std::string commit = git({"log", "-1", "--no-show-signature", "--abbrev=12", "--format=%h (\"%s\")"});
  const bool is_changed = !git({"status", "--porcelain", "--untracked-files=no"}).empty();
  return commit + (is_changed && !commit.empty() ? " with local changes" : "");
}

void run_make(const fs::path& source, const fs::path& folder, const Architecture& architecture,
              const Strings& arguments) {
  // An empty LOCALVERSION keeps the state of git out of the release.
  Strings command{"make",          "--no-print-directory",  "-C",
                  source,          "O=" + folder.string(),  "ARCH=" + architecture.boot.make_arch,
                  "LOCALVERSION=", "KCONFIG_CONFIG=.config"};
  if (const std::string prefix = cross_prefix(architecture); !prefix.empty())
    command.push_back("CROSS_COMPILE=" + prefix);
  if (const std::string cc = compiler(architecture); !cc.empty()) {
    const bool adds_ccache = find_program("ccache", ".") && !contains(cc, "ccache");
    command.push_back((adds_ccache ? "CC=ccache " : "CC=") + cc);
  }
  append(command, arguments);
  // Ctrl-C has to reach every make, so that each removes the file that it has half written.
  const Launch launch{.command = command,
                      .fds = {Launch::null_device, STDERR_FILENO, STDERR_FILENO},
                      .variables = build_variables(),
                      .own_group = false,
                      .stop_signal = SIGTERM,
                      .grace = 10s};
  const ExitStatus status = Process(launch).wait().value();
  if (interrupt_signal() != 0) throw Interrupted();
  if (status.success()) return;
  // The images of an earlier build would be taken for this source's.
  for (const std::string& image : tree_images()) fs::remove(folder / image);
  throw KernelNotBuilt(fmt::format("the kernel does not build: make {}", status.describe()));
}

}  // namespace

fs::path build_kernel(const BuildRequest& request, const Cache& cache, const Notify& notify) {
  const fs::path source = checked_source(request.source, *request.architecture);
  fs::path folder = fs::weakly_canonical(request.folder.empty() ? default_folder(source, request, cache)
                                                                : fs::absolute(request.folder));
  if (!folder.has_filename()) folder = folder.parent_path();
  require_makeable(folder);
  const WantedOptions wanted = wanted_options(request);
  require_tools(wanted, *request.architecture);

  cache.mark_used(folder);
  const Fd lock = cache.lock("build-" + hash_text(folder.native()));
  require_ours_or_empty(folder);
  std::string wanted_text;
  for (const auto& [name, value] : wanted) wanted_text += fmt::format("{}={}\n", name, value);
  write_file_atomically(folder / wanted_file, wanted_text);
  notify("building in " + folder.string());

  // Made afresh each time, the config depends on the source alone and not on which commit was built before.
  // Kbuild still compiles only what a changed option touches.
  run_make(source, folder, *request.architecture,
           {"--silent", "KCONFIG_ALLCONFIG=" + (folder / wanted_file).string(), "allnoconfig"});
  const Strings unmet = unmet_options(wanted, parse_config(read_file(folder / ".config")));
  const auto warn = [&] {
    if (unmet.empty()) return;
    notify(
        "warning: these options did not take; this source lacks them, or their dependencies forbid it:\n  " +
        join(unmet, "\n  "));
  };
  // Before the wait, and again where make's output has not buried it.
  warn();
  run_make(source, folder, *request.architecture, {fmt::format("--jobs={}", request.jobs), "all"});
  // What an earlier build left for another architecture would be found first.
  for (const Architecture* const other : architectures()) {
    if (other != request.architecture) fs::remove(folder / other->boot.image_folder / other->boot.format);
  }
  write_file_atomically(folder / commit_file, commit_of(source));
  warn();
  return folder;
}

}  // namespace tracegate
