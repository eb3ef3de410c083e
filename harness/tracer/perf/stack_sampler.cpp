#include "tracer/perf/stack_sampler.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "model/stacks.h"
#include "sys/machine.h"
#include "sys/privileges.h"
#include "sys/process_table.h"

namespace tracegate {
namespace {

// A sample is its header, address, pid and tid, time, and any call chain. Every other record has its time
// last.
std::uint64_t time_of(std::string_view record) {
  const bool is_sample = field_at<perf_event_header>(record, 0).type == PERF_RECORD_SAMPLE;
  return field_at<std::uint64_t>(record, is_sample ? 24 : record.size() - 8);
}

std::string describe_refusal(const Sampling& sampling, pid_t thread, int code) {
  if (code == EACCES || code == EPERM) {
    return Privileges::of_this_process().perf_needs(sampling.event.kernel,
                                                    thread == StackSampler::all_threads);
  }
  if (code == ENOSYS) return "the kernel has no perf events (CONFIG_PERF_EVENTS)";
  const std::string fastest(trim(try_read_file("/proc/sys/kernel/perf_event_max_sample_rate").value_or("")));
  if (code == EINVAL && sampling.frequency > parse_unsigned(fastest).value_or(UINT64_MAX)) {
    return "the frequency is above kernel.perf_event_max_sample_rate, which is " + fastest;
  }
  if (!sampling.event.needs_pmu()) return errno_text(code);
  return sampling.precision > 0 ? "the machine has no such counter, or cannot sample it so precisely"
                                : "the machine has no such counter";
}

// Not open if the thread has ended.
Fd open_sampling_event(const Sampling& sampling, pid_t thread, int cpu) {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = sampling.event.type;
  attributes.config = sampling.event.config;
  attributes.freq = sampling.frequency > 0;
  attributes.sample_period = sampling.frequency > 0 ? sampling.frequency : sampling.period;
  attributes.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
  if (sampling.call_graph) attributes.sample_type |= PERF_SAMPLE_CALLCHAIN;
  attributes.precise_ip = sampling.precision & 3;
  attributes.exclude_user = !sampling.event.user;
  attributes.exclude_kernel = !sampling.event.kernel;
  attributes.exclude_idle = !sampling.event.needs_pmu();
  attributes.inherit = thread != StackSampler::all_threads;
  attributes.mmap = attributes.task = attributes.sample_id_all = 1;
  // Kernels before 6.0 refuse PERF_FORMAT_LOST.
  for (const std::uint64_t format : {std::uint64_t{PERF_FORMAT_LOST}, std::uint64_t{0}}) {
    attributes.read_format = format;
    Fd event(
        static_cast<int>(syscall(SYS_perf_event_open, &attributes, thread, cpu, -1, PERF_FLAG_FD_CLOEXEC)));
    if (event || errno == ESRCH) return event;
    if (errno != EINVAL) break;
  }
  throw Unsupported("cannot sample: " + describe_refusal(sampling, thread, errno));
}

}  // namespace

// An event that children inherit can be mapped only if it is bound to one CPU.
StackSampler::StackSampler(const Sampling& sampling, const std::vector<pid_t>& threads) {
  for (const pid_t thread : threads) mappings_of(thread);
  const std::vector<CoreEvent> kinds = on_each_kind_of_core(sampling.event);
  for (const int cpu : online_cpus()) {
    Sampling here = sampling;
    for (const CoreEvent& kind : kinds) {
      if (kind.is_on(cpu)) here.event = kind.event;
    }
    const SampleBuffer* buffer = nullptr;
    for (const pid_t thread : threads) {
      Fd event = open_sampling_event(here, thread, cpu);
      if (!event) continue;
      if (buffer != nullptr) buffer->share_with(event);
      if (buffer == nullptr)
        buffer = buffers_.emplace_back(std::make_unique<SampleBuffer>(event, sampling.buffer_kb)).get();
      events_.push_back(std::move(event));
    }
  }
}

StackSampler::~StackSampler() = default;

// A buffer's own record of its losses is written only once it has room again, which is after the round.
std::optional<std::uint64_t> StackSampler::lost() const {
  std::uint64_t counted = 0;
  for (const Fd& event : events_) {
    std::array<std::uint64_t, 2> count_and_lost{};
    if (read(event.get(), count_and_lost.data(), sizeof count_and_lost) != sizeof count_and_lost)
      return std::nullopt;
    counted += count_and_lost[1];
  }
  return counted;
}

bool StackSampler::drain() {
  Strings records;
  bool was_full = false;
  for (const auto& buffer : buffers_) was_full |= buffer->move_records_to(records);
  // A mapping made on one CPU must be known before a sample that was taken in it on another.
  std::ranges::stable_sort(records, {}, time_of);
  for (const std::string& record : records) take(record);
  return was_full;
}

void StackSampler::take(std::string_view record) {
  const std::uint32_t type = field_at<perf_event_header>(record, 0).type;
  const std::string_view body = record.substr(sizeof(perf_event_header));
  const auto process = field_at<pid_t>(body, 0);
  if (type == PERF_RECORD_SAMPLE) {
    take_sample(body);
  } else if (type == PERF_RECORD_FORK) {
    mappings_[process] = mappings_of(field_at<pid_t>(body, 4));
  } else if (type == PERF_RECORD_THROTTLE) {
    was_throttled_ = true;
  } else if (type == PERF_RECORD_MMAP && body.size() > 32) {
    const auto start = field_at<std::uint64_t>(body, 8);
    const std::string path(body.substr(32, body.find('\0', 32) - 32));
    mappings_of(process).push_back({start, start + field_at<std::uint64_t>(body, 16),
                                    field_at<std::uint64_t>(body, 24), path == "//anon" ? "" : path});
  }
}

void StackSampler::take_sample(std::string_view body) {
  const auto process = field_at<pid_t>(body, 8);
  if (process == getpid()) return;
  std::vector<std::uint64_t> chain(field_at<std::uint64_t>(body, 24));
  for (std::size_t i = 0; i < chain.size(); ++i) chain[i] = field_at<std::uint64_t>(body, 32 + 8 * i);
  const auto sampled_address = field_at<std::uint64_t>(body, 0);
  if (chain.size() < 2) chain = {sampled_address};

  std::vector<CodePlace> stack;
  bool in_kernel = sampled_address >> 63 != 0;
  bool is_return_address = false;
  for (const std::uint64_t entry : chain) {
    if (entry >= PERF_CONTEXT_MAX) {
      in_kernel = entry == PERF_CONTEXT_KERNEL;
      is_return_address = false;
      continue;
    }
    // A return address may lie just past the function that called.
    const std::uint64_t address = entry - (is_return_address ? 1 : 0);
    const CodePlace place = in_kernel ? CodePlace{nullptr, address} : locate(process, address);
    // Without frame pointers, the kernel's walk of a user's stack goes astray.
    if (is_return_address && place.path != nullptr && place.path->empty()) break;
    stack.push_back(place);
    is_return_address = true;
  }
  std::reverse(stack.begin(), stack.end());
  ++stacks_[stack];
  ++samples_;
}

std::vector<Mapping>& StackSampler::mappings_of(pid_t process) {
  const auto [entry, is_new] = mappings_.try_emplace(process);
  if (is_new) entry->second = executable_mappings(read_about(process, "maps"));
  return entry->second;
}

CodePlace StackSampler::locate(pid_t process, std::uint64_t address) {
  const std::vector<Mapping>& mappings = mappings_of(process);
  const auto newest = std::find_if(mappings.rbegin(), mappings.rend(),
                                   [&](const Mapping& one) { return one.holds(address); });
  if (newest == mappings.rend()) return {&*paths_.emplace().first};
  return {&*paths_.insert(newest->path).first, address - newest->start + newest->file_offset};
}

Costs StackSampler::take_stacks(KernelSymbols& symbols) {
  Costs folded;
  for (const auto& [places, count] : std::exchange(stacks_, {})) {
    std::string stack;
    for (const CodePlace& place : places) {
      std::string& name = names_[place];
      if (name.empty()) name = name_of(place, symbols);
      stack = extend_stack(stack, name);
    }
    folded[stack] += static_cast<double>(count);
  }
  return folded;
}

std::string StackSampler::name_of(const CodePlace& place, KernelSymbols& symbols) {
  if (place.path == nullptr) return symbols.function_at(place.position).value_or(unattributed);
  const std::string& path = *place.path;
  if (!path.starts_with('/')) return path.empty() ? unattributed : path;
  return files_.try_emplace(path, path).first->second.name_at(place.position);
}

}  // namespace tracegate
