#include "sys/btf.h"

#include <bpf/btf.h>
#include <fmt/format.h>

#include "base/fd.h"
#include "base/text.h"
#include "sys/bpf.h"

namespace tracegate {
namespace {

std::string with_name(const std::string& type, std::string_view name) {
  return fmt::format("{}{}{}", type, type.ends_with('*') ? "" : " ", name);
}

}  // namespace

std::uint32_t BtfType::plain_id() const {
  std::uint32_t id = id_;
  for (const btf_type* type = btf__type_by_id(types_, id); btf_is_mod(type) || btf_is_typedef(type);
       type = btf__type_by_id(types_, id)) {
    id = type->type;
  }
  return id;
}

BtfType::Kind BtfType::kind() const {
  const btf_type* const type = btf__type_by_id(types_, plain_id());
  if (btf_is_void(type)) return Kind::nothing;
  if (btf_is_int(type) || btf_is_any_enum(type)) return Kind::integer;
  if (btf_is_ptr(type)) return Kind::pointer;
  if (btf_is_composite(type)) return Kind::record;
  if (btf_is_array(type)) return Kind::array;
  return btf_is_func_proto(type) ? Kind::function : Kind::other;
}

std::uint64_t BtfType::size() const {
  return std::max<std::int64_t>(btf__resolve_size(types_, id_), 0);
}

bool BtfType::is_signed() const {
  const btf_type* const type = btf__type_by_id(types_, plain_id());
  return btf_is_int(type) && (btf_int_encoding(type) & BTF_INT_SIGNED) != 0;
}

std::string BtfType::name() const {
  const btf_type* const type = btf__type_by_id(types_, id_);
  std::string own = btf__name_by_offset(types_, type->name_off);
  if (btf_is_void(type)) return "void";
  if (btf_is_mod(type)) return BtfType(types_, type->type).name();
  if (btf_is_ptr(type))
    return target().kind() == Kind::function ? "function pointer" : with_name(target().name(), "*");
  if (btf_is_array(type)) return fmt::format("{}[{}]", target().name(), btf_array(type)->nelems);
  if (btf_is_struct(type) || btf_is_fwd(type)) return std::string(trim("struct " + own));
  if (btf_is_union(type)) return std::string(trim("union " + own));
  return btf_is_any_enum(type) ? std::string(trim("enum " + own)) : own;
}

std::string BtfType::tag() const {
  const btf_type* const type = btf__type_by_id(types_, plain_id());
  return btf_is_composite(type) ? btf__name_by_offset(types_, type->name_off) : "";
}

BtfType BtfType::target() const {
  const btf_type* const type = btf__type_by_id(types_, plain_id());
  if (btf_is_array(type)) return {types_, btf_array(type)->type};
  return {types_, btf_is_ptr(type) || btf_is_func_proto(type) || btf_is_func(type) ? type->type : 0};
}

std::vector<BtfType::Member> BtfType::members() const {
  std::vector<Member> all;
  const btf_type* const type = btf__type_by_id(types_, plain_id());
  for (unsigned i = 0; btf_is_datasec(type) && i < btf_vlen(type); ++i) {
    const btf_var_secinfo& place = btf_var_secinfos(type)[i];
    const btf_type* const variable = btf__type_by_id(types_, place.type);
    all.push_back({btf__name_by_offset(types_, variable->name_off), BtfType(types_, variable->type),
                   std::uint64_t{place.offset} * 8});
  }
  for (unsigned i = 0; btf_is_composite(type) && i < btf_vlen(type); ++i) {
    const btf_member& raw = btf_members(type)[i];
    const Member own{btf__name_by_offset(types_, raw.name_off), BtfType(types_, raw.type),
                     btf_member_bit_offset(type, i), btf_member_bitfield_size(type, i)};
    if (!own.name.empty()) {
      all.push_back(own);
      continue;
    }
    for (Member& inner : own.type.members()) {
      inner.bit_offset += own.bit_offset;
      all.push_back(inner);
    }
  }
  return all;
}

std::optional<BtfType::Member> BtfType::member(std::string_view name) const {
  for (const Member& candidate : members()) {
    if (candidate.name == name) return candidate;
  }
  return std::nullopt;
}

std::vector<BtfType::Parameter> BtfType::parameters() const {
  std::vector<Parameter> all;
  const btf_type* const type = btf__type_by_id(types_, plain_id());
  for (unsigned i = 0; btf_is_func_proto(type) && i < btf_vlen(type); ++i) {
    const btf_param& raw = btf_params(type)[i];
    all.push_back({btf__name_by_offset(types_, raw.name_off), BtfType(types_, raw.type)});
  }
  return all;
}

std::optional<Btf> Btf::parse(std::string_view data, const Btf* kernel) {
  if (data.empty()) return std::nullopt;
  collect_bpf_messages();
  // libbpf reads a module's BTF only from a file.
  const Fd file = memory_file(data);
  btf* const types =
      btf__parse_raw_split(file.path().c_str(), kernel != nullptr ? kernel->types_.get() : nullptr);
  if (types == nullptr) return std::nullopt;
  Btf parsed;
  parsed.types_.reset(types, btf__free);
  return parsed;
}

std::optional<BtfType> Btf::function(const std::string& name) const {
  const int id = btf__find_by_name_kind(types_.get(), name.c_str(), BTF_KIND_FUNC);
  if (id <= 0) return std::nullopt;
  return BtfType(types_.get(), btf__type_by_id(types_.get(), id)->type);
}

std::optional<BtfType> Btf::variable(const std::string& name) const {
  const int id = btf__find_by_name_kind(types_.get(), name.c_str(), BTF_KIND_VAR);
  if (id <= 0) return std::nullopt;
  return BtfType(types_.get(), btf__type_by_id(types_.get(), id)->type);
}

std::optional<BtfType> Btf::record(const std::string& name) const {
  for (const unsigned kind : {BTF_KIND_STRUCT, BTF_KIND_UNION}) {
    const int id = btf__find_by_name_kind(types_.get(), name.c_str(), kind);
    if (id > 0) return BtfType(types_.get(), id);
  }
  return std::nullopt;
}

std::optional<BtfType> Btf::tracepoint(const std::string& name) const {
  const int id = btf__find_by_name_kind(types_.get(), ("btf_trace_" + name).c_str(), BTF_KIND_TYPEDEF);
  if (id <= 0) return std::nullopt;
  return BtfType(types_.get(), id).target();
}

std::optional<BtfType> Btf::type(std::uint32_t id) const {
  if (id >= btf__type_cnt(types_.get())) return std::nullopt;
  return BtfType(types_.get(), id);
}

std::vector<BtfType> Btf::records() const {
  std::vector<BtfType> all;
  for (std::uint32_t id = 1; id < btf__type_cnt(types_.get()); ++id) {
    if (btf_is_struct(btf__type_by_id(types_.get(), id))) all.emplace_back(types_.get(), id);
  }
  return all;
}

Strings Btf::variable_names() const {
  Strings names;
  for (std::uint32_t id = 1; id < btf__type_cnt(types_.get()); ++id) {
    if (const btf_type* const type = btf__type_by_id(types_.get(), id); btf_is_var(type))
      names.push_back(text_at(type->name_off));
  }
  return names;
}

std::string Btf::text_at(std::uint32_t offset) const {
  const char* const text = btf__str_by_offset(types_.get(), offset);
  return text != nullptr ? text : "";
}

std::string declaration_of(const BtfType& function, std::string_view name) {
  Strings parameters;
  for (const BtfType::Parameter& parameter : function.parameters()) {
    const bool is_variadic = parameter.type.kind() == BtfType::Kind::nothing;
    parameters.push_back(is_variadic ? "..." : with_name(parameter.type.name(), parameter.name));
  }
  return fmt::format("{}({})", with_name(function.target().name(), name),
                     parameters.empty() ? "void" : join(parameters, ", "));
}

}  // namespace tracegate
