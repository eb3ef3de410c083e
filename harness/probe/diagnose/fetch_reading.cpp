#include "probe/diagnose/fetch_reading.h"

#include <fmt/format.h>

#include <span>

#include "arch/architecture.h"

namespace tracegate {
namespace {

using TypeKind = BtfType::Kind;

// The innermost member or element at some offset.
struct Leaf {
  std::string path;
  BtfType type;
  std::uint64_t within = 0;
  bool is_element = false;
  bool is_bit_field = false;
};

// In a union there are several.
void find_leaves(const Leaf& outer, const char* link, std::vector<Leaf>& leaves) {
  if (outer.type.kind() == TypeKind::array) {
    const std::uint64_t size = std::max<std::uint64_t>(outer.type.target().size(), 1);
    const bool is_whole_string = outer.type.target().is_character() && outer.within == 0;
    const std::string path =
        is_whole_string ? outer.path : fmt::format("{}[{}]", outer.path, outer.within / size);
    return find_leaves({path, outer.type.target(), outer.within % size, true}, ".", leaves);
  }
  if (outer.type.kind() != TypeKind::record) return leaves.push_back(outer);
  for (const BtfType::Member& member : outer.type.members()) {
    const std::uint64_t size =
        member.bits > 0 ? (member.bit_offset % 8 + member.bits + 7) / 8 : member.type.size();
    const bool is_flexible = size == 0 && member.type.kind() == TypeKind::array;
    if (outer.within < member.offset() || (outer.within >= member.offset() + size && !is_flexible)) continue;
    find_leaves({outer.path + link + member.name, member.type, outer.within - member.offset(), false,
                 member.bits > 0},
                ".", leaves);
  }
}

// The bytes that a type reads; 0 for those that are not one plain integer.
std::uint64_t width_of(const std::string& type) {
  if (type.empty() || type == "symbol" || type == "symstr") return 8;
  return contains("usx", type.substr(0, 1)) ? parse_unsigned(type.substr(1)).value_or(0) / 8 : 0;
}

class Reader {
 public:
  explicit Reader(const FetchArgument& argument) : argument_(argument) {}

  // `value` is what the base and the offsets so far have given.
  FetchReading follow(const Leaf& value, std::span<const std::int64_t> offsets) const {
    if (offsets.empty()) return judge(value);
    const TypeKind kind = value.type.kind();
    // An unsigned long or a run of bytes can hold any address.
    if (kind != TypeKind::pointer && (value.type.size() == 8 || (value.is_element && value.type.size() == 1)))
      return {};
    if (kind != TypeKind::pointer || value.within != 0 || value.type.target().kind() == TypeKind::function) {
      return wrong(value, "which is no pointer to data, and yet it is followed as one");
    }
    const BtfType target = value.type.target();
    if (target.kind() == TypeKind::nothing || target.size() == 0 || offsets[0] < 0) return {};
    const auto offset = static_cast<std::uint64_t>(offsets[0]);
    if (target.kind() != TypeKind::record) {
      const bool is_whole_string = target.is_character() && offset == 0 && argument_.is_string();
      const std::string path =
          is_whole_string ? value.path : fmt::format("{}[{}]", value.path, offset / target.size());
      return follow({path, target, offset % target.size(), true}, offsets.subspan(1));
    }
    // Beyond a struct may lie a larger one that holds it.
    if (offset >= target.size()) return {};
    return follow_into({value.path, target, offset}, offsets.subspan(1));
  }

 private:
  FetchReading follow_into(const Leaf& record, std::span<const std::int64_t> offsets) const {
    std::vector<Leaf> leaves;
    find_leaves(record, "->", leaves);
    FetchReading first{"", fmt::format("offset {} of {} is padding", record.within, record.type.name())};
    for (const Leaf& leaf : leaves) {
      FetchReading reading = follow(leaf, offsets);
      if (reading.problem.empty()) return reading;
      if (&leaf == &leaves.front()) first = reading;
    }
    for (const BtfType::Member& member : record.type.members()) {
      if (!argument_.name.empty() &&
          (member.name == argument_.name || member.name.ends_with("_" + argument_.name))) {
        first.hints.push_back(
            fmt::format("{} has {} at +{}", record.type.name(), member.name, member.offset()));
      }
    }
    return first;
  }

