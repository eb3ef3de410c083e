#pragma once

#include "base/files.h"
#include "model/bpf.h"
#include "tracer/bpf/object/prepared_object.h"

namespace tracegate {

// How far we go for a program whose section names no place.
enum class Reach {
  named_places,  // on a live machine, whose packets and cgroups are not ours to touch
  hooks,         // also loopback and the root cgroup
  sampling,      // also a timer, whose rate is our own choice
};

// Attaches the programs of a loaded object, for as long as it exists.
class Attacher {
 public:
  explicit Attacher(Reach reach) : reach_(reach) {}

  // Fills in the `places` or `left_out` of `into`. Throws BpfRefused.
  void attach(const PreparedObject::Program& program, BpfProgram& into);

 private:
  // Each returns false, with errno set, if that is refused.
  bool keep(bpf_link* link);
  bool attach_at(bpf_program* program, const std::string& place);
  bool attach_to_timer(bpf_program* program, std::uint64_t hertz);
  bool attach_to_tc(bpf_program* program);
  bool attach_to_cgroup(bpf_program* program);
  bool attach_to_socket(bpf_program* program);

  Reach reach_;
  std::vector<BpfLink> links_;
  std::vector<Fd> descriptors_;
  unsigned tc_programs_ = 0;
};

}  // namespace tracegate
