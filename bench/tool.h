#pragma once

// Runs the built tracegate as a user would.

#include <string>

#include "base/files.h"
#include "model/result.h"

namespace tracegate::bench {

// The specs of the kernels that accuracy is measured on.
const Strings& kernels();

inline constexpr const char* arm64_kernel = "debian:6.12-arm64";

fs::path source_file(const fs::path& relative);
fs::path built_file(const fs::path& relative);
fs::path scenario_file(const std::string& name);

Strings operator+(Strings first, const Strings& second);

// Throws unless the command exits with `worst_status` or less. `variables` are NAME=value, on top of our own.
std::string output_of(const Strings& command, const Strings& variables = {}, int worst_status = 0);
Strings tracegate_command(const Strings& arguments);

// `tracegate run`. A failing gate is a result like any other; a cell that was not measured throws.
Result run(const Strings& arguments, const Strings& variables = {});
double value_of(const Cell& cell, const std::string& metric);

// Of the process alone, without QEMU. Throws unless the command succeeds.
struct Usage {
  double seconds = 0;
  double peak_mib = 0;
};
Usage usage_of(const Strings& command);

// So many lines of kprobes, kretprobes and fprobes, on functions that the built-in stimulus reaches.
std::string firing_probes(std::size_t count);

struct CachedKernel {
  std::string release;
  fs::path image;
};
CachedKernel fetch(const std::string& spec);

// A cache that holds the downloaded kernels, and no snapshot.
class ColdCache {
 public:
  ColdCache();
  const fs::path& path() const { return folder_.path(); }
  Strings variables() const { return {"TRACEGATE_CACHE=" + path().string()}; }

 private:
  TempFolder folder_;
};

}  // namespace tracegate::bench
