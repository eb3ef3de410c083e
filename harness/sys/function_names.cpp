#include "sys/function_names.h"

#include <cxxabi.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <tuple>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

namespace tracegate {
namespace {

// Whether `word` stands at that place, and is no part of a longer name.
bool is_keyword_at(std::string_view text, std::size_t at, std::string_view word) {
  const auto is_in_name = [&](std::size_t index) {
    return index < text.size() &&
           (std::isalnum(static_cast<unsigned char>(text[index])) != 0 || text[index] == '_');
  };
  return text.substr(at).starts_with(word) && (at == 0 || !is_in_name(at - 1)) &&
         !is_in_name(at + word.size());
}

// "void a::b<int>(char) const" is "a::b".
std::string bare_cpp_name(std::string_view signature) {
  std::string name;
  int depth = 0;
  for (std::size_t i = 0; i < signature.size(); ++i) {
    const std::string_view rest = signature.substr(i);
    if (depth == 0 && is_keyword_at(signature, i, "operator")) {
      return name + std::string(rest.substr(0, rest.find('(', std::string_view("operator(").size())));
    }
    if (contains("<({[", rest.substr(0, 1))) {
      ++depth;
    } else if (contains(">)}]", rest.substr(0, 1))) {
      --depth;
    } else if (depth == 0 && rest[0] == ' ' && is_keyword_at(signature, i + 1, "const")) {
      i += std::string_view("const").size();
    } else if (depth == 0 && rest[0] == ' ') {
      if (!rest.starts_with(" &")) name.clear();
    } else if (depth == 0 && rest[0] != '&' && !(rest[0] == ':' && (name.empty() || name.ends_with("::")))) {
      name += rest[0];
    }
  }
  return name;
}

}  // namespace

std::string source_function(std::string_view symbol) {
  constexpr std::string_view bpf_prefix = "bpf_prog_";
  constexpr std::size_t hash_size = 16;
  if (symbol.starts_with(bpf_prefix) && symbol.size() > bpf_prefix.size() + hash_size + 1 &&
      parse_unsigned(symbol.substr(bpf_prefix.size(), hash_size), 16)) {
    symbol.remove_prefix(bpf_prefix.size() + hash_size + 1);
  }
  if (symbol.starts_with("bpf_trampoline_") && parse_unsigned(symbol.substr(15, 1))) return "bpf_trampoline";
  std::string name(symbol.substr(0, symbol.find('.', 1)));
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, decltype(&std::free)> signature(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  const std::string bare = signature ? bare_cpp_name(signature.get()) : "";
  return bare.empty() ? name : bare;
}

std::string place_function(std::string_view function, std::string_view place) {
  std::string name = place.empty() ? std::string(function)
                                   : fmt::format("{}{}[{}]", function, function.empty() ? "" : " ", place);
  // Semicolons divide the functions of a stack.
  std::replace(name.begin(), name.end(), ';', ',');
  return name;
}

FileFunctions::FileFunctions(const std::string& path) : place_(fs::path(path).filename()) {
  try {
    if (const auto elf = ElfFile::open(path)) functions_ = elf->symbols();
  } catch (const SystemError&) {
    return;
  }
  std::erase_if(functions_, [](const ElfSymbol& symbol) { return !symbol.is_function || symbol.size == 0; });
  // Of several names for one function, the plainest: read, not __read or __libc_read.
  const auto rank = [](const ElfSymbol& symbol) {
    return std::tuple(symbol.file_offset, symbol.name.find_first_not_of('_'), symbol.name.size(),
                      std::string_view(symbol.name));
  };
  std::sort(functions_.begin(), functions_.end(),
            [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
  functions_.erase(std::unique(functions_.begin(), functions_.end(),
                               [](const auto& a, const auto& b) { return a.file_offset == b.file_offset; }),
                   functions_.end());
}

std::string FileFunctions::name_at(std::uint64_t file_offset) const {
  const auto next = std::partition_point(functions_.begin(), functions_.end(), [&](const ElfSymbol& symbol) {
    return symbol.file_offset <= file_offset;
  });
  const bool is_known = next != functions_.begin() && file_offset < next[-1].file_offset + next[-1].size;
  return place_function(is_known ? source_function(next[-1].name) : "", place_);
}

// "7ffff7dfd000-7ffff7f52000 r-xp 00026000 00:02 41    /usr/lib/libc.so.6"
std::vector<Mapping> executable_mappings(std::string_view maps) {
  std::vector<Mapping> mappings;
  for (const std::string& line : split(maps, "\n")) {
    const Strings words = split(line);
    if (words.size() < 5 || !contains(words[1], "x")) continue;
    const std::size_t dash = words[0].find('-');
    mappings.push_back({parse_unsigned(words[0].substr(0, dash), 16).value_or(0),
                        parse_unsigned(words[0].substr(dash + 1), 16).value_or(0),
                        parse_unsigned(words[2], 16).value_or(0),
                        line.substr(std::min(line.find_first_of("/["), line.size()))});
  }
  return mappings;
}

}  // namespace tracegate
