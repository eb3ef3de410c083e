#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "target/target.h"

namespace tracegate {

struct KernelChoice {
  KernelSpec spec;
  Clock clock = Clock::wall;
  bool is_reference = false;
  std::optional<GuestCpu> guest_cpu;  // in place of the usual one
};

struct RunSettings {
  unsigned jobs = 1;
  std::chrono::milliseconds cell_limit{};
  Notify notify;
};

// A kernel that is ready to be asked, or the reason why it is not.
class OpenKernel {
 public:
  const KernelChoice& choice() const { return choice_; }
  // Of a guest.
  const KernelImage& image() const { return image_; }
  // Every failure comes back as the reply's outcome.
  Reply ask(const Request& request, const Bundle& files, TimeLimit limit) const;
  Target::Findings watch() const;
  // Empty if it is not known. `release` is that of a live machine.
  KernelConfig config(const std::string& release, TimeLimit limit) const;

 private:
  friend std::vector<OpenKernel> open_kernels(const std::vector<KernelChoice>&, const RunSettings&);

  KernelChoice choice_;
  KernelImage image_;
  std::unique_ptr<Target> target_;
  std::string problem_;
};

// Fetches all kernels, and then boots those that have no snapshot. So an InputError comes before any boot.
std::vector<OpenKernel> open_kernels(const std::vector<KernelChoice>& choices, const RunSettings& settings);

// The agent and what the user asked to carry; empty if every kernel is the host's.
Bundle common_bundle(const std::vector<KernelChoice>& choices, const Strings& carried);
bool has_guest(const std::vector<KernelChoice>& choices);
// Whether any is a guest or a remote machine, to which files have to be carried.
bool needs_carrying(const std::vector<KernelChoice>& choices);

}  // namespace tracegate
