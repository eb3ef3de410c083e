#include "support/debian_archive.h"

#include <fmt/format.h>
#include <rnp/rnp.h>

#include <array>

#include "base/error.h"
#include "support/kernels.h"
#include "support/servers.h"

namespace tracegate::made_up {
namespace {

constexpr std::array key_names{"older", "newer"};

void must(rnp_result_t result) {
  if (result != 0) throw Error(rnp_result_to_string(result));
}

std::string written_by(const std::function<void(rnp_output_t)>& write) {
  rnp_output_t output = nullptr;
  must(rnp_output_to_memory(&output, 0));
  write(output);
  std::uint8_t* bytes = nullptr;
  std::size_t size = 0;
  must(rnp_output_memory_get_buf(output, &bytes, &size, false));
  std::string text(bytes, bytes + size);
  rnp_output_destroy(output);
  return text;
}

rnp_ffi_t new_key_store() {
  rnp_ffi_t keys = nullptr;
  must(rnp_ffi_create(&keys, "GPG", "GPG"));
  return keys;
}

}  // namespace

Archive::Archive(fs::path folder) : folder_(std::move(folder)), keys_(new_key_store(), rnp_ffi_destroy) {
  std::string exported;
  for (const char* const name : key_names) {
    rnp_key_handle_t key = nullptr;
    must(rnp_generate_key_25519(keys_.get(), name, nullptr, &key));
    exported += written_by([&](rnp_output_t to) { must(rnp_key_export(key, to, RNP_KEY_EXPORT_PUBLIC)); });
    write_file_atomically(fs::exists(older_keyring()) ? keyring() : older_keyring(), exported);
    rnp_key_handle_destroy(key);
  }
}

fs::path Archive::root_of(const std::string& suite) const {
  return folder_ / (suite.ends_with("-security") ? "debian-security" : "debian");
}

std::string Archive::sign(const std::string& text) const {
  return written_by([&](rnp_output_t output) {
    rnp_input_t input = nullptr;
    must(rnp_input_from_memory(&input, reinterpret_cast<const std::uint8_t*>(text.data()), text.size(),
                               false));
    rnp_op_sign_t signing = nullptr;
    must(rnp_op_sign_cleartext_create(&signing, keys_.get(), input, output));
    for (const char* const name : key_names) {
      rnp_key_handle_t key = nullptr;
      must(rnp_locate_key(keys_.get(), "userid", name, &key));
      must(rnp_op_sign_add_signature(signing, key, nullptr));
      rnp_key_handle_destroy(key);
    }
    must(rnp_op_sign_execute(signing));
    rnp_op_sign_destroy(signing);
    rnp_input_destroy(input);
  });
}

fs::path Archive::add_package(const std::string& suite, const std::string& name, const std::string& version,
                              const std::map<std::string, std::string>& files, const std::string& depends) {
  const std::string place = fmt::format("pool/main/{}_{}_amd64.deb", name, version);
  fs::path file = root_of(suite) / place;
  write_package(file, files);
  indexes_[suite] += fmt::format(
      "Package: {}\nVersion: {}\nDepends: {}\nDescription: a test\n Version: 0\nFilename: {}\nSize: "
      "{}\nSHA256: {}\n\n",
      name, version, depends, place, fs::file_size(file), sha256_of(file));
  publish(suite);
  return file;
}

fs::path Archive::add_kernel(const std::string& suite, const std::string& release,
                             const std::string& version) {
  return add_package(suite, "linux-image-" + release, version,
                     {{"boot/vmlinuz-" + release, bzimage(release)}});
}

void Archive::publish(const std::string& suite, const std::string& fields) {
  const fs::path index = suite_folder(suite) / "main/binary-amd64/Packages.xz";
  write_file_atomically(index.parent_path() / "Packages", indexes_[suite]);
  run_tool({"xz", "-0", "--force", index.parent_path() / "Packages"});
  write_file_atomically(
      suite_folder(suite) / "InRelease",
      sign(
          fmt::format("Codename: {}\n{}Acquire-By-Hash: yes\nSHA256:\n {} {} main/binary-amd64/Packages.xz\n",
                      suite, fields, sha256_of(index), fs::file_size(index))));
}

}  // namespace tracegate::made_up
