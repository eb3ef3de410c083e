#include "model/machine_profile.h"

#include <fmt/format.h>

namespace tracegate {

Strings price_names() {
  Strings names{instructions_price};
  for (const CpuEventKind& kind : cpu_event_kinds) {
    if (kind.event != CpuEvent::string_rounds) names.emplace_back(kind.name);
  }
  return names;
}

std::string GuestCpu::properties() const {
  return fmt::format(",vendor={},family={},model={},stepping={}", vendor, family, model, stepping);
}

double MachineProfile::price_of(const std::string& event) const {
  return event == name_of_event(CpuEvent::string_rounds) ? -value_in(prices, instructions_price)
                                                         : value_in(prices, event);
}

double MachineProfile::cycles_of(double instructions, const EventRates& events) const {
  double cycles = instructions * price_of(instructions_price);
  for (const auto& [event, count] : events) cycles += count * price_of(event);
  return cycles;
}

bool MachineProfile::suits(const std::string& cpu_model) const {
  return guest ? cpu_model.ends_with(guest->properties()) : !contains(cpu_model, ",vendor=");
}

}  // namespace tracegate
