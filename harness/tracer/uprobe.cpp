#include <fcntl.h>
#include <fmt/core.h>

#include <cstdlib>
#include <set>

#include "base/error.h"
#include "base/programs.h"
#include "probe/perf_resolver.h"
#include "sys/function_names.h"
#include "tracer/tracefs_events.h"
#include "tracer/tracefs_types.h"

namespace tracegate {
namespace {

constexpr std::size_t most_places = 128;

Tracefs open_top_level() {
  Tracefs top = Tracefs::open();
  top.require("uprobe_events", "uprobe events", "CONFIG_UPROBE_EVENTS");
  return top;
}

// A file beside the scenario, a program, or a library in one of the usual places.
fs::path find_binary(const std::string& name, const fs::path& folder) {
  std::error_code ignored;
  if (fs::is_regular_file(folder / name, ignored)) return folder / name;
  if (const auto program = find_program(name, folder)) return *program;
  const char* const own_places = std::getenv("LD_LIBRARY_PATH");
  const std::string places = fmt::format(
      "{}:/usr/local/lib:/usr/lib/x86_64-linux-gnu:/lib/x86_64-linux-gnu:"
      "/usr/lib64:/lib64:/usr/lib:/lib",
      own_places != nullptr ? own_places : "");
  for (const fs::path place : contains(name, "/") ? Strings() : split(places, ":")) {
    if (fs::is_regular_file(place / name, ignored)) return place / name;
  }
  throw InputError(fmt::format("there is no program or library '{}' to put a uprobe on", name));
}

ElfFile open_binary(const fs::path& binary) {
  std::optional<ElfFile> elf = ElfFile::open(binary);
  if (!elf) {
    throw InputError(fmt::format("{} is not an ELF file; name the program or library to probe in 'binary'",
                                 binary.native()));
  }
  return std::move(*elf);
}

// Offsets in the file, which hold wherever it is loaded.
std::vector<std::uint64_t> entries_of(const fs::path& binary, const std::string& function) {
  const ElfFile elf = open_binary(binary);
  if (auto offsets = function_offsets(binary, function); !offsets.empty()) return offsets;

  // C++ functions may be named as in the source. The part that a compiler splits off is no entry.
  Strings names;
  std::set<std::uint64_t> offsets;
  for (const ElfSymbol& symbol : elf.symbols()) {
    if (!symbol.is_function || contains(symbol.name, ".cold") || contains(symbol.name, ".part.")) continue;
    if (symbol.is_indirect && symbol.name == function) {
      throw Error(
          fmt::format("'{}' is an IFUNC: its symbol is the resolver, which runs once; probe the "
                      "implementation that this CPU selects",
                      function));
    }
    names.push_back(source_function(symbol.name));
    if (!symbol.is_indirect && matches_glob(names.back(), function)) offsets.insert(symbol.file_offset);
  }
  if (!offsets.empty()) return {offsets.begin(), offsets.end()};
  const auto near = nearest(function, names);
  throw Error(fmt::format("{} has no function '{}'; {}", binary.native(), function,
                          near ? fmt::format("did you mean '{}'?", *near)
                               : "it may be stripped, or the function may be in a library: see 'binary'"));
}

Strings places_of_function(const fs::path& binary, const Settings& settings) {
  const auto offset = static_cast<std::uint64_t>(settings.count("offset").value_or(0));
  Strings places;
  for (const std::uint64_t entry : entries_of(binary, settings.text("function"))) {
    places.push_back(fmt::format("{:#x}", entry + offset));
  }
  return places;
}

// The kernel raises a semaphore that is given in brackets, in every process that maps the file.
Strings places_of_marker(const fs::path& binary, const std::string& wanted) {
  Strings places;
  Strings names;
  for (const UsdtMarker& marker : open_binary(binary).usdt_markers()) {
    const std::string name = marker.provider + ":" + marker.name;
    if (!is_one_of(name, names)) names.push_back(name);
    if (name != wanted) continue;
    places.push_back(fmt::format("{:#x}", marker.file_offset));
    if (marker.semaphore_offset != 0) places.back() += fmt::format("({:#x})", marker.semaphore_offset);
  }
  if (!places.empty()) return places;
  throw Error(fmt::format("{} has no USDT marker '{}'; {}", binary.native(), wanted,
                          names.empty() ? "it has none at all" : suggest(wanted, names)));
}

class UprobeTracer : public Tracer {
 public:
  explicit UprobeTracer(const Attachment& attachment)
      : top_(open_top_level()), recorder_(top_, {define_event(attachment)}, attachment, undo_) {}

