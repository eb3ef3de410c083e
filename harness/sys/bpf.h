#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

struct bpf_link;
struct bpf_object;
struct bpf_program;

namespace tracegate {

struct BpfDeleter {
  void operator()(bpf_link* link) const;
  void operator()(bpf_object* object) const;
};
using BpfLink = std::unique_ptr<bpf_link, BpfDeleter>;
using BpfObject = std::unique_ptr<bpf_object, BpfDeleter>;

// From here on libbpf's warnings go into the next throw_bpf_error, and not to standard error.
void collect_bpf_messages();
// Throws an Error with errno and what libbpf and the verifier said.
[[noreturn]] void throw_bpf_error(std::string_view action);

// Throws Unsupported unless this process may load tracing programs.
void require_bpf();
void require_kernel_btf();

struct BpfRunCounts {
  std::uint64_t runs = 0;  // advances only while BPF statistics are on
  std::uint64_t misses = 0;
};
BpfRunCounts bpf_run_counts(const bpf_program* program);

}  // namespace tracegate
