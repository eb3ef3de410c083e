// The parts of base/ that touch the file system: files, hash, text_file and programs.

#include "base/files.h"

#include <gtest/gtest.h>

#include <cstdlib>

#include "base/hash.h"
#include "base/programs.h"
#include "base/text_file.h"

namespace tracegate {
namespace {

using namespace std::string_view_literals;
using Paths = std::vector<fs::path>;

class Files : public testing::Test {
 protected:
  fs::path write(const fs::path& name, std::string_view contents) const {
    write_file_atomically(folder / name, contents);
    return folder / name;
  }

  const TempFolder temp;
  const fs::path folder = temp.path();
};

TEST_F(Files, WritingCreatesFoldersAndReplacesContents) {
  write("a/b", "the old contents");
  EXPECT_EQ(read_file(write("a/b", "new\0"sv)), "new\0"sv);
  EXPECT_EQ(list_folder(folder / "a"), Paths{folder / "a/b"});
}

TEST_F(Files, AFailedWriteLeavesNothingBehind) {
  create_folder(folder / "taken");
  EXPECT_THROW(write("taken", "x"), SystemError);
  EXPECT_EQ(list_folder(folder), Paths{folder / "taken"});
}

TEST_F(Files, AMissingFileCannotBeRead) {
  EXPECT_THROW(read_file(folder / "missing"), SystemError);
  EXPECT_EQ(try_read_file(folder / "missing"), std::nullopt);
}

TEST_F(Files, FoldersAreListedByName) {
  for (const char* name : {"b", "c", "a"}) write(name, "");
  EXPECT_EQ(list_folder(folder), (Paths{folder / "a", folder / "b", folder / "c"}));
  EXPECT_EQ(list_folder(folder / "missing"), Paths{});
}

TEST_F(Files, ATempFolderGoesWithAllThatItHolds) {
  {
    const TempFolder inner(folder);
    write(inner.path() / "a/b", "x");
    EXPECT_EQ(list_folder(folder), Paths{inner.path()});
  }
  EXPECT_EQ(list_folder(folder), Paths{});
}

using Hash = Files;

TEST_F(Hash, IsXxh3OfTheWholeFile) {
  EXPECT_EQ(hash_text(""), "2d06800538d394c2");
  const std::string large(200'000, 'x');
  EXPECT_EQ(hash_file(write("large", large)), hash_text(large));
  EXPECT_NE(hash_file(write("larger", large + "x")), hash_text(large));
}

class TextFiles : public Files {
 protected:
  std::string text_of(std::string_view bytes) const { return read_text_file(write("f", bytes)).text; }

  // The diagnostic, from after the file's name.
  static std::string refusal(const fs::path& path) {
    try {
      read_text_file(path);
    } catch (const InputError& error) {
      return std::string(error.what()).substr(path.native().size());
    }
    return "accepted";
  }
};

TEST_F(TextFiles, EveryEditorsFormReadsAlike) {
  EXPECT_EQ(text_of("a\nb"), "a\nb\n");
  EXPECT_EQ(text_of("\ufeffa\r\nb\r\n"), "a\nb\n");
  EXPECT_EQ(text_of("a\rb\r"), "a\nb\n");
  EXPECT_EQ(text_of(""), "");
}

TEST_F(TextFiles, Utf16IsDecoded) {
  EXPECT_EQ(text_of("\xff\xfex\0\xe9\0\xe5\x65\x3d\xd8\0\xde\r\0\n\0"sv), "xé日😀\n");
  EXPECT_EQ(text_of("\xfe\xff\0x\0\xe9\x65\xe5\xd8\x3d\xde\0"sv), "xé日😀\n");
}

TEST_F(TextFiles, DamagedUtf16IsRefused) {
  for (const std::string_view bytes : {"\xff\xfex"sv, "\xff\xfex\0\x3d\xd8"sv, "\xff\xfe\x3d\xd8x\0"sv})
    EXPECT_EQ(refusal(write("f", bytes)),
              ": error: the file has a broken UTF-16 character\nhint: save the file as UTF-8");
}

TEST_F(TextFiles, OtherEncodingsAreRefused) {
  EXPECT_EQ(refusal(write("f", "é\n# caf\xe9!\n")), R"(:2:6: error: this is not printable UTF-8
  # caf\xe9!
       ^~~~
hint: save the file as UTF-8)");
  EXPECT_EQ(refusal(write("f", "x\0y\0"sv)),
            ": error: this is not a text file: it holds NUL bytes\nhint: save the file as UTF-8");
}

TEST_F(TextFiles, SizeIsLimited) {
  const std::string most(TextFile::size_limit, '\n');
  EXPECT_EQ(text_of(most).size(), most.size());
  EXPECT_EQ(refusal(write("f", most + "\n")), ": error: the file is larger than the limit of 1 MiB");
}

TEST_F(TextFiles, AnUnreadableFileIsBadInput) {
  EXPECT_EQ(refusal(folder / "missing"), ": error: cannot read the file: No such file or directory");
  EXPECT_EQ(refusal(folder), ": error: cannot read the file: Is a directory");
}

TEST_F(TextFiles, LinesCountFromOne) {
  const TextFile file = read_text_file(write("f", "a\n\nc"));
  EXPECT_EQ(file.line(0), "");
  EXPECT_EQ(file.line(1), "a");
  EXPECT_EQ(file.line(3), "c");
  EXPECT_EQ(file.line(9), "");
}

TEST_F(TextFiles, OnlyCurlyQuotesGetTheirHint) {
  EXPECT_EQ(curly_quote_hint("a = “b”"), "this line has curly quotes; write straight ones (\")");
  EXPECT_EQ(curly_quote_hint("a = \"é\""), "");
}

class Programs : public Files {
 protected:
  void SetUp() override {
    if (const char* path = std::getenv("PATH")) saved_path_ = path;
    setenv("PATH", join({folder / "first", folder / "second"}, ":").c_str(), 1);
  }
  void TearDown() override { setenv("PATH", saved_path_.c_str(), 1); }

  fs::path install(const fs::path& name) const {
    fs::permissions(write(name, "#!/bin/sh\n"), fs::perms::owner_all);
    return folder / name;
  }

 private:
  std::string saved_path_;
};

TEST_F(Programs, TheFirstExecutableFileOnPathWins) {
  install("second/both");
  EXPECT_EQ(find_program("both", "/"), folder / "second/both");
  write("first/both", "not executable");
  EXPECT_EQ(find_program("both", "/"), folder / "second/both");
  install("first/both");
  EXPECT_EQ(find_program("both", "/"), folder / "first/both");
}

TEST_F(Programs, OnlyANameWithASlashStartsAtTheFolder) {
  const fs::path tool = install("tool");
  EXPECT_EQ(find_program("./tool", folder), tool);
  EXPECT_EQ(find_program("../tool", folder / "first"), tool);
  EXPECT_EQ(find_program(tool.native(), "/elsewhere"), tool);
  EXPECT_EQ(find_program("tool", folder), std::nullopt);
}

TEST_F(Programs, LinksAreNotResolved) {
  fs::create_symlink(install("tool"), folder / "alias");
  EXPECT_EQ(find_program("./alias", folder), folder / "alias");
}

TEST_F(Programs, AFolderIsNoProgram) {
  create_folder(folder / "first/tool");
  EXPECT_EQ(find_program("tool", folder), std::nullopt);
  EXPECT_EQ(find_program("", folder), std::nullopt);
}

TEST_F(Programs, SbinIsSearchedEvenIfOffPath) {
  EXPECT_EQ(find_program("ldconfig", folder).value_or("").parent_path().filename(), "sbin");
}

}  // namespace
}  // namespace tracegate