  void start() override { recorder_.start(); }
  Observation stop() override { return recorder_.stop(); }
  // A hit costs hundreds of plain calls.
  std::uint64_t longest_round() const override { return 10'000; }

 private:
  // All places feed one event.
  std::string define_event(const Attachment& attachment) {
    const Settings& settings = attachment.settings;
    const fs::path binary = settings.has("binary") ? find_binary(settings.text("binary"), fs::current_path())
                                                   : attachment.program;
    const Strings places = settings.has("usdt") ? places_of_marker(binary, settings.text("usdt"))
                                                : places_of_function(binary, settings);
    if (places.size() > most_places) {
      throw Error(fmt::format("that is {} places to probe, and the limit is {}", places.size(), most_places));
    }
    // The kernel's parser has no quoting.
    const Fd file = Fd::open(binary, O_PATH);
    const bool is_plain = binary.native().find_first_of(" \t\r\n#") == std::string::npos;
    const std::string path = is_plain ? binary.native() : fmt::format("/proc/self/fd/{}", file.get());

    std::string event = fmt::format("{0}/{0}", new_tracing_name());
    for (const std::string& place : places) {
      const std::string line = fmt::format("{}:{} {}:{} {}", settings.flag("return") ? 'r' : 'p', event, path,
                                           place, join(settings.texts("arguments"), " "));
      &place == &places.front() ? top_.add("uprobe_events", trim(line), "-:" + event, undo_)
                                : top_.append("uprobe_events", trim(line));
    }
    return event;
  }

  Undo undo_;
  Tracefs top_;
  EventRecorder recorder_;
};

std::optional<SettingProblem> check(const Settings& settings) {
  if (settings.has("function") == settings.has("usdt")) {
    return SettingProblem{"", "", "uprobe needs either 'function' or 'usdt'",
                          R"(such as function = "malloc", or usdt = "PROVIDER:NAME")"};
  }
  if (settings.has("usdt") && !is_event_pattern(settings.text("usdt"), false)) {
    return SettingProblem{"usdt", "", fmt::format("'{}' is not a USDT marker", settings.text("usdt")),
                          "write PROVIDER:NAME; `readelf -n` lists those of a file"};
  }
  if (settings.has("usdt") && settings.flag("return")) {
    return SettingProblem{"return", "", "a USDT marker has no return", "probe the function that holds it"};
  }
  const bool is_one_entry = settings.has("function") && !settings.flag("return") &&
                            settings.text("function").find_first_of("*?[") == std::string::npos;
  if (settings.has("offset") && !is_one_entry) {
    return SettingProblem{"offset", "", "'offset' needs a 'function' that is no glob, and no 'return'"};
  }
  return check_fetch_keys(settings);
}

Strings more_files(const Settings& settings, const fs::path& folder) {
  if (!settings.has("binary")) return {};
  const std::string name = settings.text("binary");
  const fs::path binary = find_binary(name, folder);
  open_binary(binary);
  return {binary == folder / name ? name : binary.string()};
}

std::string examine() {
  const bool has_semaphores = contains(open_top_level().read("README"), "ref_ctr_offset");
  return has_semaphores ? "uprobe events, and USDT semaphores"
                        : "uprobe events; no USDT semaphores (Linux 4.20)";
}

}  // namespace

TracerType uprobe_type() {
  const std::vector<Key> keys = with_buffer_keys({{"binary", KeyType::text},
                                                  {"function", KeyType::text},
                                                  {"offset", KeyType::count},
                                                  {"usdt", KeyType::text},
                                                  {"return", KeyType::flag},
                                                  {"arguments", KeyType::texts},
                                                  {"filter", KeyType::text}});
  return {{"uprobe", keys, check}, attach_as<UprobeTracer>, examine, more_files};
}

}  // namespace tracegate