  static FetchReading wrong(const Leaf& value, std::string_view why, Strings hints = {}) {
    return {"",
            fmt::format("{} {} ({}), {}", value.within == 0 ? "it reads" : "it reads from the middle of",
                        value.path, value.type.name(), why),
            std::move(hints)};
  }

  FetchReading judge(const Leaf& value) const {
    const bool in_memory = !argument_.offsets.empty();
    const bool is_pointer = value.type.kind() == TypeKind::pointer;
    if (argument_.is_string() && in_memory && !(value.is_element && value.type.is_character())) {
      const bool points_to_text = is_pointer && value.type.target().is_character();
      return wrong(value, "which is not the text of a string",
                   points_to_text ? Strings{"it points to one: add +0() around it"} : Strings());
    }
    const std::uint64_t width = width_of(argument_.type);
    if (width == 0 || value.is_bit_field || (value.is_element && value.type.size() == 1)) return {value.path};
    if (is_pointer && (width < 8 || value.within != 0))
      return wrong(value, fmt::format("a pointer, as a number of {} bytes", width));
    if (in_memory && (value.within + width > value.type.size() || value.within % width != 0)) {
      return wrong(
          value, fmt::format("which has {} bytes, as a number of {}", value.type.size(), width),
          {fmt::format("its type is :{}{}", value.type.is_signed() ? 's' : 'u', value.type.size() * 8)});
    }
    return {value.path};
  }

