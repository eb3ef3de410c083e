#pragma once

#include <map>
#include <optional>
#include <string>

#include "model/cpu_events.h"

namespace tracegate {

// The price of an ordinary instruction, beside those of the events.
inline constexpr const char* instructions_price = "instructions";

// All events but `string_rounds`, which only takes instructions back.
Strings price_names();

// The CPU that a guest is told it has. The kernel picks its mitigations by that.
struct GuestCpu {
  std::string vendor;
  unsigned family = 0;
  unsigned model = 0;
  unsigned stepping = 0;

  // What follows the usual model in QEMU's -cpu.
  std::string properties() const;
};

// How a profile was fitted to a live machine. Errors are shares of the measured time, on workloads that were
// left out of the fit.
struct Calibration {
  std::string cpu;
  std::string release;
  std::string created;
  unsigned cells = 0;
  double median_error = 0;
  double ninth_decile_error = 0;
};

// What each counted event costs on one kind of machine.
struct MachineProfile {
  std::string name;
  double ghz = 0;
  std::map<std::string, double> prices;        // in cycles, for each of price_names()
  std::map<std::string, std::string> sources;  // of each price and of "clock"; results do not keep these
  std::optional<GuestCpu> guest;
  std::optional<Calibration> calibration;
  std::string architecture = "x86_64";  // as in an Environment

  // What one more of the event adds to the cycles, at an unchanged count of instructions.
  double price_of(const std::string& event) const;
  double cycles_of(double instructions, const EventRates& events) const;
  // Whether a guest with this -cpu has the mitigations that the prices were made for.
  bool suits(const std::string& cpu_model) const;
};

}  // namespace tracegate
