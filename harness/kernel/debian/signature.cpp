#include "kernel/debian/signature.h"

#include <fmt/format.h>
#include <rnp/rnp.h>
#include <rnp/rnp_err.h>

#include <memory>

#include "base/error.h"
#include "base/files.h"
#include "base/programs.h"

namespace tracegate {
namespace {

constexpr const char* keyring_variable = "TRACEGATE_DEBIAN_KEYRING";

std::string_view built_in_keyring() {
  using namespace std::string_view_literals;
  return
#include "debian-archive-keyring.inc"
      ""sv;
}

template <typename Object>
using RnpOwned = std::unique_ptr<Object, rnp_result_t (*)(Object*)>;

void check_rnp(rnp_result_t result) {
  if (result != RNP_SUCCESS) throw Error(fmt::format("librnp fails: {}", rnp_result_to_string(result)));
}

RnpOwned<rnp_input_st> rnp_input(std::string_view data) {
  rnp_input_t input = nullptr;
  check_rnp(
      rnp_input_from_memory(&input, reinterpret_cast<const std::uint8_t*>(data.data()), data.size(), false));
  return {input, rnp_input_destroy};
}

bool import_keys(rnp_ffi_t library, std::string_view keyring) {
  // One key of a kind that this librnp does not know must not cost us the others.
  constexpr std::uint32_t flags = RNP_LOAD_SAVE_PUBLIC_KEYS | RNP_LOAD_SAVE_PERMISSIVE;
  return !keyring.empty() &&
         rnp_import_keys(library, rnp_input(keyring).get(), flags, nullptr) == RNP_SUCCESS;
}

RnpOwned<rnp_ffi_st> library_with_trusted_keys() {
  rnp_ffi_t created = nullptr;
  check_rnp(rnp_ffi_create(&created, RNP_KEYSTORE_GPG, RNP_KEYSTORE_GPG));
  RnpOwned<rnp_ffi_st> library(created, rnp_ffi_destroy);
  import_keys(created, built_in_keyring());
  // The system's may be newer than ours.
  const std::string installed = try_read_file("/usr/share/keyrings/debian-archive-keyring.gpg").value_or("");
  if (installed != built_in_keyring()) import_keys(created, installed);
  if (const std::string file = environment_variable(keyring_variable); !file.empty()) {
    if (!import_keys(created, try_read_file(file).value_or("")))
      throw InputError(fmt::format("{}: cannot read OpenPGP keys from {}", keyring_variable, file));
  }
  return library;
}

}  // namespace

std::string text_signed_by_debian(std::string_view message, const std::string& name) {
  if (!message.starts_with("-----BEGIN PGP SIGNED MESSAGE-----"))
    throw Error(fmt::format("{} is refused: it is not signed", name));
  const auto library = library_with_trusted_keys();
  const auto input = rnp_input(message);
  rnp_output_t text = nullptr;
  check_rnp(rnp_output_to_memory(&text, 0));
  const RnpOwned<rnp_output_st> owned_text(text, rnp_output_destroy);
  rnp_op_verify_t check = nullptr;
  check_rnp(rnp_op_verify_create(&check, library.get(), input.get(), text));
  const RnpOwned<rnp_op_verify_st> owned_check(check, rnp_op_verify_destroy);

  // Debian signs with the keys of two releases, and one good signature is enough.
  const bool is_whole = rnp_op_verify_execute(check) == RNP_SUCCESS;
  std::size_t count = 0;
  check_rnp(rnp_op_verify_get_signature_count(check, &count));
  bool has_good = false;
  bool has_only_strangers = count > 0;
  for (std::size_t index = 0; index < count; ++index) {
    rnp_op_verify_signature_t signature = nullptr;
    check_rnp(rnp_op_verify_get_signature_at(check, index, &signature));
    const rnp_result_t status = rnp_op_verify_signature_get_status(signature);
    has_good = has_good || status == RNP_SUCCESS;
    has_only_strangers = has_only_strangers && status == RNP_ERROR_KEY_NOT_FOUND;
  }
  if (has_only_strangers) {
    throw Error(
        fmt::format("{} is refused: no key that tracegate trusts has signed it; {} names a file of more keys",
                    name, keyring_variable));
  }
  if (!is_whole || !has_good) throw Error(fmt::format("{} is refused: its signature is not valid", name));
  std::uint8_t* bytes = nullptr;
  std::size_t size = 0;
  check_rnp(rnp_output_memory_get_buf(text, &bytes, &size, false));
  return {reinterpret_cast<const char*>(bytes), size};
}

}  // namespace tracegate