  const FetchArgument& argument_;
};

// Which argument a base is, from 0; nothing for one that is none.
std::optional<std::size_t> argument_index(const std::string& base, const Architecture::Calls& calls) {
  // `$arg*` is all of them.
  if (const auto number = base.starts_with("$arg") ? parse_unsigned(base.substr(4)) : std::nullopt)
    return *number - 1;
  const auto found = std::ranges::find(calls.arguments, base.substr(1));
  if (!base.starts_with('%') || found == calls.arguments.end()) return std::nullopt;
  return found - calls.arguments.begin();
}

bool is_general_register(const std::string& base, const Architecture::Calls& calls) {
  return base.starts_with('%') && !is_one_of(base.substr(1), calls.special);
}

// Its one argument points to the registers that the system call was made with.
FetchReading read_in_syscall_wrapper(const FetchArgument& argument, const std::string& function,
                                     const Architecture::Calls& calls) {
  const auto index = argument_index(argument.base, calls);
  if (!index && !is_general_register(argument.base, calls)) return {};
  const auto offset_of = [&](const std::string& name) {
    return 8 * (std::ranges::find(calls.saved, name) - calls.saved.begin());
  };
  if (index == 0 && argument.offsets.empty() && (contains(argument.name, "regs") || argument.name == "ctx"))
    return {"regs"};
  if (index == 0 && !argument.offsets.empty() && !(argument.is_string() && argument.offsets.size() == 1)) {
    const auto is_read = [&](const std::string& name) { return argument.offsets[0] == offset_of(name); };
    if (std::ranges::any_of(calls.syscall_arguments, is_read) ||
        std::ranges::any_of(calls.syscall_context, is_read))
      return {};
    // A 32-bit caller passes its arguments in other registers.
    if (!function.starts_with(calls.syscall_prefix)) return {};
  }
  FetchReading reading{
      "", function + " takes one argument, a struct pt_regs *, and this takes it for the system call's own"};
  const std::size_t meant = index.value_or(0);
  if (meant < calls.syscall_arguments.size()) {
    std::string fetch =
        fmt::format("+{}(%{})", offset_of(calls.syscall_arguments[meant]), calls.arguments[0]);
    for (const std::int64_t offset : argument.offsets) fetch = fmt::format("{:+}({})", offset, fetch);
    const std::string type = argument.is_string() ? "ustring" : argument.type;
    reading.hints.push_back(fmt::format("the system call's argument {} is {}{}", meant + 1, fetch,
                                        type.empty() ? "" : ":" + type));
  }
  reading.hints.push_back(fmt::format("the tracepoint syscalls:sys_enter_{} has them all by name",
                                      function.substr(function.find("sys_") + 4)));
  return reading;
}

FetchReading read_on_return(const FetchArgument& argument, const std::string& function,
                            const BtfType& prototype, const Architecture::Calls& calls) {
  if (argument.base != "$retval" && argument.base != "%" + calls.result) {
    if (!is_general_register(argument.base, calls)) return {};
    return {"",
            fmt::format("when {} returns, {} no longer holds an argument", function, argument.base),
            {"fetch arguments in an entry probe"}};
  }
  if (prototype.target().kind() == TypeKind::nothing)
    return {"", function + " returns nothing", {"it is declared as " + declaration_of(prototype, function)}};
  const std::uint64_t width = width_of(argument.type);
  if (argument.offsets.empty() && prototype.target().kind() == TypeKind::pointer && width > 0 && width < 8) {
    return {"",
            fmt::format("{} returns a pointer, and this takes it for a number of {} bytes", function, width),
            {"it is declared as " + declaration_of(prototype, function),
             "an error is a pointer from -4095 to -1"},
            true};
  }
  if (argument.offsets.empty()) return {};
  return Reader(argument).follow({"$retval", prototype.target()}, argument.offsets);
}

}  // namespace

FetchArgument FetchArgument::parse(std::string_view text) {
  FetchArgument argument;
  if (const std::size_t equals = text.find('='); equals != std::string_view::npos) {
    argument.name = text.substr(0, equals);
    text.remove_prefix(equals + 1);
  }
  if (const std::size_t colon = text.find(':'); colon != std::string_view::npos) {
    argument.type = text.substr(colon + 1);
    text = text.substr(0, colon);
  }
  while ((text.starts_with('+') || text.starts_with('-')) && text.ends_with(')') && contains(text, "(")) {
    std::string_view number = text.substr(1, text.find('(') - 1);
    if (number.starts_with('u')) number.remove_prefix(1);
    const auto size = static_cast<std::int64_t>(parse_number(number).value_or(0));
    argument.offsets.insert(argument.offsets.begin(), text[0] == '-' ? -size : size);
    text = text.substr(text.find('(') + 1, text.size() - text.find('(') - 2);
  }
  argument.base = text;
  return argument;
}

std::string FetchArgument::field_name(std::size_t position) const {
  if (!name.empty()) return name;
  const bool is_variable = std::isalpha(static_cast<unsigned char>(base[0])) != 0 && !contains(base, "-");
  return is_variable ? base : fmt::format("arg{}", position + 1);
}

FetchReading read_from(const BtfType::Parameter& value, const FetchArgument& argument) {
  return Reader(argument).follow({value.name, value.type}, argument.offsets);
}

FetchReading read_through_btf(const FetchArgument& argument, const Definition& definition,
                              const KernelView& kernel) {
  const std::string& function = definition.target.text();
  if (!definition.is_on_function() || argument.base.empty()) return {};
  const Architecture& architecture = kernel.facts.architecture();
  const Architecture::Calls& calls = architecture.calls;
  if (definition.is_at_entry() &&
      (function.starts_with(calls.syscall_prefix) || function.starts_with(calls.compat_syscall_prefix))) {
    return read_in_syscall_wrapper(argument, function, calls);
  }
  // BTF has no entry for a compiler's clone, whose arguments may differ from the source's.
  const auto prototype = kernel.prototype(function);
  if (!prototype) return {};
  if (definition.on_return && !argument.base.starts_with("$arg"))
    return read_on_return(argument, function, *prototype, calls);
  if (!definition.on_return && !definition.is_at_entry()) return {};

  const std::vector<BtfType::Parameter> parameters = prototype->parameters();
  const auto is_plain = [](const BtfType::Parameter& one) {
    return one.type.kind() == TypeKind::integer || one.type.kind() == TypeKind::pointer;
  };
  const auto index = argument_index(argument.base, calls);
  const auto plain =
      static_cast<std::size_t>(std::ranges::find_if_not(parameters, is_plain) - parameters.begin());
  if (index && *index < plain)
    return Reader(argument).follow({parameters[*index].name, parameters[*index].type}, argument.offsets);
  // After a struct or an ellipsis, there is no telling which register holds what.
  if (index ? plain < parameters.size() : !is_general_register(argument.base, calls)) return {};

  Strings places;
  for (std::size_t i = 0; i < std::min(plain, calls.arguments.size()); ++i) {
    places.push_back(fmt::format("{} in %{}", parameters[i].name, calls.arguments[i]));
  }
  FetchReading reading{"",
                       fmt::format("{} holds no argument of {}", argument.base, function),
                       {"it is declared as " + declaration_of(*prototype, function)}};
  if (!places.empty())
    reading.hints.push_back(fmt::format("on {} that puts {}", architecture.name, join(places, ", ")));
  return reading;
}

}  // namespace tracegate
