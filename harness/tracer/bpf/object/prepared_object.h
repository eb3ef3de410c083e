#pragma once

#include "model/object_setup.h"
#include "sys/bpf.h"

namespace tracegate {

// A user's BPF object, opened and set up, but not loaded. This only reads the file.
struct PreparedObject {
  struct Program {
    bpf_program* handle = nullptr;
    std::string name;
    std::string section;
    Strings places;        // from `attach_to`
    std::string left_out;  // why it is not loaded, though nobody chose so
  };

  // Throws BpfRefused if libbpf cannot open it, and an Error if the set-up does not fit it.
  PreparedObject(const std::string& path, const ObjectSetup& setup);

  // The names of its `const volatile` globals.
  Strings constants() const;
  // Throws an Error if a program was compiled to read those of another architecture.
  void require_native_registers() const;

  BpfObject object;
  std::vector<Program> programs;  // without those that `programs` excludes
};

// The sections of its programs, and the places that the settings give on any kernel. Empty if it cannot be
// read.
Strings places_in_object(const std::string& path, const Settings& settings);

}  // namespace tracegate
