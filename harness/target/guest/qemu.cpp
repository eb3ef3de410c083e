#include "target/guest/qemu.h"

#include <fmt/format.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/programs.h"
#include "base/units.h"
#include "plugin/records.h"
#include "sys/cpu_time.h"
#include "sys/machine.h"

namespace tracegate {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t header_size = offsetof(mailbox::Page, data);

mailbox::Page* map_page(const Fd& file) {
  checked(ftruncate(file.get(), mailbox::size), "cannot size the mailbox");
  void* const memory = mmap(nullptr, mailbox::size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (memory == MAP_FAILED) throw SystemError("cannot map the mailbox");
  return static_cast<mailbox::Page*>(memory);
}

// From lines such as "warning: TCG doesn't support requested feature: CPUID.07H:EBX.avx2 [bit 5]".
Strings missing_cpu_features(std::string_view errors) {
  Strings features;
  for (const std::string& line : split(errors, "\n")) {
    if (!contains(line, "support requested feature: ")) continue;
    const std::string place = line.substr(0, line.rfind(" [bit"));
    add_once(features, place.substr(place.rfind('.') + 1));
  }
  return features;
}

}  // namespace

std::string cpu_model(const Architecture& architecture, Acceleration acceleration,
                      const std::string& cpu_properties) {
  return acceleration == Acceleration::kvm ? "host" : architecture.machine.emulated_cpu + cpu_properties;
}

Strings machine_arguments(const Architecture& architecture, Acceleration acceleration, unsigned cpus,
                          const std::string& cpu_properties) {
  // A run repeats exactly only with both the seed and the date pinned.
  constexpr const char* counting = "-icount shift=0,sleep=off -seed 1 -rtc base=2026-01-01T00:00:00,clock=vm";
  const bool is_kvm = acceleration == Acceleration::kvm;
  return split(fmt::format(
      "-nodefaults -no-user-config -no-reboot -display none -machine {} -smp {} -m 1024 -cpu {} -accel {} {}",
      architecture.machine.qemu_machine, cpus,
      cpu_model(architecture, acceleration, cpu_properties) + (is_kvm ? "" : architecture.machine.cpu_check),
      is_kvm ? "kvm" : "tcg", acceleration == Acceleration::counting ? counting : ""));
}

std::string kernel_command_line(const Architecture& architecture, Acceleration acceleration,
                                const std::string& extra) {
  const Architecture::Machine& machine = architecture.machine;
  Strings parts{"console=" + machine.console,
                "quiet panic=-1 oops=panic nokaslr norandmaps cryptomgr.notests",
                machine.kernel_parameters(acceleration), extra};
  std::erase(parts, "");
  return join(parts, " ");
}

std::string kvm_obstacle(const Architecture& architecture) {
  if (&architecture != &native_architecture()) return "this machine is not " + architecture.name;
  if (environment_variable("TRACEGATE_KVM") == "0") return "TRACEGATE_KVM is 0";
  // /dev/kvm can exist where a guest would only hang.
  const Strings flags = split(cpu_features());
  const Strings& needed = architecture.machine.kvm_flags;
  if (!needed.empty() && std::ranges::find_first_of(needed, flags) == needed.end())
    return "the CPU shows neither " + join(needed, " nor ");
  if (access("/dev/kvm", R_OK | W_OK) != 0) return "/dev/kvm: " + errno_text(errno);
  return "";
}

fs::path find_qemu(const Architecture& architecture) {
  const Architecture::Machine& machine = architecture.machine;
  const std::string variable =
      &architecture == &x86_64_architecture() ? "TRACEGATE_QEMU" : "TRACEGATE_QEMU_ARM64";
  const std::string chosen = environment_variable(variable.c_str());
  if (const auto found = find_program(chosen.empty() ? machine.qemu_program : chosen, fs::current_path()))
    return *found;
  if (!chosen.empty()) throw Error(fmt::format("{} names {}, which is not a program", variable, chosen));
  throw Error(fmt::format("{} is not on PATH; install QEMU (Debian's package is {})", machine.qemu_program,
                          machine.qemu_package));
}

std::string crash_headline(std::string_view console) {
  // An oops comes before the panic that it causes, and says more.
  const Strings marks{"BUG: ",
                      "kernel BUG at",
                      "general protection fault",
                      "Unable to handle kernel",
                      "Internal error: ",
                      "Kernel panic",
                      "tracegate-init: "};
  for (const std::string& line : split(console, "\r\n")) {
    for (const std::string& mark : marks) {
      if (contains(line, mark)) return line.substr(line.find(mark));
    }
  }
  return "";
}

void Qemu::Unmap::operator()(mailbox::Page* page) const {
  munmap(page, mailbox::size);
}

Qemu::Qemu(const GuestConfig& config, Start start, std::optional<std::chrono::milliseconds> limit,
           const PluginLoad* plugin)
    : architecture_(*config.architecture),
      program_(config.qemu),
      acceleration_(config.acceleration),
      cpus_(config.cpus),
      limit_(limit),
      deadline_(limit ? Deadline(*limit) : Deadline()),
      memory_(memory_file("")),
      initramfs_(memory_file(config.initramfs)),
      page_(map_page(memory_)),
      control_(make_socket_pair(SOCK_STREAM)),
      debugging_(make_socket_pair(SOCK_STREAM)),
      keyboard_(make_socket_pair(SOCK_STREAM)),
      console_(make_pipe()),
      errors_(make_pipe()),
      process_(launch(config, start, plugin)),
      monitor_(
          std::move(control_.ours), [this](int fd) { await(fd); }, [this] { throw_ended(); }),
      debugger_(
          std::in_place, std::move(debugging_.ours), [this](int fd) { await(fd); },
          [this] { throw_ended(); }) {
  for (FdPair* pair : {&control_, &debugging_, &keyboard_, &console_, &errors_}) pair->theirs.close();
  // A guest that had to wait for its serial port would execute more instructions.
  fcntl(console_.ours.get(), F_SETPIPE_SZ, 1 << 18);
  version_ = monitor_.greet();
  if (acceleration_ == Acceleration::kvm) debugger_.reset();
  if (debugger_ && start == Start::boot) debugger_->watch(mailbox::doorbell_address);
}

// QEMU gets everything but the kernel as a descriptor, so there is no temporary file to leave behind.
Launch Qemu::launch(const GuestConfig& config, Start start, const PluginLoad* plugin) const {
  Strings command =
      machine_arguments(*config.architecture, config.acceleration, config.cpus, config.cpu_properties);
  command.insert(command.begin(), config.qemu);
  command.insert(command.end(),
                 {"-S", "-action", "panic=pause", "-kernel", config.kernel, "-append", config.command_line});
  const Strings devices = split(
      fmt::format("-chardev socket,id=monitor,fd=3 -qmp chardev:monitor "
                  "-chardev socket,id=debugger,fd=6 -gdb chardev:debugger "
                  "-chardev stdio,id=console,signal=off -serial chardev:console -initrd /proc/self/fd/4 "
                  "-object memory-backend-file,id=mailbox,share=on,size={},mem-path=/proc/self/fd/5 "
                  "-device ivshmem-plain,memdev=mailbox,master=on,addr={} -device pvpanic-pci,addr={}",
                  mailbox::size, mailbox::memory_slot, mailbox::doorbell_slot));
  append(command, devices);
  if (start == Start::from_snapshot) append(command, {"-incoming", "defer"});
  Launch launch{.command = command,
                .fds = {keyboard_.theirs.get(), console_.theirs.get(), errors_.theirs.get(),
                        control_.theirs.get(), initramfs_.get(), memory_.get(), debugging_.theirs.get()}};
  if (plugin == nullptr) return launch;
  static_assert(plugin::output_fd == 7 && plugin::start_fd == 8);
  append(launch.fds, {plugin->records.get(), plugin->start.get(), plugin->library.get()});
  append(launch.command, {"-plugin", "file=/proc/self/fd/9"});
  launch.variables = variables_with({fmt::format("{}={}", plugin::api_version_variable, plugin->api_version),
                                     fmt::format("{}={:d}", plugin::stacks_variable, plugin->counts_stacks)});
  return launch;
}

void Qemu::save_to(const Fd& file) {
  if (debugger_) {
    monitor_.await_stop([&] { debugger_->make_pause_ordinary(); });
    page_->call = mailbox::Call::none;
  }
  monitor_.save_to(file);
}

void Qemu::load_from(const Fd& file) {
  monitor_.load_from(file);
  // The device's memory is part of a snapshot. It holds the pending call only if the guest uses the device.
  if (page_->call != mailbox::Call::none) debugger_.reset();
  if (!debugger_) return;
  in_lockdown_ = true;
  debugger_->watch(mailbox::doorbell_address);
  debugger_->choose_cpu(mailbox::memory_address, cpus_);
}

void Qemu::run_under(GdbStub& debugger, std::size_t answer_size) {
  const std::span copy(reinterpret_cast<char*>(page_.get()), mailbox::size);
  if (in_lockdown_) debugger.write(mailbox::memory_address, copy.first(header_size + answer_size));
  // Not through the monitor: QEMU 10 then keeps the watchpoint's hit, and aborts at the next.
  monitor_.await_stop([&] { debugger.resume(); });
  in_lockdown_ = monitor_.is_at_watchpoint();
  if (!in_lockdown_) return;
  if (!architecture_.machine.boots_in_lockdown)
    throw Error(fmt::format("the kernel is in lockdown, which a guest for {} cannot be", architecture_.name));
  debugger.read(mailbox::memory_address, copy.first(header_size));
  const std::uint64_t size = mailbox::passes_data(page_->call) ? page_->value : 0;
  debugger.read(mailbox::memory_address + header_size,
                std::span(page_->data).first(std::min<std::size_t>(size, page_->data.size())));
}

mailbox::Call Qemu::run_to_next_call(std::uint64_t value) {
  const std::size_t answer_size = page_->call == mailbox::Call::read_payload ? value : 0;
  page_->value = value;
  page_->counting = acceleration_ == Acceleration::counting;
  page_->call = mailbox::Call::none;
  if (debugger_) {
    run_under(*debugger_, answer_size);
    if (!in_lockdown_) debugger_.reset();
  } else {
    monitor_.await_stop([&] { monitor_.resume(); });
  }
  const mailbox::Call call = page_->call;
  if (call != mailbox::Call::none) return call;
  // A kernel with the pvpanic driver rings the doorbell when it panics; KVM pauses on an internal error.
  drain_logs();
  const std::string headline = crash_headline(console_tail_.text());
  throw GuestDied(with_console("the guest stopped: " +
                               (headline.empty() ? last_lines(errors_tail_.text(), 1) : headline)));
}

void Qemu::await(int fd) {
  do {
    while (const auto ready = wait_readable({fd, console_.ours.get(), errors_.ours.get()}, deadline_)) {
      if (*ready == fd) return;
      read_log(*ready == console_.ours.get() ? console_.ours : errors_.ours);
    }
  } while (wakes_guest_ && grant_grace());
  const std::string seconds = format_number(std::chrono::duration<double>(limit_.value()).count());
  throw GuestDied(with_console(
      wakes_guest_ ? fmt::format("the guest hung: it did not answer when its {} s were up", seconds)
                   : fmt::format("the guest hung, or needs more than {} s (--timeout)", seconds)));
}

// The extra time is counted in QEMU's CPU time, so that a busy host does not make a guest look hung. A guest
// that uses none has halted.
bool Qemu::grant_grace() {
  constexpr std::uint64_t most_ns = 20'000'000'000;
  constexpr std::uint64_t least_step_ns = 20'000'000;
  const std::uint64_t now = process_cpu_ns(process_.pid()).value_or(0);
  if (!cpu_ns_at_wakings_.empty() &&
      (now > cpu_ns_at_wakings_.front() + most_ns || now < cpu_ns_at_wakings_.back() + least_step_ns)) {
    return false;
  }
  cpu_ns_at_wakings_.push_back(now);
  send(keyboard_.ours.get(), "\n", 1, MSG_NOSIGNAL);
  deadline_ = Deadline(5s);
  return true;
}

void Qemu::read_log(Fd& pipe) {
  const std::string text = read_some(pipe.get(), "QEMU's output");
  (&pipe == &console_.ours ? console_tail_ : errors_tail_).append(text);
  if (text.empty()) pipe.close();
}

void Qemu::drain_logs() {
  process_.stop();
  for (Fd* pipe : {&console_.ours, &errors_.ours}) {
    for (const Deadline deadline(1s); *pipe && wait_readable({pipe->get()}, deadline);) read_log(*pipe);
  }
}

std::string Qemu::with_console(const std::string& cause) {
  drain_logs();
  const std::string lines = last_lines(console_tail_.text(), 20);
  return lines.empty() ? cause + "\nthe console is empty" : cause + "\nthe console's last lines:\n" + lines;
}

// After a guest's panic QEMU exits with 0.
void Qemu::throw_ended() {
  const std::optional<ExitStatus> status = process_.wait(Deadline(2s));
  drain_logs();
  if (status && status->success() && !contains(errors_tail_.text(), "terminating on signal")) {
    const std::string headline = crash_headline(console_tail_.text());
    throw GuestDied(
        with_console(headline.empty() ? "the guest reset or powered off" : "the guest died: " + headline));
  }
  if (const Strings missing = missing_cpu_features(errors_tail_.text()); !missing.empty()) {
    throw Error(
        fmt::format("{} cannot emulate the CPU that every guest gets: it lacks {}; use QEMU 7.2 or later",
                    program_.native(), join(missing, ", ")));
  }
  // The cause may come before QEMU's own verdict, as a plugin's refusal does.
  const std::string words = replace_all(last_lines(errors_tail_.text(), 2), "\n", "; ");
  throw Error(with_console(fmt::format("QEMU {}{}{}", status ? status->describe() : "closed its monitor",
                                       words.empty() ? "" : ": ", words)));
}

}  // namespace tracegate
