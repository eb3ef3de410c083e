#pragma once

#include <gmock/gmock.h>

#include "judge/judge.h"
#include "model/names.h"
#include "support/results.h"

namespace tracegate {

class Judging : public testing::Test {
 protected:
  void use(const KernelRun& kernel) { before = now = made_up::result(kernel); }
  Cell& control() { return now.cells[0]; }
  Cell& traced() { return now.cells[1]; }

  static void set(Cell& cell, const std::string& name, double value, double margin = 0) {
    cell.metrics[name] = made_up::figure(value, cell.metrics[name].unit, margin);
  }
  std::string judged(const Cell& cell) {
    judge(now, {made_up::baselines_of(before), "baselines", !before.cells.empty()}, false);
    return std::string(name_of(cell.judgement.status)) +
           (cell.judgement.reason.empty() ? "" : ": " + cell.judgement.reason);
  }

  Result before = made_up::result();
  Result now = made_up::result();
};

}  // namespace tracegate
