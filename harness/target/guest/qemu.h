#pragma once

#include <memory>
#include <string>

#include "arch/architecture.h"
#include "base/error.h"
#include "base/files.h"
#include "model/resources.h"
#include "sys/mailbox.h"
#include "sys/process.h"
#include "target/guest/gdb_stub.h"
#include "target/guest/qmp.h"

namespace tracegate {

// QEMU's arguments for the machine, without kernel, console, monitor or mailbox.
Strings machine_arguments(const Architecture& architecture, Acceleration acceleration, unsigned cpus = 1,
                          const std::string& cpu_properties = "");
std::string cpu_model(const Architecture& architecture, Acceleration acceleration,
                      const std::string& cpu_properties);
std::string kernel_command_line(const Architecture& architecture, Acceleration acceleration,
                                const std::string& extra);

// Why KVM is not worth trying here, or "" if it is. Only a boot proves that it works.
std::string kvm_obstacle(const Architecture& architecture);

// All that makes one guest differ from another.
struct GuestConfig {
  const Architecture* architecture = nullptr;
  fs::path qemu;
  Acceleration acceleration = Acceleration::counting;
  fs::path kernel;
  std::string command_line;
  std::string initramfs;
  unsigned cpus = 1;
  std::string cpu_properties;
};

// The guest's kernel panicked, reset or hung. The message ends with the console's last lines.
class GuestDied : public Error {
 public:
  using Error::Error;
};

// Throws an Error that names the package if QEMU is not installed.
fs::path find_qemu(const Architecture& architecture);

// Our plugin, for one QEMU process.
struct PluginLoad {
  int api_version = 0;
  bool counts_stacks = false;  // and not only blocks
  Fd library;
  Fd records;
  Fd start;
  std::vector<LineBytes> named_lines;  // those that the agent was asked to name
};

// One QEMU process, which starts paused. Every wait ends at `limit` after the start.
class Qemu {
 public:
  enum class Start { boot, from_snapshot };
  Qemu(const GuestConfig& config, Start start, std::optional<std::chrono::milliseconds> limit,
       const PluginLoad* plugin = nullptr);

  const std::string& version() const { return version_; }
  Qmp& monitor() { return monitor_; }
  // The guest can write here at will: check what is read from it.
  mailbox::Page& page() { return *page_; }

  // A guest is saved during a call, which is still pending when it has been restored.
  void save_to(const Fd& file);
  void load_from(const Fd& file);

  // Answers the pending call with `value`, and runs the guest up to its next one.
  mailbox::Call run_to_next_call(std::uint64_t value = 0);

  // At the limit the guest is then sent a line, and has some more time to say how far it is.
  void wake_at_limit() { wakes_guest_ = true; }

  // Ends QEMU. Returns `cause`, followed by the console's last lines.
  std::string with_console(const std::string& cause);

 private:
  struct Unmap {
    void operator()(mailbox::Page* page) const;
  };

  Launch launch(const GuestConfig& config, Start start, const PluginLoad* plugin) const;
  void run_under(GdbStub& debugger, std::size_t answer_size);
  void await(int fd);
  bool grant_grace();
  void read_log(Fd& pipe);
  void drain_logs();
  [[noreturn]] void throw_ended();

  const Architecture& architecture_;
  fs::path program_;
  Acceleration acceleration_;
  unsigned cpus_;
  bool in_lockdown_ = false;  // `page_` is then a copy of the guest's own
  std::optional<std::chrono::milliseconds> limit_;
  Deadline deadline_;
  bool wakes_guest_ = false;
  std::vector<std::uint64_t> cpu_ns_at_wakings_;
  Fd memory_;
  Fd initramfs_;
  std::unique_ptr<mailbox::Page, Unmap> page_;
  FdPair control_;
  FdPair debugging_;
  FdPair keyboard_;
  FdPair console_;
  FdPair errors_;
  Process process_;
  Qmp monitor_;
  // Dropped once the guest is known to use the devices: QEMU 7.2 would tell it of each pause, until its
  // socket was full.
  std::optional<GdbStub> debugger_;
  Tail console_tail_;
  Tail errors_tail_;
  std::string version_;
};

// The line of a console log that best says why the kernel stopped, or "".
std::string crash_headline(std::string_view console);

}  // namespace tracegate
