#include <fmt/format.h>

#include "arch/architecture.h"
#include "probe/diagnose/bpf/program_review.h"
#include "probe/diagnose/fetch_reading.h"
#include "probe/diagnose/user_code.h"

namespace tracegate {
namespace {

using Use = ValueUse::Kind;
using Uses = std::vector<ValueUse>;

// The positions of arguments count from 0.
constexpr int result_position = -1;
// A program that takes so many is one that records them all, whatever the function.
constexpr std::size_t indiscriminate = 5;

struct Doubted {
  std::uint32_t instruction = 0;
  std::string problem;
  Strings hints;
  int position = 0;
};

bool has_use(const Uses& uses, std::initializer_list<Use> kinds) {
  return std::ranges::any_of(uses, [&](const ValueUse& use) {
    return use.value.offsets.empty() && std::ranges::count(kinds, use.kind) > 0;
  });
}

// The structs that start where this one does, itself among them.
void add_leading_tags(const BtfType& type, std::set<std::string>& tags) {
  if (!type.tag().empty()) tags.insert(type.tag());
  if (type.kind() == BtfType::Kind::array) add_leading_tags(type.target(), tags);
  for (const BtfType::Member& member : type.members()) {
    if (member.bit_offset == 0) add_leading_tags(member.type, tags);
  }
}

// The kernel casts between structs that start alike, as with its sockets, and between kinds of sockaddr.
bool may_be_cast(const BtfType& actual, const BtfType& claimed) {
  std::set<std::string> own;
  std::set<std::string> theirs;
  add_leading_tags(actual, own);
  add_leading_tags(claimed, theirs);
  const auto is_shared = [&](const std::string& tag) {
    return theirs.contains(tag) && (tag == actual.tag() || tag == claimed.tag() || tag.ends_with("_common"));
  };
  return std::ranges::any_of(own, is_shared) ||
         (contains(actual.tag(), "sockaddr") && contains(claimed.tag(), "sockaddr"));
}

// `value` is an argument or a result.
std::optional<Doubted> doubt_type(const BtfType::Parameter& value, const Uses& uses,
                                  const KernelView& kernel) {
  const bool is_pointer = value.type.kind() == BtfType::Kind::pointer;
  const std::string subject = fmt::format("{} ({})", value.name, value.type.name());
  bool is_cast = false;
  for (const ValueUse& use : uses) {
    if (use.kind != Use::typed || !use.value.offsets.empty()) continue;
    const std::optional<BtfType> claimed = kernel.record(use.type);
    const bool is_record = is_pointer && !value.type.target().tag().empty();
    if (claimed && (is_record ? !may_be_cast(value.type.target(), *claimed) : value.type.size() < 8))
      return Doubted{use.instruction, fmt::format("it takes {} for a struct {} *", subject, use.type)};
    is_cast = is_cast || use.type != value.type.target().tag();
  }
  // Behind a cast, the declared type says nothing of the members.
  for (const ValueUse& use : is_cast ? Uses() : uses) {
    if (use.kind != Use::followed && use.kind != Use::text) continue;
    FetchArgument fetch{.offsets = use.value.offsets, .type = use.kind == Use::text ? "string" : "none"};
    // Only the pointers on the way are judged: a number may be read as part of a larger piece.
    fetch.offsets.push_back(use.kind == Use::text ? use.offset : -1);
    if (const std::string problem = read_from(value, fetch).problem; !problem.empty())
      return Doubted{use.instruction, problem};
  }
  const auto narrowed = std::ranges::find_if(
      uses, [](const ValueUse& use) { return use.kind == Use::narrowed && use.value.offsets.empty(); });
  if (is_pointer && narrowed != uses.end() &&
      !has_use(uses, {Use::followed, Use::text, Use::typed, Use::shown, Use::kept}))
    return Doubted{narrowed->instruction, fmt::format("it takes {} for an int", subject)};
  return std::nullopt;
}

// Its one argument points to the registers that the system call was made with.
std::optional<Doubted> doubt_wrapper(const std::map<int, Uses>& by_position, const std::string& function,
                                     bool is_script) {
  for (const auto& [position, uses] : by_position) {
    const bool uses_registers = position == 0 && has_use(uses, {Use::followed, Use::kept}) &&
                                !has_use(uses, {Use::text, Use::narrowed});
    if (position == result_position || uses_registers) continue;
    const std::string call = function.substr(function.find("sys_") + 4);
    return Doubted{
        uses[0].instruction,
        function + " takes one argument, a struct pt_regs *, and this takes it for the system call's own",
        {is_script
             ? fmt::format("tracepoint:syscalls:sys_enter_{} has them all by name", call)
             : fmt::format(
                   R"(SEC("ksyscall/{0}") with BPF_KSYSCALL unwraps them, and the tracepoint syscalls/sys_enter_{0} has them too)",
                   call)},
        position};
  }
  return std::nullopt;
}

class ArgumentCheck {
 public:
  explicit ArgumentCheck(ProgramReview& review)
      : review_(review), kernel_(review.circumstances.kernel), calls_(kernel_.facts.architecture().calls) {
    // What was not reached may be meant for another kernel. But if a program has only one idea of where a
    // struct is, a wrong one may well be why it never got so far.
    const Uses& all = review.flow.value().uses;
    for (const ValueUse& use : all) {
      const auto is_rival = [&](const ValueUse& other) {
        return other.type == use.type && other.value != use.value;
      };
      if (review.may_have_run(use.instruction) ||
          (use.kind == Use::typed && std::ranges::none_of(all, is_rival)))
        uses_.push_back(use);
    }
  }

