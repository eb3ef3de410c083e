#include "agent/kernel_watch.h"

#include "model/kernel_report.h"

namespace tracegate {

void KernelWatch::report_in(Reply& reply, bool from_boot) {
  constexpr std::size_t longest_log = std::size_t{8} << 20;
  reply.kernel_reports = find_kernel_reports(log_.read_new(longest_log));
  if (reply.kernel_reports.empty() && kernel_trouble_count() > troubles_before_)
    reply.kernel_reports = {"a warning whose text could not be read; as root, dmesg may show it"};
  if (!from_boot) return;
  reply.boot_reports = find_kernel_reports(KernelLog(KernelLog::From::boot).read_new(longest_log));
  std::erase_if(reply.boot_reports,
                [&](const std::string& report) { return is_known_report(report, reply.kernel_reports); });
}

}  // namespace tracegate
