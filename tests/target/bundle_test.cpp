#include "target/bundle.h"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include <cstring>

#include "base/error.h"
#include "base/programs.h"
#include "sys/elf_file.h"
#include "sys/mailbox.h"

namespace tracegate {
namespace {

class Bundles : public testing::Test {
 protected:
  fs::path write(const fs::path& name, std::string_view contents) const {
    write_file_atomically(folder / name, contents);
    return folder / name;
  }
  bool has(const fs::path& path) const { return bundle.entries().contains(folder / path); }
  bool has_program(const char* name) const { return has(fs::canonical(find_program(name, folder).value())); }

  const TempFolder temp;
  const fs::path folder = fs::canonical(temp.path());
  Bundle bundle;
};

TEST_F(Bundles, AFolderBringsAllInItAndNothingBesideIt) {
  write("data/deep/file", "");
  write("beside", "");
  bundle.carry(folder / "data");
  EXPECT_TRUE(has(folder));
  EXPECT_TRUE(has("data/deep/file"));
  EXPECT_FALSE(has("beside"));
}

TEST_F(Bundles, TheLinksThatLeadToAFileComeWithIt) {
  write("real/file", "");
  fs::create_directory_symlink("real", folder / "alias");
  fs::create_symlink("alias/../alias/file", folder / "link");
  bundle.carry(folder / "link");
  EXPECT_EQ(bundle.entries().at(folder / "link").contents, "alias/../alias/file");
  EXPECT_EQ(bundle.entries().at(folder / "alias").contents, "real");
  EXPECT_TRUE(has("real/file"));
}

TEST_F(Bundles, InAFolderLinksToFilesAreFollowedAndOthersOnlyKept) {
  write("data/file", "");
  fs::create_symlink(write("wanted", ""), folder / "data/to-file");
  fs::create_directory_symlink(write("source/large", "").parent_path(), folder / "data/to-folder");
  fs::create_symlink("nowhere", folder / "data/dangling");
  bundle.carry(folder / "data");
  EXPECT_TRUE(has("wanted"));
  EXPECT_TRUE(has("data/to-folder"));
  EXPECT_TRUE(has("data/dangling"));
  EXPECT_FALSE(has("source/large"));
}

TEST_F(Bundles, WhatCannotBeCarriedIsRefused) {
  fs::create_symlink("loop", folder / "loop");
  ASSERT_EQ(mkfifo((folder / "fifo").c_str(), 0600), 0);
  for (const char* path : {"missing", "loop", "fifo", "/proc/version", "/dev/zero"}) {
    EXPECT_THROW(bundle.carry(folder / path), InputError) << path;
  }
  EXPECT_THROW(bundle.carry_command({"./missing"}, folder), InputError);
}

TEST_F(Bundles, AProgramBringsItsLoaderAndLibraries) {
  const fs::path self = fs::read_symlink("/proc/self/exe");
  bundle.carry(self);
  EXPECT_TRUE(has(fs::canonical(ElfFile::open(self)->interpreter())));
  // Every library that this very process has mapped.
  for (const std::string& word : split(read_file("/proc/self/maps"))) {
    EXPECT_TRUE(!contains(word, ".so") || has(word)) << word;
  }
}

TEST_F(Bundles, AShellScriptBringsItsInterpreterAndTheProgramsThatItNames) {
  bundle.carry(write("script", "#!/usr/bin/env sh\nx=$(uname)|sort\n"));
  for (const char* name : {"env", "sh", "uname", "sort"}) EXPECT_TRUE(has_program(name)) << name;
  EXPECT_FALSE(has_program("cat"));
}

TEST_F(Bundles, ACommandBringsTheProgramsAndScriptThatItRuns) {
  write("script", "uname\n");
  bundle.carry_command({"timeout", "5", "sh", "script"}, folder);
  for (const char* name : {"timeout", "sh", "uname"}) EXPECT_TRUE(has_program(name)) << name;
  EXPECT_TRUE(has("script"));
}

TEST_F(Bundles, ThePayloadHoldsEveryEntryWhateverTheBufferSize) {
  bundle.carry(write("file", "the file's contents"));
  bundle.add_text("/request", "{}");
  const auto payload = [&](std::size_t buffer_size) {
    PayloadStream stream(bundle);
    std::string all;
    std::string buffer(buffer_size, '\0');
    while (const std::size_t size = stream.fill(buffer)) all.append(buffer, 0, size);
    return all;
  };
  std::string bytes = payload(1 << 16);
  EXPECT_EQ(payload(7), bytes);

  std::map<std::string, std::string> files;
  for (mailbox::Entry entry{}; bytes.size() >= sizeof entry;) {
    std::memcpy(&entry, bytes.data(), sizeof entry);
    const std::size_t start = sizeof entry + entry.path_size;
    files[bytes.substr(sizeof entry, entry.path_size)] = bytes.substr(start, entry.contents_size);
    bytes.erase(0, start + entry.contents_size);
  }
  EXPECT_EQ(files.size(), bundle.entries().size());
  EXPECT_EQ(files[folder / "file"], "the file's contents");
  EXPECT_EQ(files["/request"], "{}");
}

}  // namespace
}  // namespace tracegate
