#pragma once

#include <map>
#include <string>
#include <vector>

#include "probe/probe.h"

namespace tracegate {

// A reason why a word may not be what its author meant. It matters only if the word reaches tracefs.
struct Doubt {
  enum class Kind {
    unset,     // a variable expanded to nothing
    computed,  // only running the recipe would tell
    joined,    // a backslash and a newline in single quotes were dropped
  };
  Kind kind = Kind::computed;
  Remark remark;
  std::string variable;
};

// A word after expansion, or the output of a command.
struct Word {
  SourcedText text;
  Span span;  // as it was written
  std::vector<Doubt> doubts;
  std::size_t known = std::string::npos;  // the bytes before the first unset or computed part
  bool vanished = false;                  // unquoted and empty: a shell would not pass it on
  bool is_pattern = false;                // has an unquoted *, ?, [ or {

  static Word computed(Remark why);
  const std::string& str() const { return text.text(); }
  // Of a command's first word: the program, without its folder.
  std::string program_name() const { return str().substr(str().rfind('/') + 1); }
  const Doubt* find(Doubt::Kind kind) const;
  void add(const Doubt& doubt);
  void append(const Word& other);
};
using Words = std::vector<Word>;

struct Variable {
  Word value;
  bool exported = false;
};
using Variables = std::map<std::string, Variable>;

// Removes quotes and expands variables. Throws Unclear once a recipe has expanded to more than 4 MiB.
class Expander {
 public:
  explicit Expander(const Variables& variables) : variables_(variables) {}

  // An unquoted variable may give several words.
  Words fields(const SourcedText& written) { return expand(written, Mode::fields); }
  Word one_word(const SourcedText& written) { return expand(written, Mode::one_word).front(); }
  Word here_document(const SourcedText& body) { return expand(body, Mode::here_document).front(); }
  // Counts other copying against the same limit.
  void charge(std::size_t bytes, const Span& span);

 private:
  enum class Mode { fields, one_word, here_document };
  Words expand(const SourcedText& written, Mode mode);
  // These start at the `$`, and leave `at` after what they have read.
  Word substitution(const SourcedText& written, std::size_t& at);
  Word braced(const SourcedText& inner, const Span& span);
  Word value_of(const std::string& name, const Span& span);

  const Variables& variables_;
  std::size_t spent_ = 0;
  int depth_ = 0;
};

// Turns \n, \t, \x41 and the like into their characters. False if \c cut the text short.
bool decode_escapes(SourcedText& text);

}  // namespace tracegate
