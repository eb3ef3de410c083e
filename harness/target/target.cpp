#include "target/target.h"

#include "sys/machine.h"
#include "sys/mailbox.h"

namespace tracegate {

Bundle agent_bundle() {
  Bundle bundle;
  bundle.add_program_as(helper_program("tracegate-agent"), mailbox::agent_file);
  bundle.add_program_as(helper_program("tracegate-workload"),
                        fs::path(mailbox::folder) / "tracegate-workload");
  // system() and popen() run it, and some programs crash if they cannot.
  bundle.carry("/bin/sh");
  return bundle;
}

}  // namespace tracegate