  void in_user_space(const BpfPlace& place) {
    UserProbe probe{kernel_.facts.file_here(place.target),
                    place.offset,
                    place.is_on_return(),
                    {},
                    false,
                    review_.sink.span};
    for (const ValueUse& use : uses_) add_once(probe.registers, register_of(use));
    probe.counts_arguments = review_.sink.counts_arguments;
    for (const Diagnosis& one : examine_user_probe(probe))
      review_.report(one.status, std::nullopt, one.remark.message, one.remark.hints);
  }

  // A program that serves several functions may tell them apart, so it is wrong only if it fits none.
  void in_kernel() {
    if (uses_.empty() || review_.sink.has_wildcard) return;
    std::optional<Doubted> doubted;
    for (const BpfPlace& place : review_.program.places) {
      const std::optional<BtfType> prototype = prototype_at(place);
      if (!prototype && !is_wrapper(place))
        return review_.not_checked.push_back(
            fmt::format("its arguments: BTF does not tell those of {}", place.describe()));
      doubted = doubt(place, prototype);
      if (!doubted) break;
    }
    review_.checked.emplace_back("its arguments, against BTF");
    if (!doubted) return;
    review_.report(ProbeStatus::suspect, doubted->instruction, doubted->problem, doubted->hints);
    for (const ScriptClaim& claim : review_.claims) {
      if (position_of(claim) == doubted->position) review_.found.back().remark.span = claim.span;
    }
  }

 private:
  static int position_of(const ScriptClaim& claim) {
    return claim.variable == "retval" ? result_position : claim.variable.back() - '0';
  }

  std::string register_of(const ValueUse& use) const {
    const auto word = static_cast<std::size_t>(use.value.in_context / 8);
    return use.value.in_context % 8 == 0 && word < calls_.saved.size() ? calls_.saved[word] : "";
  }

  bool is_wrapper(const BpfPlace& place) const {
    return place.is_on_function() && !place.is_on_return() && place.offset == 0 &&
           kernel_.facts.btf() != nullptr &&
           (place.target.starts_with(calls_.syscall_prefix) ||
            place.target.starts_with(calls_.compat_syscall_prefix));
  }

  // After a struct or an ellipsis, there is no telling which register holds what. Nor does BTF tell namesakes
  // apart.
  std::optional<BtfType> prototype_at(const BpfPlace& place) const {
    if (place.offset != 0 || kernel_.facts.btf() == nullptr || kernel_.facts.named(place.target).size() > 1)
      return std::nullopt;
    const std::optional<BtfType> prototype =
        place.is_on_function() ? kernel_.prototype(place.target) : kernel_.tracepoint(place.target);
    const auto is_plain = [](const BtfType::Parameter& one) {
      return (one.type.kind() == BtfType::Kind::integer || one.type.kind() == BtfType::Kind::pointer ||
              one.type.kind() == BtfType::Kind::record) &&
             one.type.size() <= 8;
    };
    return prototype && std::ranges::all_of(prototype->parameters(), is_plain) ? prototype : std::nullopt;
  }

