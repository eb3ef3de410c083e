#include "tracer/tool/command_module.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"
#include "sys/elf_file.h"
#include "sys/lockdown.h"
#include "sys/machine.h"

namespace tracegate {
namespace {

// The file may have been renamed.
std::string module_name(const fs::path& file) {
  constexpr std::string_view key = "name=";
  const auto elf = ElfFile::open(file);
  for (const std::string& entry : split(elf ? elf->section(".modinfo") : "", std::string_view("\0", 1))) {
    if (entry.starts_with(key)) return entry.substr(key.size());
  }
  throw Error(file.string() + " is not a kernel module");
}

}  // namespace

void require_modules() {
  require_kernel_file("/proc/modules", "the kernel loads no modules; it needs CONFIG_MODULES");
}

std::vector<CodeRange> module_ranges() {
  std::vector<CodeRange> ranges;
  // "tracegate_stap 221184 2 - Live 0xffffffffc0000000 (OE)"
  for (const std::string& line : split(try_read_file("/proc/modules").value_or(""), "\n")) {
    const Strings words = split(line);
    if (words.size() < 6) continue;
    const auto size = parse_unsigned(words[1]);
    const auto start = parse_unsigned(words[5].substr(2), 16);
    if (size && start) ranges.push_back({"[" + words[0] + "]", *start, *start + *size});
  }
  // The size includes data, which may lie elsewhere, so a range can reach into the next module's code.
  std::ranges::sort(ranges, std::greater(), &CodeRange::start);
  return ranges;
}

void load_tool_module(const fs::path& file, Undo& undo) {
  const std::string name = module_name(file);
  require_modules();
  const fs::path loaded = fs::path("/sys/module") / name;
  if (fs::exists(loaded)) return;
  const Fd module = Fd::open(file, O_RDONLY);
  const std::string action = "cannot load the module " + name;
  try {
    undo.change({UndoStep::Kind::unload_module, loaded},
                [&] { checked(syscall(SYS_finit_module, module.get(), "", 0), action); });
  } catch (const SystemError& error) {
    if (error.code() != EPERM) throw;
    if (const std::string mode = lockdown_mode(); !mode.empty())
      throw Unsupported(describe_lockdown(mode, "loading the unsigned module " + name));
    throw Unsupported("loading the module " + name + " takes root");
  }
}

}  // namespace tracegate
