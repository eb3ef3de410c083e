#include "base/invoker.h"

#include <grp.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cstdlib>
#include <limits>
#include <tuple>

#include "base/error.h"

namespace tracegate {
namespace {

std::optional<uid_t> id_in(const char* variable) {
  const char* const text = std::getenv(variable);
  const auto id = text == nullptr ? std::nullopt : parse_unsigned(text);
  // To the kernel, (uid_t)-1 means "leave the id unchanged".
  if (!id || *id >= std::numeric_limits<uid_t>::max()) return std::nullopt;
  return static_cast<uid_t>(*id);
}

struct Account {
  std::string name;
  fs::path home;
};

std::optional<Account> find_account(uid_t uid) {
  passwd entry{};
  passwd* found = nullptr;
  std::string room(16384, '\0');
  getpwuid_r(uid, &entry, room.data(), room.size(), &found);
  if (found == nullptr) return std::nullopt;
  return Account{entry.pw_name, entry.pw_dir};
}

}  // namespace

std::optional<Invoker> find_invoker() {
  const std::optional<uid_t> uid = id_in("SUDO_UID");
  const std::optional<gid_t> gid = id_in("SUDO_GID");
  if (!uid || !gid || *uid == 0 || geteuid() != 0) return std::nullopt;
  return Invoker{*uid, *gid};
}

std::string user_name(uid_t uid) {
  return find_account(uid).value_or(Account{std::to_string(uid)}).name;
}

fs::path home_of(uid_t uid) {
  return find_account(uid).value_or(Account()).home;
}

void give_to_invoker(int fd) {
  if (const auto invoker = find_invoker()) std::ignore = fchown(fd, invoker->uid, invoker->gid);
}

void give_to_invoker(const fs::path& path) {
  if (const auto invoker = find_invoker()) std::ignore = lchown(path.c_str(), invoker->uid, invoker->gid);
}

Strings invoker_variables() {
  const auto invoker = find_invoker();
  if (!invoker) return {};
  const Account account = find_account(invoker->uid).value_or(Account{std::to_string(invoker->uid), "/"});
  return {"HOME=" + account.home.string(), "USER=" + account.name, "LOGNAME=" + account.name};
}

void become_invoker() {
  const auto invoker = find_invoker();
  if (!invoker) return;
  int death_signal = 0;
  prctl(PR_GET_PDEATHSIG, &death_signal);
  const std::string name = user_name(invoker->uid);
  const std::string action = "cannot become the user " + name;
  checked(initgroups(name.c_str(), invoker->gid), action);
  checked(setgid(invoker->gid), action);
  checked(setuid(invoker->uid), action);
  // A change of user resets both.
  prctl(PR_SET_PDEATHSIG, death_signal);
  prctl(PR_SET_DUMPABLE, 1);
}

}  // namespace tracegate