  std::map<int, Uses> by_position(const BpfPlace& place, std::size_t parameters) const {
    const bool has_registers =
        place.kind == BpfPlace::Kind::kprobe || place.kind == BpfPlace::Kind::kretprobe;
    std::map<int, Uses> all;
    for (const ValueUse& use : uses_) {
      const auto slot = static_cast<int>(use.value.in_context / 8);
      const auto argument = std::ranges::find(calls_.arguments, register_of(use));
      if (!has_registers) {
        all[place.is_on_return() && std::cmp_equal(slot, parameters) ? result_position : slot].push_back(use);
      } else if (place.is_on_return() && register_of(use) == calls_.result) {
        all[result_position].push_back(use);
      } else if (argument != calls_.arguments.end()) {
        all[static_cast<int>(argument - calls_.arguments.begin())].push_back(use);
      }
    }
    for (const ScriptClaim& claim : review_.claims) {
      if (!all.contains(position_of(claim))) continue;
      Uses& uses = all[position_of(claim)];
      // bpftrace sends all 64 bits, whatever the format is to print of them.
      if (claim.type.empty())
        std::erase_if(uses, [](const ValueUse& use) {
          return use.value.offsets.empty() && (use.kind == Use::shown || use.kind == Use::kept);
        });
      uses.push_back({.kind = claim.type.empty() ? Use::narrowed : Use::typed, .type = claim.type});
    }
    return all;
  }

  std::optional<Doubted> doubt(const BpfPlace& place, const std::optional<BtfType>& prototype) const {
    std::vector<BtfType::Parameter> parameters =
        prototype ? prototype->parameters() : std::vector<BtfType::Parameter>();
    if (!place.is_on_function() && !parameters.empty()) parameters.erase(parameters.begin());
    const std::map<int, Uses> all = by_position(place, parameters.size());
    const bool records_all = all.size() >= indiscriminate && all.size() > parameters.size();
    if (is_wrapper(place))
      return records_all ? std::nullopt : doubt_wrapper(all, place.target, review_.is_script());
    for (const auto& [position, uses] : all) {
      std::optional<Doubted> doubted;
      const std::uint32_t first = uses[0].instruction;
      if (position == result_position) {
        const BtfType result = prototype.value().target();
        doubted =
            result.kind() == BtfType::Kind::nothing
                ? Doubted{first, fmt::format("it uses the result of {}, which returns nothing", place.target)}
                : doubt_type({"the result", result}, uses, kernel_);
      } else if (records_all) {
        continue;
      } else if (place.kind == BpfPlace::Kind::kretprobe) {
        doubted = {first,
                   fmt::format("when {} returns, {} no longer holds an argument", place.target,
                               calls_.arguments.at(position)),
                   {"save arguments in an entry probe"}};
      } else if (std::cmp_greater_equal(position, parameters.size())) {
        doubted = {first, fmt::format("it uses argument {} of {}, which has {}", position + 1, place.target,
                                      parameters.size())};
      } else {
        const std::string& name = parameters[position].name;
        doubted = doubt_type(
            {name.empty() ? fmt::format("argument {}", position + 1) : name, parameters[position].type}, uses,
            kernel_);
      }
      if (!doubted) continue;
      doubted->position = position;
      add_declarations(place, prototype.value(), doubted->hints);
      return doubted;
    }
    return std::nullopt;
  }

  void add_declarations(const BpfPlace& place, const BtfType& prototype, Strings& hints) const {
    const std::string own = declaration_of(prototype, place.target);
    hints.push_back("it is declared as " + own);
    for (const KernelFacts* other : review_.circumstances.others) {
      const KernelView view{*other};
      const std::optional<BtfType> theirs =
          place.is_on_function() ? view.prototype(place.target) : view.tracepoint(place.target);
      if (theirs && declaration_of(*theirs, place.target) != own)
        return hints.push_back(
            fmt::format("on {} it is {}", other->label, declaration_of(*theirs, place.target)));
    }
  }

  ProgramReview& review_;
  const KernelView& kernel_;
  const Architecture::Calls& calls_;
  Uses uses_;
};

}  // namespace

void check_arguments(ProgramReview& review) {
  ArgumentCheck check(review);
  if (!review.program.places.at(0).is_in_user_space()) return check.in_kernel();
  for (const BpfPlace& place : review.program.places) check.in_user_space(place);
  review.checked.emplace_back("its place, for an IFUNC or Go's calling convention");
}

}  // namespace tracegate
