#pragma once

// From the QEMU plugin's counts to what a guest's CPUs ask of each other.

#include "model/resources.h"
#include "target/guest/code_names.h"
#include "target/guest/plugin_records.h"

namespace tracegate {

// The kernel's lines that are worth naming, in any window so far.
std::vector<LineBytes> lines_to_name(const PluginRecords& records);

double count_ipis(const PluginRecords& records, const Windows& round, const Strings& functions,
                  const GuestCode& code, unsigned cpus);

struct CountedSharing {
  std::vector<double> transfers;  // of each round
  std::vector<SharedLine> lines;  // the hottest first
};

// `functions` has each block's, and `data` the names of lines by their addresses. A built-in keeps its memory
// from round to round, and a command does not.
CountedSharing count_sharing(const PluginRecords& records, std::span<const Windows> rounds,
                             const Strings& functions, const std::map<std::uint64_t, DataName>& data,
                             bool keeps_its_memory);

}  // namespace tracegate
