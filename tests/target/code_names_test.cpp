#include "target/guest/code_names.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace tracegate {
namespace {

// Files that start as ELF does, with one byte of code at each of some offsets. They have no symbols.
class UserCode : public testing::Test {
 protected:
  void add_file(const char* name, const std::map<std::size_t, char>& code) {
    std::string contents = std::string("\177ELF").append(4092, '\0');
    for (const auto& [offset, byte] : code) contents[offset] = byte;
    write_file_atomically(temp.path() / name, contents);
    files.carry(temp.path() / name);
  }

  Strings names_of(const std::vector<plugin::BlockRecord>& blocks) const {
    return name_blocks(blocks, {"", {}, files, x86_64_architecture()});
  }

  static plugin::BlockRecord block(std::uint64_t address, std::uint8_t byte) {
    return {.address = address, .memory_page = 7, .size = 1, .bytes = {byte}};
  }

  const TempFolder temp;
  Bundle files;
};

TEST_F(UserCode, APageIsKnownByItsBlocksAtAllAddresses) {
  add_file("a", {{0x100, 'r'}});
  add_file("b", {{0x100, 'r'}, {0x200, 's'}});
  EXPECT_THAT(names_of({block(0x5100, 'r'), block(0x9200, 's')}), testing::ElementsAre("[b]", "[b]"));
}

TEST_F(UserCode, MemoryMayHoldSeveralPagesInTurn) {
  add_file("a", {{0x100, 'r'}});
  add_file("b", {{0x100, 's'}});
  EXPECT_THAT(names_of({block(0x5100, 'r'), block(0x9100, 's')}), testing::ElementsAre("[a]", "[b]"));
}

}  // namespace
}  // namespace tracegate
