#pragma once

#include <span>
#include <string_view>

#include "arch/architecture.h"
#include "base/text.h"
#include "model/code_map.h"
#include "plugin/records.h"
#include "target/bundle.h"

namespace tracegate {

struct GuestCode {
  std::string_view kernel_symbols;
  std::span<const CodeRange> ranges;
  const Bundle& files;
  const Architecture& architecture;
};

// The function of each block, as a profile names it. Naming a page of user space takes a search of the files,
// so if `wanted` is given, by block, a page with no wanted block is left unnamed.
Strings name_blocks(std::span<const plugin::BlockRecord> blocks, const GuestCode& code,
                    const std::vector<bool>& wanted = {});

}  // namespace tracegate
