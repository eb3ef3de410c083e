#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

#include "base/files.h"

namespace tracegate {

// Compares a whole report with its file in report/snapshots/. UPDATE_SNAPSHOTS=1 rewrites the file.
inline void expect_snapshot(const std::string& name, const std::string& report) {
  const fs::path path = fs::path(SOURCE_DIR) / "tests/report/snapshots" / name;
  if (std::getenv("UPDATE_SNAPSHOTS") != nullptr) write_file_atomically(path, report);
  EXPECT_EQ(report, read_file(path)) << name;
}

}  // namespace tracegate
