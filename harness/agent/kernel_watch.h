#pragma once

#include "model/messages.h"
#include "sys/kernel_log.h"

namespace tracegate {

// Notes the warnings and other reports that the kernel logs from construction on.
class KernelWatch {
 public:
  // Fills in `kernel_reports`, and with `from_boot` also `boot_reports`.
  void report_in(Reply& reply, bool from_boot);

 private:
  KernelLog log_;
  std::uint64_t troubles_before_ = kernel_trouble_count();
};

}  // namespace tracegate
