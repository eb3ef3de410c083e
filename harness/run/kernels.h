#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "target/target.h"
#include "target/userland.h"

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
  // Null unless it is a guest.
  const std::shared_ptr<Userland>& userland() const { return userland_; }
  // Whether files have to be taken there.
  bool needs_carrying() const { return choice_.spec.kind != KernelSpec::Kind::host && problem_.empty(); }
  // The agent, and what the user asked to carry.
  Bundle common_bundle(const Strings& carried = {}) const;
  // Whether the same bundles serve both.
  bool takes_files_like(const OpenKernel& other) const {
    return userland_ == other.userland_ && needs_carrying() == other.needs_carrying();
  }
  // Every failure comes back as the reply's outcome.
  Reply ask(const Request& request, const Bundle& files, TimeLimit limit) const;
  Target::Findings watch() const;
  // Empty if it is not known. `release` is that of a live machine.
  KernelConfig config(const std::string& release, TimeLimit limit) const;

 private:
  friend std::vector<OpenKernel> fetch_kernels(const std::vector<KernelChoice>&, const RunSettings&);
  friend void start_kernels(std::vector<OpenKernel>&, const RunSettings&);

  KernelChoice choice_;
  KernelImage image_;
  std::shared_ptr<Userland> userland_;
  std::unique_ptr<Target> target_;
  std::string problem_;
};

// These are two steps so that any InputError, of a kernel or of the files for it, comes before the first
// boot.
std::vector<OpenKernel> fetch_kernels(const std::vector<KernelChoice>& choices, const RunSettings& settings);
// Boots those that have no snapshot, and connects to live machines.
void start_kernels(std::vector<OpenKernel>& kernels, const RunSettings& settings);
// Both.
std::vector<OpenKernel> open_kernels(const std::vector<KernelChoice>& choices, const RunSettings& settings);

bool has_guest(const std::vector<KernelChoice>& choices);

}  // namespace tracegate
