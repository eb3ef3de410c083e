#pragma once

// A signed archive in Debian's layout, for tests.

#include <map>
#include <memory>
#include <string>

#include "base/files.h"
#include "base/text.h"

struct rnp_ffi_st;

namespace tracegate::made_up {

// The folder gets debian/ and debian-security/. Each archive has two new keys, and signs with both as Debian
// does.
class Archive {
 public:
  explicit Archive(fs::path folder);

  fs::path keyring() const { return folder_ / "keyring.gpg"; }
  // It has only one of the two keys.
  fs::path older_keyring() const { return folder_ / "older-keyring.gpg"; }
  fs::path suite_folder(const std::string& suite) const { return root_of(suite) / "dists" / suite; }

  // These publish the suite again, and return the package's file. `files` has the contents by their paths.
  fs::path add_package(const std::string& suite, const std::string& name, const std::string& version,
                       const std::map<std::string, std::string>& files, const std::string& depends = "");
  // linux-image-RELEASE, with the image in it.
  fs::path add_kernel(const std::string& suite, const std::string& release, const std::string& version);

  // `fields` are more lines for the release file.
  void publish(const std::string& suite, const std::string& fields = "");

 private:
  fs::path root_of(const std::string& suite) const;
  std::string sign(const std::string& text) const;

  fs::path folder_;
  std::unique_ptr<rnp_ffi_st, std::uint32_t (*)(rnp_ffi_st*)> keys_;
  std::map<std::string, std::string> indexes_;  // by suite
};

}  // namespace tracegate::made_up
