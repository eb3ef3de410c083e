// How long scenarios/kernel/ takes, and what counting shared lines adds to a cell.

#include <fmt/format.h>

#include "base/units.h"
#include "markdown.h"
#include "parts.h"
#include "target/guest/qemu.h"
#include "tool.h"

namespace tracegate::bench {

void kernel_suite_speed() {
  const TempFolder folder;
  const auto seconds = [&](const std::string& scenarios, const Strings& variables = {}) {
    const auto start = std::chrono::steady_clock::now();
    run({"--no-baseline", "--kernel", kernels().back(), source_file("scenarios/kernel") / scenarios},
        variables);
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  const fs::path qemu = folder.path() / "qemu";
  write_file_atomically(qemu,
                        fmt::format("#!/bin/sh\ncase \"$*\" in *-plugin*) exit 1;; esac\nexec {} \"$@\"\n",
                                    shell_words({find_qemu(x86_64_architecture())})));
  fs::permissions(qemu, fs::perms::owner_exec, fs::perm_options::add);
  const Strings without_plugin{"TRACEGATE_QEMU=" + qemu.string()};
  // These boot the guests.
  for (const char* const file : {"getppid.toml", "read-threads.toml"}) seconds(file);
  seconds("read-threads.toml", without_plugin);

  MarkdownTable table({"Scenarios", ">Seconds", ">Without the plugin"});
  const double all = seconds("");
  table.add({"All", format_number(all), ""}, {"under 2 minutes", all < 120});
  for (const std::string name : {"open-processes", "mmap-threads", "fork-processes"}) {
    const double with = seconds(name + ".toml");
    const double without = seconds(name + ".toml", without_plugin);
    table.add({"`" + name + "`", format_number(with), format_number(without)},
              {"at most three times", with <= 3 * without});
  }
  print_paragraph("`scenarios/kernel/` on " + kernels().back() +
                  ", warm. Without the plugin no lines or events are counted.");
  table.print();
}

}  // namespace tracegate::bench
