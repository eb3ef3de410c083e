#pragma once

#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace tracegate {

// The checksum by which publishers vouch for a file. Unlike base/hash.h, it withstands forgery.
class Sha256 {
 public:
  Sha256();

  void add(std::string_view data);
  // 64 hex digits in lower case. Nothing may be added afterwards.
  std::string finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

// Whether the text is 64 hex digits, in either case.
bool is_sha256(std::string_view text);

}  // namespace tracegate
