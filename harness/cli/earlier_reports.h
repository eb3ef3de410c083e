#pragma once

// A command that fails before it has written its reports must not leave an earlier run's in their place: a CI
// job would upload that verdict as its own. They are renamed, and removed once their successors are there.

#include "base/files.h"
#include "base/text.h"

namespace tracegate {

// Goes by the words of the command line themselves, since they may not parse. A file that one names stays.
void set_earlier_reports_aside(const Strings& words);

// Where a report lies meanwhile.
fs::path set_aside_name(const fs::path& report);

}  // namespace tracegate
