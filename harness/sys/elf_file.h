#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/fd.h"

struct Elf;

namespace tracegate {

class ElfFile {
 public:
  // Nothing if the file is not ELF.
  static std::optional<ElfFile> open(const std::string& path);

  // Whether it is code for this machine that needs shared libraries.
  bool is_dynamic() const;
  // The dynamic loader that it asks for, or "".
  std::string interpreter() const;
  bool has_note(std::string_view owner, unsigned type) const;

 private:
  struct Closer {
    void operator()(Elf* elf) const;
  };

  Fd file_;
  std::unique_ptr<Elf, Closer> elf_;
};

}  // namespace tracegate
