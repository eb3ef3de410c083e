#include "kernel/debian/mirror.h"

#include <algorithm>
#include <functional>

#include "base/error.h"
#include "base/programs.h"
#include "kernel/debian/apt_files.h"
#include "kernel/debian/releases.h"
#include "kernel/download/url.h"

namespace tracegate {
namespace {

// The archive is signed, so plain HTTP is safe, and works on a machine that has no certificates.
constexpr const char* default_debian_mirror = "http://ftp.debian.org/debian";
constexpr const char* default_security_mirror = "http://security.debian.org/debian-security";

bool names_debians_keys(const AptSource& source) {
  return contains(source.signed_by, "debian-archive-");
}

// Other publishers also call their suites "bookworm" or "stable", but name keys of their own.
bool is_debians_archive(const AptSource& source) {
  if (!is_downloadable(source.url) || !is_one_of("main", source.components)) return false;
  if (!source.signed_by.empty()) return names_debians_keys(source);
  const std::string release = source.suite.substr(0, source.suite.find('-'));
  return is_known_debian_release(release) ||
         (is_one_of(release, debian_release_aliases()) && file_in_url(source.url).starts_with("debian"));
}

std::optional<std::string> apt_proxy_for(const std::string& url, const AptSettings& settings) {
  const Strings parts = split(to_lower(without_secrets(url)), ":/");
  // apt's settings for http also hold for https, unless that has its own.
  for (const std::string& scheme : {parts.at(0), std::string("http")}) {
    const std::string name = "acquire::" + scheme + "::proxy";
    for (const std::string& key :
         {name + "::" + parts.at(std::min<std::size_t>(1, parts.size() - 1)), name}) {
      if (const auto found = settings.find(key); found != settings.end() && !found->second.empty())
        return is_one_of(found->second, {"DIRECT", "false"}) ? "" : found->second;
    }
  }
  return std::nullopt;
}

DebianMirror mirror_of_apt(const fs::path& apt_folder) {
  DebianMirror mirror{{default_debian_mirror}, {default_security_mirror}};
  std::vector<AptSource> sources = read_apt_sources(apt_folder);
  std::erase_if(sources, std::not_fn(is_debians_archive));
  for (const bool is_security : {false, true}) {
    const AptSource* best = nullptr;
    for (const AptSource& source : sources) {
      if (source.suite.ends_with("-security") != is_security) continue;
      if (best == nullptr || (names_debians_keys(source) && !names_debians_keys(*best))) best = &source;
    }
    if (best == nullptr) continue;
    (is_security ? mirror.security : mirror.main).url = best->url;
    if (is_apt_no(best->check_valid_until)) mirror.checks_expiry = false;
  }
  AptSettings settings = read_apt_settings(apt_folder);
  // Hosts on sid have no source of security updates. Many mirrors keep those beside the main archive.
  if (mirror.main.url != default_debian_mirror && mirror.security.url == default_security_mirror) {
    mirror.other_security = {default_security_mirror, apt_proxy_for(default_security_mirror, settings)};
    mirror.security.url = mirror.main.url + "-security";
  }
  for (DebianMirror::Address* address : {&mirror.main, &mirror.security})
    address->proxy = apt_proxy_for(address->url, settings);
  if (is_apt_no(settings["acquire::check-valid-until"]) || is_apt_no(settings["acquire::check-date"]))
    mirror.checks_expiry = false;
  return mirror;
}

}  // namespace

DebianMirror find_debian_mirror(const fs::path& apt_folder) {
  const std::string main = url_from_environment("TRACEGATE_DEBIAN_MIRROR");
  DebianMirror mirror = main.empty() ? mirror_of_apt(apt_folder) : DebianMirror{{main}, {main + "-security"}};
  if (const std::string url = url_from_environment("TRACEGATE_DEBIAN_SECURITY_MIRROR"); !url.empty())
    mirror.security = {url};
  if (const std::string check = environment_variable("TRACEGATE_DEBIAN_EXPIRY"); !check.empty()) {
    if (!is_one_of(check, {"check", "ignore"}))
      throw InputError("TRACEGATE_DEBIAN_EXPIRY: '" + check + "' is neither check nor ignore");
    mirror.checks_expiry = check == "check";
  }
  return mirror;
}

}  // namespace tracegate
