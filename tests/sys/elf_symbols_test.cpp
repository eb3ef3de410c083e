#include <gmock/gmock.h>

#include "base/files.h"
#include "sys/elf_file.h"

namespace tracegate {
namespace {

using testing::IsEmpty;
using testing::SizeIs;

constexpr std::string_view function_bytes = "\xb8\x41\x42\x43\x44\xc3";

ElfFile open_elf(const char* path) {
  return ElfFile::open(path).value();
}

std::vector<ElfSymbol> named(const ElfFile& file, std::string_view name) {
  std::vector<ElfSymbol> symbols = file.symbols();
  std::erase_if(symbols, [&](const ElfSymbol& symbol) { return symbol.name != name; });
  return symbols;
}

TEST(ElfSymbols, OffsetsLeadToTheCodeInEveryKindOfFile) {
  for (const char* path : {SUBJECT_PIE, SUBJECT_FIXED, SUBJECT_SHARED, SUBJECT_OBJECT}) {
    SCOPED_TRACE(path);
    const ElfFile file = open_elf(path);
    const std::vector<ElfSymbol> found = named(file, "subject_function");
    ASSERT_THAT(found, SizeIs(1));
    EXPECT_EQ(read_file(path).substr(found[0].file_offset, found[0].size), function_bytes);
    EXPECT_TRUE(found[0].is_function);
    EXPECT_FALSE(found[0].is_indirect);
    EXPECT_GT(found[0].file_offset, 0U);
    EXPECT_TRUE(named(file, "local_function").at(0).is_function);
    EXPECT_TRUE(named(file, "chosen_function").at(0).is_indirect);
    EXPECT_EQ(named(file, "zeroed_data").at(0).file_offset, 0U);
    EXPECT_THAT(named(file, "__libc_start_main"), IsEmpty());

    const ElfSymbol data = named(file, "__tracepoint_subject_event").at(0);
    EXPECT_FALSE(data.is_function);
  }
}

TEST(ElfSymbols, TheDefaultVersionComesFirst) {
  const ElfFile file = open_elf(SUBJECT_SHARED);
  const std::vector<ElfSymbol> versions = named(file, "versioned");
  ASSERT_THAT(versions, SizeIs(2));
  EXPECT_EQ(versions[0].file_offset, named(file, "new_form").at(0).file_offset);
  EXPECT_EQ(versions[1].file_offset, named(file, "old_form").at(0).file_offset);
}

TEST(ElfSymbols, MarkersLeadToTheirNopAndSemaphore) {
  for (const char* path : {SUBJECT_PIE, SUBJECT_FIXED, SUBJECT_SHARED}) {
    SCOPED_TRACE(path);
    const std::vector<UsdtMarker> markers = open_elf(path).usdt_markers();
    ASSERT_THAT(markers, SizeIs(1));
    EXPECT_EQ(markers[0].provider, "subject");
    EXPECT_EQ(markers[0].name, "step");
    EXPECT_EQ(read_file(path).substr(markers[0].file_offset, 1), "\x90");
    EXPECT_EQ(read_file(path).substr(markers[0].semaphore_offset, 2), "\x3a\x5e");
  }
}

TEST(ElfSymbols, SectionsAndDwarf) {
  EXPECT_STREQ(open_elf(SUBJECT_PIE).section(".BTF").c_str(), "some types");
  EXPECT_EQ(open_elf(SUBJECT_PIE).section(".bss"), "");
  EXPECT_EQ(open_elf(SUBJECT_PIE).section(".absent"), "");
  EXPECT_TRUE(open_elf(SUBJECT_PIE).has_dwarf());
  EXPECT_FALSE(open_elf(SUBJECT_FIXED).has_dwarf());
}

TEST(ElfSymbols, ReadsFromMemory) {
  EXPECT_EQ(ElfFile::from_memory(read_file(SUBJECT_PIE)).value().symbols().size(),
            open_elf(SUBJECT_PIE).symbols().size());
  EXPECT_FALSE(ElfFile::from_memory(""));
  EXPECT_FALSE(ElfFile::from_memory("#!/bin/sh\n"));
}

TEST(ElfSymbols, DamageIsSurvived) {
  const std::string whole = read_file(SUBJECT_SHARED);
  for (std::size_t at = 0; at < whole.size(); at += 29) {
    std::string changed = whole;
    changed[at] = '\xff';
    for (const std::string& contents : {changed, whole.substr(0, at)}) {
      const auto file = ElfFile::from_memory(contents);
      if (!file) continue;
      EXPECT_LE(file->symbols().size() + file->usdt_markers().size(), whole.size());
      EXPECT_LE(file->section(".BTF").size(), whole.size());
    }
  }
}

}  // namespace
}  // namespace tracegate
