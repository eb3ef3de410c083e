#pragma once

#include "probe/probe.h"

namespace tracegate {

// Fills in `probe` from its source, a TOML file in its folder. Throws an InputError.
void read_toml_probe(Probe& probe);

// Whether the path is a regular file that starts like an ELF file. A pipe is left unread.
bool is_elf_file(const fs::path& path);

}  // namespace tracegate
