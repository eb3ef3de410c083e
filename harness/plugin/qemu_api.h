#pragma once

// The part of QEMU's plugin interface that we use, for API versions 1 to 7. Debian ships no header for it,
// and a header would describe only one version.

#include <cstddef>
#include <cstdint>

// NOLINTBEGIN(readability-identifier-naming): the names are QEMU's
extern "C" {

struct qemu_plugin_tb;
struct qemu_plugin_insn;
struct qemu_plugin_hwaddr;

// The start of QEMU's qemu_info_t.
struct qemu_plugin_host {
  const char* target_name;
  int oldest_version;
  int version;
  bool system_emulation;
  int initial_cpus;
  int most_cpus;
};

using qemu_plugin_run_callback = void (*)(unsigned cpu, void* data);
using qemu_plugin_access_callback = void (*)(unsigned cpu, std::uint32_t kind, std::uint64_t address,
                                             void* data);

// Before version 7 the callback takes (id, block), and there is no `data`. From then on it takes (block,
// data).
void qemu_plugin_register_vcpu_tb_trans_cb(std::uint64_t id, void (*callback)(void*, void*), void* data);
// What these two pass their callbacks differs likewise, and is not needed.
void qemu_plugin_register_flush_cb(std::uint64_t id, void (*callback)(), void* data);
// Drops every callback and all translated code, some instructions later.
void qemu_plugin_reset(std::uint64_t id, void (*then)(), void* data);
void qemu_plugin_register_vcpu_tb_exec_cb(qemu_plugin_tb*, qemu_plugin_run_callback, int registers,
                                          void* data);
void qemu_plugin_register_vcpu_insn_exec_cb(qemu_plugin_insn*, qemu_plugin_run_callback, int registers,
                                            void* data);
void qemu_plugin_register_vcpu_mem_cb(qemu_plugin_insn*, qemu_plugin_access_callback, int registers,
                                      int accesses, void* data);
bool qemu_plugin_mem_is_store(std::uint32_t kind);
unsigned qemu_plugin_mem_size_shift(std::uint32_t kind);
// Only during the callback of that access. May be null.
qemu_plugin_hwaddr* qemu_plugin_get_hwaddr(std::uint32_t kind, std::uint64_t address);
bool qemu_plugin_hwaddr_is_io(const qemu_plugin_hwaddr*);
std::uint64_t qemu_plugin_hwaddr_phys_addr(const qemu_plugin_hwaddr*);

std::size_t qemu_plugin_tb_n_insns(const qemu_plugin_tb*);
qemu_plugin_insn* qemu_plugin_tb_get_insn(const qemu_plugin_tb*, std::size_t index);
std::size_t qemu_plugin_insn_size(const qemu_plugin_insn*);
std::uint64_t qemu_plugin_insn_vaddr(const qemu_plugin_insn*);
void* qemu_plugin_insn_haddr(const qemu_plugin_insn*);
// Before version 3 it takes the instruction alone, and returns its bytes. From then on it copies them.
const std::uint8_t* qemu_plugin_insn_data(const qemu_plugin_insn*, void* into, std::size_t size);

// These are no part of the interface for plugins. A QEMU that is built with modules exports them.
[[gnu::weak, gnu::tls_model("initial-exec")]] extern __thread void* current_cpu;
[[gnu::weak]] void* qemu_get_cpu(int index);
}
// NOLINTEND(readability-identifier-naming)

namespace tracegate::plugin {

inline constexpr int no_registers = 0;
inline constexpr int loads_and_stores = 3;

}  // namespace tracegate::plugin
