#include "target/target.h"

#include "base/error.h"
#include "sys/machine.h"
#include "sys/mailbox.h"

namespace tracegate {

Bundle agent_bundle() {
  Bundle bundle;
  bundle.add_program_as(helper_program("tracegate-agent"), mailbox::agent_file);
  bundle.add_program_as(helper_program("tracegate-workload"),
                        fs::path(mailbox::folder) / "tracegate-workload");
  return bundle;
}

void ReplyReader::feed(std::string_view data) {
  constexpr std::size_t longest_line = std::size_t{64} << 20;
  for (std::size_t end = 0; (end = data.find('\n')) != std::string_view::npos; data.remove_prefix(end + 1)) {
    try {
      merge_reply_part(std::exchange(unread_, {}).append(data.substr(0, end)), reply_);
    } catch (const Error& error) {
      throw Error(std::string("the agent's reply makes no sense: ") + error.what());
    }
  }
  unread_ += data;
  if (unread_.size() > longest_line) throw Error("the agent's reply is longer than 64 MiB");
}

Reply ReplyReader::end_with(const std::string& problem, bool died) {
  reply_.outcome = died && reply_.under_workload.value_or(false) ? Outcome::crashed : Outcome::error;
  reply_.problem = problem;
  return reply_;
}

}  // namespace tracegate
