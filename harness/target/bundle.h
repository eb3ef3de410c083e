#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "base/fd.h"
#include "base/files.h"
#include "base/text.h"

namespace tracegate {

class Userland;

// The files that a guest gets, each at its path on the host. A file that is missing is an InputError.
class Bundle {
 public:
  struct Entry {
    std::uint32_t mode = 0;
    fs::path source;       // of a regular file, unless it has `contents`
    std::string contents;  // or a link's target
  };

  // With no userland it is for a live machine, whose architecture is not known.
  explicit Bundle(std::shared_ptr<Userland> userland) : userland_(std::move(userland)) {}
  Bundle() = default;

  // As find_program(), by its path in the guest. `package` is Debian's for it, if that is known.
  std::optional<fs::path> find_program(const std::string& name, const fs::path& folder,
                                       const std::string& package = "") const;
  // Whether the guest can have that program. If Debian has none for a foreign one, lack() says so from then
  // on.
  bool require_program(const std::string& name, const fs::path& folder, const std::string& package);
  const std::string& lack() const { return lack_; }
  // The file of this machine that the guest gets for that path.
  fs::path source_of(const fs::path& path) const;

  // A file, or a folder and all in it, with the links that lead there. Programs bring their libraries,
  // scripts their interpreter, and shell scripts the programs that they name.
  void carry(const fs::path& path);
  // The program of a command, those among its arguments, and the script that it gives to a shell. A program
  // of another architecture than the guest's is an InputError.
  void carry_command(const Strings& command, const fs::path& folder);
  // The folder alone, empty.
  void add_folder(const fs::path& path) { add_path(path); }
  // At another path than on the host.
  void add_program_as(const fs::path& program, const std::string& guest_path);
  // One of tracegate's own programs, into its folder in the guest.
  void add_helper(const std::string& name);
  // The files of /etc that every machine has and libc keeps looking for, unless they are carried.
  void add_settings();
  void add_text(const std::string& guest_path, std::string contents);

  // A folder comes before what it holds.
  const std::map<std::string, Entry>& entries() const { return entries_; }

 private:
  bool is_foreign() const;
  void add_foreign_extras(const fs::path& file);
  fs::path add_path(const fs::path& path);
  void add_dependencies(const fs::path& path);
  void add_libraries(const fs::path& file, const std::string& loader);
  void add_programs_named_in(std::string_view script, const fs::path& folder);

  std::shared_ptr<Userland> userland_;
  std::map<std::string, Entry> entries_;
  std::set<fs::path> carried_;
  std::string lack_;
};

// What every guest needs: the agent, the workload, a shell and their libraries.
Bundle agent_bundle(std::shared_ptr<Userland> userland = nullptr);

// A bundle as the guest's init reads it. Files are streamed, so their size costs the host no memory.
class PayloadStream {
 public:
  explicit PayloadStream(const Bundle& bundle)
      : next_(bundle.entries().begin()), end_(bundle.entries().end()) {}

  // Returns the number of bytes filled: 0 at the end.
  std::size_t fill(std::span<char> buffer);

 private:
  void start_next_entry();

  std::map<std::string, Bundle::Entry>::const_iterator next_;
  std::map<std::string, Bundle::Entry>::const_iterator end_;
  std::string pending_;
  Fd file_;
  std::uint64_t file_left_ = 0;
};

}  // namespace tracegate
