#pragma once

#include "arch/architecture.h"

namespace tracegate::x86_64 {

std::optional<BootHeader> bzimage_header(std::string_view start);
std::string_view bzimage_payload(std::string_view image);

}  // namespace tracegate::x86_64
