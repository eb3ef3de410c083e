#include "probe/input/pasted_text.h"

#include <fmt/format.h>

#include <array>

namespace tracegate {
namespace {

constexpr std::array<Lookalike, 10> lookalikes{{
    {"\u2018", '\'', "a curly quote"},
    {"\u2019", '\'', "a curly quote"},
    {"\u201c", '"', "a curly quote"},
    {"\u201d", '"', "a curly quote"},
    {"\u201e", '"', "a curly quote"},
    {"\u2013", '-', "an en dash"},
    {"\u2014", '-', "an em dash"},
    {"\u2212", '-', "a minus sign"},
    {"\u00a0", ' ', "a no-break space"},
    {"\u202f", ' ', "a no-break space"},
}};

}  // namespace

Remark Lookalike::remark(const Span& span) const {
  const std::string fix = is_quote()     ? fmt::format("write straight quotes ({})", plain)
                          : plain == '-' ? "write a plain hyphen (-), or two before a long option"
                                         : "write a plain space";
  return {span, fmt::format("this is {}, probably pasted from a web page", name), {fix}};
}

const Lookalike* lookalike_at(std::string_view text) {
  for (const Lookalike& lookalike : lookalikes) {
    if (text.starts_with(lookalike.text)) return &lookalike;
  }
  return nullptr;
}

std::optional<Remark> find_lookalike(const SourcedText& text, std::string_view plain) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    const Lookalike* found = lookalike_at(std::string_view(text.text()).substr(at));
    if (found != nullptr && plain.find(found->plain) != npos) return found->remark(text.span(at, 1));
  }
  return std::nullopt;
}

}  // namespace tracegate
