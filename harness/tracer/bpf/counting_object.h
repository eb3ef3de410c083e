#pragma once

#include <sys/types.h>

#include <span>
#include <string>
#include <string_view>

#include "sys/bpf.h"

struct bpf_map;

namespace tracegate {

// probes/count.bpf.c, which is compiled into the program. It is open, and loaded only by load().
class CountingObject {
 public:
  CountingObject();

  static std::span<const unsigned char> bytes();

  bpf_object* get() const { return object_.get(); }
  bpf_program* program(const char* name) const;
  bpf_map* map(const char* name) const;

  // Before loading: only hits of this process, and of those that `follow_fork` adds, will count.
  void watch_only(unsigned kernel_pid);
  void load();
  // After loading, and never together with watch_only(): the hits of this process will not be sent.
  void leave_out(pid_t reader);

 private:
  template <typename Value>
  std::string variables_with(std::string_view name, std::size_t index, Value value) const;

  BpfObject object_;
};

}  // namespace tracegate
