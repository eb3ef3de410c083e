#include "target/guest/code_names.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "arch/instructions.h"
#include "base/error.h"
#include "model/profile.h"
#include "sys/function_names.h"
#include "sys/kernel_symbols.h"

namespace tracegate {
namespace {

using plugin::BlockRecord;

constexpr std::size_t page_size = 4096;

// The blocks of one page that have no name yet.
using Page = std::vector<const BlockRecord*>;
using Pages = std::map<std::pair<std::uint64_t, std::uint64_t>, Page>;

std::string_view start_of(const BlockRecord& block) {
  return {reinterpret_cast<const char*>(block.bytes.data()),
          std::min<std::size_t>(block.size, block.bytes.size())};
}

// Apart from any uprobe.
bool lies_in(const BlockRecord& block, std::string_view page, std::string_view uprobe) {
  const std::string_view file = page.substr(std::min<std::size_t>(block.address % page_size, page.size()));
  const std::string_view ran = start_of(block).substr(0, file.size());
  for (std::size_t at = 0; at + uprobe.size() <= ran.size(); at += uprobe.size()) {
    const std::string_view part = ran.substr(at, uprobe.size());
    if (part != file.substr(at, uprobe.size()) && part != uprobe) return false;
  }
  return !ran.empty();
}

class Namer {
 public:
  Namer(std::span<const BlockRecord> blocks, const GuestCode& code)
      : blocks_(blocks), code_(code), names_(blocks.size()) {}

  Strings name_all(const std::vector<bool>& wanted) {
    Pages user;
    Pages generated;
    for (const BlockRecord& block : blocks_) {
      const bool in_kernel = is_kernel_address(block.address);
      name_of(block) = range_at(block.address);
      if (name_of(block).empty() && in_kernel) name_of(block) = kernel_function_at(block.address);
      if (!name_of(block).empty()) continue;
      // QEMU shares a block among the processes that map its page, and tells only the address
      // in the first. Sorted by address, a page would fall into pieces so small that they fit any file.
      (in_kernel ? generated : user)[{in_kernel ? block.address / page_size : 0, block.memory_page}]
          .push_back(&block);
    }
    for (const auto& [place, page] : generated) name_generated(page);
    const auto is_wanted = [&](const BlockRecord* block) {
      return wanted.empty() || wanted[block - blocks_.data()];
    };
    std::erase_if(user, [&](const auto& entry) { return std::ranges::none_of(entry.second, is_wanted); });
    search_files(user);
    // Memory that fits no file may have held several pages in turn, such as the copies that uprobes make.
    Pages reused;
    for (const auto& [place, page] : user) {
      for (const BlockRecord* block : page)
        reused[{block->address / page_size, place.second}].push_back(block);
    }
    if (reused.size() > user.size()) search_files(reused);
    std::replace(names_.begin(), names_.end(), std::string(), std::string(unattributed));
    return std::move(names_);
  }

 private:
  std::string& name_of(const BlockRecord& block) { return names_[&block - blocks_.data()]; }

  std::string range_at(std::uint64_t address) const {
    for (const CodeRange& range : code_.ranges) {
      if (address >= range.start && address < range.end) return range.function;
    }
    return "";
  }

  std::string kernel_function_at(std::uint64_t address) const {
    return find_kernel_function(code_.kernel_symbols, address).value_or("");
  }

  // Code that the kernel generates is in no saved symbol table. Each kind has pages of its own, and is known
  // by what it calls.
  void name_generated(const Page& page) {
    std::string name;
    for (const BlockRecord* block : page) {
      const std::string callee = kernel_function_at(block->callee);
      if (callee.starts_with("__bpf_")) {
        name = place_function("bpf_trampoline", "bpf");
      } else if (callee == "optimized_callback") {
        name = place_function("kprobe_optinsn_page", "kprobes");
      } else if (name.empty() && !callee.empty()) {
        name = place_function("ftrace_trampoline", "ftrace");
      } else if (name.empty() && start_of(*block).ends_with(code_.architecture.code.step_trap)) {
        name = place_function("kprobe_insn_page", "kprobes");
      }
    }
    for (const BlockRecord* block : page) name_of(*block) = name;
  }

  void search_files(Pages& pages) {
    for (const auto& [path, entry] : code_.files.entries()) {
      if (S_ISREG(entry.mode) && !entry.source.empty() && !pages.empty()) search_file(entry.source, pages);
    }
  }

  // Short-lived processes leave no memory maps behind, but a guest has only the files that it was given. So a
  // page is known by its contents.
  void search_file(const fs::path& path, Pages& pages) {
    const Fd file = Fd::open(path, O_RDONLY);
    std::optional<FileFunctions> functions;
    std::array<char, 16 * page_size> buffer;
    for (std::size_t offset = 0; !pages.empty(); offset += buffer.size()) {
      const ssize_t size = pread(file.get(), buffer.data(), buffer.size(), static_cast<off_t>(offset));
      const std::string_view part(buffer.data(), checked(size, "cannot read " + path.native()));
      if (part.empty() || (offset == 0 && !part.starts_with("\177ELF"))) return;
      for (std::size_t start = 0; start < part.size(); start += page_size) {
        const std::string_view page = part.substr(start, page_size);
        std::erase_if(pages, [&](const auto& entry) {
          if (!std::ranges::all_of(entry.second, [&](auto* block) {
                return lies_in(*block, page, code_.architecture.code.uprobe_trap);
              }))
            return false;
          if (!functions) functions.emplace(path);
          for (const BlockRecord* block : entry.second)
            name_of(*block) = functions->name_at(offset + start + block->address % page_size);
          return true;
        });
      }
    }
  }

  std::span<const BlockRecord> blocks_;
  const GuestCode& code_;
  Strings names_;
};

}  // namespace

Strings name_blocks(std::span<const BlockRecord> blocks, const GuestCode& code,
                    const std::vector<bool>& wanted) {
  return Namer(blocks, code).name_all(wanted);
}

}  // namespace tracegate
