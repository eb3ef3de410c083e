// The parts of base/ that work on strings alone: text, units and diagnostic.

#include "base/text.h"

#include <gtest/gtest.h>

#include "base/diagnostic.h"
#include "base/units.h"

namespace tracegate {
namespace {

using namespace std::chrono_literals;

TEST(Text, TrimsSplitsAndJoins) {
  EXPECT_EQ(trim(" \ta b\r\n"), "a b");
  EXPECT_EQ(trim(" \n"), "");
  EXPECT_EQ(split("  a\tb \n"), (Strings{"a", "b"}));
  EXPECT_EQ(split(":a::b c", ":"), (Strings{"a", "b c"}));
  EXPECT_EQ(join({"", "a", "b"}, ", "), ", a, b");
  EXPECT_EQ(to_lower("Ab-É"), "ab-É");
}

TEST(Text, LastLinesSkipBlankOnes) {
  EXPECT_EQ(last_lines("a\r\nb\r\n\r\n \t\nc\n", 2), "b\nc");
  EXPECT_EQ(last_lines("  a\n", 5), "  a");
}

TEST(Text, ParsesOnlyWholeUnsignedNumbers) {
  EXPECT_EQ(parse_unsigned("42"), 42U);
  EXPECT_EQ(parse_unsigned("ff", 16), 255U);
  for (const char* bad : {"", "-1", " 1", "1x", "18446744073709551616"}) {
    EXPECT_EQ(parse_unsigned(bad), std::nullopt) << bad;
  }
}

TEST(Text, SuggestsOnlyWhatIsClose) {
  const Strings words{"read", "open", "page-fault"};
  EXPECT_EQ(nearest("raed", words), "read");
  EXPECT_EQ(nearest("PAGE_FAULTS", words), "page-fault");
  EXPECT_EQ(suggest("opn", words), "did you mean 'open'?");
  EXPECT_EQ(suggest("fork", words), "expected one of: read, open, page-fault");
}

TEST(Text, PrintableEscapesControlsAndBadUtf8) {
  EXPECT_EQ(printable("é日😀\n\t"), "é日😀\n ");
  EXPECT_EQ(printable("\x1b[0m\x7f"), R"(\x1b[0m\x7f)");
  EXPECT_EQ(printable("\xc0\xaf \xed\xa0\x80 \xe6\x97"), R"(\xc0\xaf \xed\xa0\x80 \xe6\x97)");
}

TEST(Text, PlainNamesAreSafeFileNames) {
  for (const char* good : {"debian-6.12", "two words", "größe"}) EXPECT_TRUE(is_plain_name(good)) << good;
  for (const char* bad : {"", "..", "a/b", " a", "a\tb", "a\nb"}) EXPECT_FALSE(is_plain_name(bad)) << bad;
  EXPECT_FALSE(is_plain_name(std::string(201, 'a')));
}

TEST(Text, ShellWordsAreQuotedOnlyWhereNeeded) {
  EXPECT_EQ(shell_words({"ls", "-l", "", "a b", "it's"}), R"(ls -l '' 'a b' 'it'\''s')");
}

TEST(Units, ParsesANumberAndItsUnit) {
  const Quantity quantity = parse_quantity(" 1.5 US ").value();
  EXPECT_EQ(quantity.number, 1.5);
  EXPECT_EQ(quantity.unit, "us");
  EXPECT_EQ(to_nanoseconds(quantity), 1500);
  EXPECT_EQ(to_nanoseconds({1, "%"}), std::nullopt);
  for (const char* bad : {"", "%", "-1%", "1,5%", "1 000ns", "1.2.3", "nan", "inf%", "1e999"}) {
    EXPECT_FALSE(parse_quantity(bad).has_value()) << bad;
  }
}

TEST(Units, ParsesDurations) {
  EXPECT_EQ(parse_duration("500ms"), 500ms);
  EXPECT_EQ(parse_duration("2m"), 2min);
  EXPECT_EQ(parse_duration("1.5"), 1500ms);
  EXPECT_EQ(parse_duration("1 week"), std::nullopt);
  EXPECT_EQ(parse_duration("1e30s"), std::nullopt);
}

TEST(Units, FormatsNumbersAndPercentages) {
  EXPECT_EQ(format_number(0), "0");
  EXPECT_EQ(format_number(0.002), "0.002");
  EXPECT_EQ(format_number(12.54), "12.5");
  EXPECT_EQ(format_number(99.99), "100");
  EXPECT_EQ(format_number(-1234567.8), "-1,234,568");
  EXPECT_EQ(format_number(-1e-9), "0");
  EXPECT_EQ(format_percent(0.015), "1.5%");
  EXPECT_EQ(format_percent(-0.00012), "-0.012%");
}

// The source line and the underline.
std::string excerpt(const std::string& line, std::size_t column, std::size_t length) {
  const std::string text = Diagnostic{"f", {1, column, length}, line, "bad"}.render();
  return text.substr(text.find('\n') + 1);
}

TEST(Diagnostic, ShowsPlaceLineUnderlineAndHints) {
  const Diagnostic diagnostic{"a.toml", {3, 5, 4}, "x = oops # y", "bad value", {"one", "", "two"}};
  EXPECT_EQ(diagnostic.render(), R"(a.toml:3:5: error: bad value
  x = oops # y
      ^~~~
hint: one
hint: two)");
}

TEST(Diagnostic, MayConcernTheWholeFile) {
  EXPECT_EQ((Diagnostic{.file = "a.toml", .message = "bad"}.render()), "a.toml: error: bad");
}

TEST(Diagnostic, UnderlineFollowsWhatTheTerminalShows) {
  EXPECT_EQ(excerpt("\t\tab", 3, 2), "    ab\n    ^~");
  EXPECT_EQ(excerpt("éé ab", 4, 2), "  éé ab\n     ^~");
  EXPECT_EQ(excerpt("日本 語x", 4, 2), "  日本 語x\n       ^~~");
  EXPECT_EQ(excerpt("e\u0301 x", 4, 1), "  e\u0301 x\n    ^");
  EXPECT_EQ(excerpt("\x1b x", 3, 1), "  \\x1b x\n       ^");
}

TEST(Diagnostic, UnderlineStopsAtTheEndOfTheLine) {
  EXPECT_EQ(excerpt("abc", 2, std::string::npos), "  abc\n   ^~");
  EXPECT_EQ(excerpt("abc", 9, 1), "  abc\n     ^");
}

TEST(Diagnostic, ShowsOnlyTheNearPartOfALongLine) {
  EXPECT_EQ(
      excerpt(std::string(500, 'a') + "X" + std::string(500, 'b'), 501, 1),
      "  ..." + std::string(60, 'a') + "X" + std::string(59, 'b') + "...\n" + std::string(65, ' ') + "^");
}

TEST(Diagnostic, EscapesTheUsersText) {
  EXPECT_EQ((Diagnostic{.file = "\x1b", .message = "a\nb", .hints = {"\xff"}}.render()),
            "\\x1b: error: a\\nb\nhint: \\xff");
}

TEST(Faults, JoinsInputErrorsAndLetsOthersThrough) {
  Faults faults;
  EXPECT_NO_THROW(faults.raise_if_any());
  faults.attempt([] { throw InputError("one"); });
  faults.attempt([] { throw InputError("two"); });
  EXPECT_THROW(faults.attempt([] { throw Unsupported("three"); }), Unsupported);
  try {
    faults.raise_if_any();
    ADD_FAILURE() << "nothing was thrown";
  } catch (const InputError& error) {
    EXPECT_STREQ(error.what(), "one\ntwo");
  }
}

}  // namespace
}  // namespace tracegate
