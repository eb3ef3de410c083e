#pragma once

// Which of Debian's releases a kernel is taken from.
//
// Several releases build one series, each with its own compiler and so with its own costs: 6.1 is in Debian
// 11 and 12, and 6.12 in Debian 12 and 13. Baselines are shared between machines, so the choice must depend
// neither on the host nor on which release was updated last. It is the oldest release from Debian 12 on that
// has the kernel. Debian 11 gives only the series before Debian 12's own.

#include <functional>
#include <string>

#include "base/text.h"
#include "kernel/debian/archive.h"

namespace tracegate {

// "stable" and the like, oldest first.
const Strings& debian_release_aliases();
bool is_known_debian_release(const std::string& codename);

// Every release that the mirror may have, oldest first.
Strings all_debian_releases(DebianArchive& archive);
// The suites that make up a release.
Strings debian_suites(const std::string& codename);
// Whether kernels of a series, such as "6.12", are taken from this release.
bool gives_series(const std::string& codename, const std::string& series);

// The linux-* packages of the first release that gives the series, and whose packages suffice. None if there
// is no such release. It reads no more of the archive than it must.
DebianPackages first_sufficient_release(DebianArchive& archive, const std::string& series,
                                        const Notify& notify,
                                        const std::function<bool(const DebianPackages&)>& suffices);

}  // namespace tracegate
