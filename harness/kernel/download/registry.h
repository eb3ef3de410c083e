#pragma once

// OCI registries, through skopeo. It knows their logins, mirrors, certificates and signature policies, and
// checks each part of an image against its digest.

#include <string>
#include <vector>

#include "cache/cache.h"

namespace tracegate {

// "sha256:HEX" of what a tag names now. `repository` is REGISTRY/IMAGE.
std::string digest_of_tag(const std::string& repository, const std::string& tag, const Notify& notify);

// Downloads the image for Linux on the architecture into a folder. Returns its layers, the lowest first.
std::vector<fs::path> download_layers(const std::string& repository, const std::string& digest,
                                      const std::string& architecture, const fs::path& folder,
                                      const Notify& notify);

}  // namespace tracegate
