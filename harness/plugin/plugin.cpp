// tracegate-plugin.so: counts a guest's blocks of code and their call stacks, from inside QEMU. Under -icount
// all virtual CPUs share one thread, so nothing here is locked.

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <tuple>
#include <utility>

#include "arch/instructions.h"
#include "plugin/block_counter.h"
#include "plugin/call_tree.h"
#include "plugin/line_counter.h"
#include "plugin/qemu_api.h"

namespace tracegate::plugin {
namespace {

struct Cpu {
  BlockCounter::Cpu counted;
  CallTree::Cpu stacked;
  LineCounter::Cpu lined;
};

struct State {
  int api_version = 0;
  std::uint64_t id = 0;
  const volatile Start* start = nullptr;
  unsigned returns_seen = 0;
  std::vector<Cpu> cpus;
  InstructionSet instructions;
  bool is_open = false;
  BlockCounter counter;
  std::optional<CallTree> tree;
  std::optional<LineCounter> lines;  // with several CPUs
  std::deque<Block> blocks;
  Output output;
  std::uint32_t windows = 0;  // opened so far
  bool doubts_cpu = false;    // see running()
  void* latest_cpu = nullptr;
  unsigned latest_index = 0;
};
// QEMU gives a callback no more than its block. This is never freed: callbacks may run while QEMU exits.
State* state = nullptr;

// Where CPUs take turns, QEMU 10.0 and later give a callback the CPU that translated its block, which need
// not be the one that runs it. A plugin sees only the API version, which 10.0 shares with 9.2.
unsigned running(unsigned given) {
  if (!state->doubts_cpu) return given;
  if (current_cpu != state->latest_cpu) {
    state->latest_cpu = current_cpu;
    for (unsigned index = 0; index < state->cpus.size(); ++index) {
      if (qemu_get_cpu(static_cast<int>(index)) == current_cpu) state->latest_index = index;
    }
  }
  return state->latest_index;
}

void deliver(std::string_view records) {
  while (!records.empty()) {
    const ssize_t written = write(output_fd, records.data(), records.size());
    // Counts with a hole in them would look like counts.
    if (written <= 0) std::abort();
    records.remove_prefix(written);
  }
}

void on_block(unsigned given, void* data) {
  if (!state->is_open) return;
  Cpu& cpu = state->cpus[running(given)];
  Block& block = *static_cast<Block*>(data);
  state->counter.enter(cpu.counted, block);
  if (state->tree) state->tree->enter(cpu.stacked, block);
  if (state->lines) state->lines->enter(cpu.lined, block);
}

// NOLINTBEGIN(bugprone-unchecked-optional-access): these are registered only where what they use is there
void on_access(unsigned cpu, std::uint32_t kind, std::uint64_t address, void* data) {
  if (!state->is_open) return;
  const Block& block = *static_cast<Block*>(data);
  // An indirect call also loads its target.
  if (block.exit.kind == Transfer::Kind::call && block.exit.is_indirect && !qemu_plugin_mem_is_store(kind))
    return;
  state->tree->touch_slot(state->cpus[running(cpu)].stacked, block, address);
}

void on_task_switch(unsigned cpu, std::uint32_t kind, std::uint64_t address, void* /*data*/) {
  if (state->is_open)
    state->tree->switch_task(state->cpus[running(cpu)].stacked, address, qemu_plugin_mem_is_store(kind));
}

void on_data(unsigned given, std::uint32_t kind, std::uint64_t address, void* /*data*/) {
  if (!state->is_open) return;
  const auto physical = [&] {
    const qemu_plugin_hwaddr* const place = qemu_plugin_get_hwaddr(kind, address);
    return place == nullptr || qemu_plugin_hwaddr_is_io(place) ? LineCounter::not_memory
                                                               : qemu_plugin_hwaddr_phys_addr(place);
  };
  const unsigned cpu = running(given);
  state->lines->access(state->cpus[cpu].lined, cpu,
                       {address, 1U << qemu_plugin_mem_size_shift(kind), qemu_plugin_mem_is_store(kind)},
                       physical);
}

// NOLINTEND(bugprone-unchecked-optional-access)

void on_close(unsigned /*cpu*/, void* /*data*/) {
  if (!std::exchange(state->is_open, false)) return;
  state->counter.close_window(state->windows - 1, state->output);
  if (state->tree) state->tree->close_window(state->windows - 1, state->output);
  if (state->lines) state->lines->close_window(state->windows - 1, state->output);
  for (Cpu& cpu : state->cpus) cpu.lined.tally = 0;
  deliver(state->output.text());
  state->output.text().clear();
}

// Most of a guest's instructions lie outside the windows, and following those would take most of the time. So
// after a gap each CPU starts with no stack.
void on_open(unsigned cpu, void* data) {
  if (!state->is_open) std::ranges::fill(state->cpus, Cpu());
  if (!state->is_open && state->tree) state->tree->forget_tasks();
  on_close(cpu, data);
  if (state->windows == most_windows) deliver(std::string(1, static_cast<char>(Tag::overflow)));
  state->is_open = state->windows < most_windows;
  state->windows += state->windows <= most_windows ? 1 : 0;
}

void on_finish(unsigned /*cpu*/, void* /*data*/) {
  qemu_plugin_register_vcpu_tb_trans_cb(state->id, nullptr, nullptr);
}

std::span<const std::uint8_t> bytes_of(const qemu_plugin_insn* instruction, std::span<std::uint8_t> room) {
  const std::size_t size = std::min(qemu_plugin_insn_size(instruction), room.size());
  const std::uint8_t* const in_place = qemu_plugin_insn_data(instruction, room.data(), size);
  return {state->api_version < 3 ? in_place : room.data(), size};
}

void watch_for_mark(qemu_plugin_insn* instruction, std::span<const std::uint8_t> bytes) {
  const std::uint32_t mark = state->instructions.decode_mark(bytes).value_or(0);
  const qemu_plugin_run_callback callback = mark == profile_mark::open_window          ? on_open
                                            : mark == profile_mark::close_window       ? on_close
                                            : mark == profile_mark::last_window_closed ? on_finish
                                                                                       : nullptr;
  if (callback != nullptr)
    qemu_plugin_register_vcpu_insn_exec_cb(instruction, callback, no_registers, nullptr);
}

void follow_block(qemu_plugin_tb* code, std::size_t length) {
  Block& block = state->blocks.emplace_back();
  BlockRecord& record = block.record;
  qemu_plugin_insn* instruction = qemu_plugin_tb_get_insn(code, 0);
  block.end = record.address = qemu_plugin_insn_vaddr(instruction);
  record.memory_page = reinterpret_cast<std::uintptr_t>(qemu_plugin_insn_haddr(instruction)) >> 12;
  const auto switches_tasks = state->instructions.switches_tasks;
  block.offsets.reserve(length);
  block.code.reserve(6 * length);
  for (std::size_t i = 0; i < length; ++i) {
    instruction = qemu_plugin_tb_get_insn(code, i);
    std::array<std::uint8_t, 16> room{};
    const std::span<const std::uint8_t> bytes = bytes_of(instruction, room);
    for (const std::uint8_t byte : bytes) {
      if (record.size < record.bytes.size()) record.bytes[record.size++] = byte;
    }
    block.code += static_cast<char>(bytes.size());
    block.code.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    if (!is_kernel_address(record.address)) watch_for_mark(instruction, bytes);
    if (state->lines && !state->instructions.uses_only_the_stack(bytes))
      qemu_plugin_register_vcpu_mem_cb(instruction, on_data, no_registers, loads_and_stores, nullptr);
    if (state->tree && switches_tasks != nullptr && is_kernel_address(record.address) &&
        switches_tasks(bytes))
      qemu_plugin_register_vcpu_mem_cb(instruction, on_task_switch, no_registers, loads_and_stores, nullptr);
    if (i + 1 == length) block.exit = state->instructions.decode_transfer(bytes, block.end);
    block.offsets.push_back(static_cast<std::uint16_t>(block.end - record.address));
    block.end += bytes.size();
  }
  record.ends_in_rep = block.exit.kind == Transfer::Kind::repeat;
  if (block.exit.kind == Transfer::Kind::call) record.callee = block.exit.target;

  qemu_plugin_register_vcpu_tb_exec_cb(code, on_block, no_registers, &block);
  if (!state->tree || switches_tasks != nullptr) return;
  if (block.exit.kind == Transfer::Kind::call || block.exit.kind == Transfer::Kind::function_return) {
    qemu_plugin_register_vcpu_mem_cb(instruction, on_access, no_registers, loads_and_stores, &block);
  }
}

qemu_plugin_tb* translated(void* first, void* second) {
  return static_cast<qemu_plugin_tb*>(state->api_version < 7 ? second : first);
}

void on_translation(void* first, void* second) {
  qemu_plugin_tb* const code = translated(first, second);
  if (const std::size_t length = qemu_plugin_tb_n_insns(code); length > 0) follow_block(code, length);
}

// QEMU translates half as fast for a plugin that so much as looks, and most of a guest's code runs only while
// it starts up. So at first the plugin only marks the returns from the kernel, and soon stops looking. Those
// marks stay in QEMU's cache, and give it the turns in which to see that it is time to start.
void on_kernel_exit(unsigned /*cpu*/, void* /*data*/) {
  constexpr unsigned enough_returns = 16;
  if (++state->returns_seen == enough_returns)
    qemu_plugin_register_vcpu_tb_trans_cb(state->id, nullptr, nullptr);
  if (state->start->is_set == 0) return;
  if (state->cpus.size() > 1) state->lines.emplace(std::uint64_t{state->start->timer_handler});
  qemu_plugin_reset(
      state->id, [] { qemu_plugin_register_vcpu_tb_trans_cb(state->id, on_translation, nullptr); }, nullptr);
}

void mark_kernel_exit(void* first, void* second) {
  qemu_plugin_tb* const code = translated(first, second);
  const std::size_t length = qemu_plugin_tb_n_insns(code);
  if (length == 0) return;
  std::array<std::uint8_t, 16> room{};
  if (state->instructions.decode_transfer(bytes_of(qemu_plugin_tb_get_insn(code, length - 1), room), 0)
          .kind == Transfer::Kind::trap_return)
    qemu_plugin_register_vcpu_tb_exec_cb(code, on_kernel_exit, no_registers, nullptr);
}

// Also each time that QEMU has emptied its cache, and the marks with it.
void await_start() {
  state->returns_seen = 0;
  qemu_plugin_register_vcpu_tb_trans_cb(state->id, mark_kernel_exit, nullptr);
}

int claimed_version() noexcept {
  int version = api_versions[0];
  // Not by strtol, which glibc 2.38 and later turn into a function that older hosts lack.
  if (const char* const text = std::getenv(api_version_variable))
    std::from_chars(text, text + std::strlen(text), version);
  return version;
}

}  // namespace
}  // namespace tracegate::plugin

