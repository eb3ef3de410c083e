#pragma once

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "workload/driver.h"

namespace tracegate {

// A child process that plays the other end of an operation. Its CPU time is part of the cost.
class Partner {
 public:
  template <typename Serve>
  Partner(Driver& driver, Serve serve) : pid_(checked(fork(), "fork")) {
    if (pid_ == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      close(order_fd);
      serve();
      _exit(0);
    }
    driver.count_partner(pid_);
  }
  Partner(const Partner&) = delete;
  Partner& operator=(const Partner&) = delete;
  ~Partner() {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

 private:
  pid_t pid_;
};

}  // namespace tracegate
