#include "probe/plan/member_path.h"

#include <fmt/format.h>

#include <span>

namespace tracegate {
namespace {

using TypeKind = BtfType::Kind;

// A value: in a register, or in memory at an offset from another value.
struct Place {
  std::string base;
  std::optional<std::uint64_t> offset;
  BtfType type;
  unsigned bits = 0;
  unsigned first_bit = 0;

  std::string fetch() const { return offset ? fmt::format("+{}({})", *offset, base) : base; }
};

Place parameter_place(const SourcedText& name, const std::string& function, const BtfType& prototype) {
  Strings names;
  std::size_t next_register = 1;
  for (const BtfType::Parameter& parameter : prototype.parameters()) {
    if (parameter.name == name.text())
      return {fmt::format("$arg{}", next_register), std::nullopt, parameter.type};
    names.push_back(parameter.name);
    // A struct of up to 16 bytes is passed in registers, and a larger one in none.
    const std::uint64_t size = parameter.type.size();
    next_register += size > 16 ? 0 : (size + 7) / 8;
  }
  Strings hints{"it is declared as " + declaration_of(prototype, function)};
  if (const auto near = nearest(name.text(), names))
    hints.insert(hints.begin(), fmt::format("did you mean '{}'?", *near));
  reject(name, fmt::format("{} has no parameter '{}'", function, name.text()), hints);
}

Place member_place(Place place, const SourcedText& name, bool through_pointer) {
  if ((place.type.kind() == TypeKind::pointer) != through_pointer) {
    reject(name, fmt::format("'{}' is taken from a {}, which needs '{}'", name.text(), place.type.name(),
                             through_pointer ? "." : "->"));
  }
  if (through_pointer) place = {place.fetch(), 0, place.type.target()};
  const auto member = place.type.member(name.text());
  if (!member || !place.offset) {
    reject(name, fmt::format("{} has no member '{}'", place.type.name(), name.text()),
           member_hints(name.text(), place.type));
  }
  // A bit field is read with the whole word that holds it.
  const std::uint64_t word_bits = member->bits > 0 ? member->type.size() * 8 : 8;
  const auto first_bit = static_cast<unsigned>(member->bit_offset % word_bits);
  return {place.base, *place.offset + (member->bit_offset - first_bit) / 8, member->type, member->bits,
          first_bit};
}

Place element_place(Place place, const SourcedText& index) {
  const auto number = parse_number(index.text());
  const TypeKind kind = place.type.kind();
  if (!number || (kind != TypeKind::pointer && kind != TypeKind::array)) {
    reject(index, fmt::format("cannot take element '{}' of a {}", index.text(), place.type.name()));
  }
  if (kind == TypeKind::pointer) place = {place.fetch(), 0, place.type};
  return {place.base, place.offset.value_or(0) + *number * place.type.target().size(), place.type.target()};
}

std::string typed_fetch(const Place& place, const SourcedText& expression, const std::string& asked) {
  const TypeKind kind = place.type.kind();
  if (asked == "string" || asked == "ustring") {
    if ((kind != TypeKind::pointer && kind != TypeKind::array) ||
        !(place.type.target().is_character() || place.type.target().kind() == TypeKind::nothing)) {
      reject(expression, fmt::format("'{}' is a {}, not a string", expression.text(), place.type.name()),
             kind == TypeKind::pointer ? member_hints("name", place.type.target()) : Strings());
    }
    return fmt::format(
        "{}:{}", kind == TypeKind::pointer ? fmt::format("+0({})", place.fetch()) : place.fetch(), asked);
  }
  const std::uint64_t size = place.type.size();
  if (asked.size() > 1) return place.fetch() + ":" + asked;
  if (size > 8 || (size & (size - 1)) != 0 || size == 0) {
    reject(
        expression,
        fmt::format("'{}' is a {}, which is too large to fetch whole", expression.text(), place.type.name()),
        kind == TypeKind::array ? Strings{"add :string, or an index"} : member_hints("", place.type));
  }
  if (place.bits > 0)
    return fmt::format("{}:b{}@{}/{}", place.fetch(), place.bits, place.first_bit, size * 8);
  const char natural = kind != TypeKind::integer ? 'x' : place.type.is_signed() ? 's' : 'u';
  return fmt::format("{}:{}{}", place.fetch(), asked.empty() ? natural : asked[0], size * 8);
}

}  // namespace

Strings listing_hints(const std::string& missing, const Strings& names, const std::string& what) {
  constexpr std::size_t most_listed = 60;
  Strings hints;
  if (const auto near = nearest(missing, names)) hints.push_back(fmt::format("did you mean '{}'?", *near));
  if (names.empty()) return hints;
  const Strings listed(names.begin(),
                       names.begin() + static_cast<std::ptrdiff_t>(std::min(names.size(), most_listed)));
  hints.push_back(fmt::format(
      "{}: {}{}", what, join(listed, ", "),
      listed.size() < names.size() ? fmt::format(" and {} more", names.size() - listed.size()) : ""));
  return hints;
}

Strings member_hints(const std::string& missing, const BtfType& record) {
  Strings names;
  Strings successors;
  for (const BtfType::Member& member : record.members()) {
    names.push_back(member.name);
    if (!missing.empty() && contains(member.name, missing)) {
      successors.push_back(fmt::format("{} ({})", member.name, member.type.name()));
    }
  }
  if (successors.empty()) return listing_hints(missing, names, record.name() + " has");
  return {fmt::format("{} has {}", record.name(), join(successors, ", "))};
}

std::string fetch_for_expression(const SourcedText& argument, const std::string& function,
                                 const BtfType& prototype) {
  const std::string& text = argument.text();
  const std::size_t start = text.find('=') + 1;
  const std::size_t colon = std::min(text.find(':', start), text.size());
  std::string asked = text.substr(std::min(colon + 1, text.size()));
  const std::size_t end = std::min(text.find("@user", start), colon);
  if (end < colon && asked == "string") asked = "ustring";
  const SourcedText expression = argument.substr(start, end - start);

  const std::vector<SourcedText> names = expression.split("->.[]");
  if (names.empty()) reject(argument, "this names no variable");
  Place place = parameter_place(names[0], function, prototype);
  std::string last_name = names[0].text();
  std::size_t position = expression.text().find(last_name) + last_name.size();
  for (const SourcedText& name : std::span(names).subspan(1)) {
    position = expression.text().find(name.text(), position);
    const char link = expression.text()[position - 1];
    position += name.size();
    place = link == '[' ? element_place(place, name) : member_place(place, name, link == '>');
    if (link != '[') last_name = name.text();
  }
  return fmt::format("{}={}", start > 0 ? text.substr(0, start - 1) : last_name,
                     typed_fetch(place, expression, asked));
}

}  // namespace tracegate