extern "C" {

[[gnu::visibility("default")]] int qemu_plugin_version = tracegate::plugin::claimed_version();

[[gnu::visibility("default")]] int qemu_plugin_install(std::uint64_t id, const qemu_plugin_host* host,
                                                       int /*count*/, char** /*arguments*/) {
  using namespace tracegate::plugin;
  void* const start = mmap(nullptr, sizeof(Start), PROT_READ, MAP_SHARED, start_fd, 0);
  if (!host->system_emulation || start == MAP_FAILED) return 1;
  const tracegate::InstructionSet& instructions = std::strcmp(host->target_name, "aarch64") == 0
                                                      ? tracegate::arm64_instructions
                                                      : tracegate::x86_64_instructions;
  state = new State{host->version, id, static_cast<const Start*>(start), 0, std::vector<Cpu>(host->most_cpus),
                    instructions};
  state->doubts_cpu = host->most_cpus > 1 && host->version >= 4;
  if (state->doubts_cpu && qemu_get_cpu == nullptr) {
    constexpr std::string_view refusal =
        "a guest with several CPUs needs a QEMU that is built with --enable-modules, or is older than 9.2\n";
    std::ignore = write(STDERR_FILENO, refusal.data(), refusal.size());
    return 1;
  }
  const char* const stacks = std::getenv(stacks_variable);
  if (stacks != nullptr && stacks[0] == '1') state->tree.emplace(instructions.switches_tasks != nullptr);
  qemu_plugin_register_flush_cb(id, await_start, nullptr);
  await_start();
  return 0;
}
}
