#pragma once

// Counts of the events that cost a CPU far more than an instruction. They are kept apart from any price, so a
// stored result can be priced anew.

#include <array>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "arch/cpu_events.h"
#include "model/profile.h"

namespace tracegate {

struct CpuEventKind {
  CpuEvent event;
  const char* name;  // in results and machine profiles
  const char* one;   // in a sentence
  const char* many;
};

inline constexpr std::array<CpuEventKind, cpu_event_count> cpu_event_kinds{{
    {CpuEvent::system_calls, "system_calls", "system call", "system calls"},
    {CpuEvent::traps, "traps", "trap or interrupt", "traps or interrupts"},
    {CpuEvent::kernel_returns, "kernel_returns", "return", "returns"},
    {CpuEvent::user_returns, "user_returns", "return in user space", "returns in user space"},
    {CpuEvent::mispredicted_returns, "mispredicted_returns", "mispredicted return", "mispredicted returns"},
    {CpuEvent::branches, "branches", "conditional branch", "conditional branches"},
    {CpuEvent::indirect_branches, "indirect_branches", "indirect branch", "indirect branches"},
    {CpuEvent::locked_operations, "locked_operations", "locked operation", "locked operations"},
    {CpuEvent::memory_fences, "memory_fences", "memory fence", "memory fences"},
    {CpuEvent::load_fences, "load_fences", "load fence (lfence)", "load fences (lfence)"},
    {CpuEvent::address_space_switches, "address_space_switches", "address-space switch",
     "address-space switches"},
    {CpuEvent::tlb_flushes, "tlb_flushes", "TLB flush", "TLB flushes"},
    {CpuEvent::msr_accesses, "msr_accesses", "MSR access", "MSR accesses"},
    {CpuEvent::timer_reads, "timer_reads", "timer read", "timer reads"},
    {CpuEvent::divisions, "divisions", "division", "divisions"},
    {CpuEvent::interrupt_maskings, "interrupt_maskings", "change of the interrupt mask",
     "changes of the interrupt mask"},
    {CpuEvent::buffer_clears, "buffer_clears", "clearing of CPU buffers", "clearings of CPU buffers"},
    {CpuEvent::fpu_switches, "fpu_switches", "save or restore of the FPU", "saves or restores of the FPU"},
    {CpuEvent::kernel_instructions, "kernel_instructions", "instruction in the kernel",
     "instructions in the kernel"},
    {CpuEvent::cold_instructions, "cold_instructions", "instruction of cold code",
     "instructions of cold code"},
    {CpuEvent::string_bytes, "string_bytes", "byte moved by a string instruction",
     "bytes moved by string instructions"},
    {CpuEvent::string_rounds, "string_rounds", "round of a string instruction",
     "rounds of string instructions"},
}};

constexpr const char* name_of_event(CpuEvent event) {
  return cpu_event_kinds.at(static_cast<std::size_t>(event)).name;
}

// These only set the price of what `cost` has counted, so they are not kept by function.
constexpr bool restates_cost(CpuEvent event) {
  return event == CpuEvent::kernel_instructions || event == CpuEvent::branches ||
         event == CpuEvent::string_rounds;
}

// By an event's name, for one operation. An event that never happened is left out.
using EventRates = std::map<std::string, double>;

// 0 if it is not there.
double value_in(const std::map<std::string, double>& figures, const std::string& name);

struct EventCounts {
  EventRates counts;
  EventRates errors;  // the standard errors of their means over rounds
};

struct CpuEvents {
  // Those behind the metrics `cost`, `overhead` and `tracer_cost`.
  EventCounts cost;
  std::optional<EventCounts> overhead;
  std::optional<EventCounts> tracer_cost;
  EventRates in_user_space;                // a part of `cost`
  std::map<std::string, Costs> functions;  // `cost` again, by event and then by function
};

EventRates rates_of(const EventVector& events);
EventCounts mean_of_rounds(std::span<const EventVector> rounds);
// Their errors are taken to be independent.
EventCounts difference_of(const EventCounts& with, const EventCounts& without);

}  // namespace tracegate
