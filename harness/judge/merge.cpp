#include "judge/merge.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "judge/judge.h"

namespace tracegate {
namespace {

void check_same_run(const ShardFile& first, const ShardFile& other) {
  const Shard& a = first.result.shard.value();
  const Shard& b = other.result.shard.value();
  std::string difference;
  if (first.result.tool_version != other.result.tool_version) {
    difference =
        fmt::format("are from tracegate {} and {}", first.result.tool_version, other.result.tool_version);
  } else if (a.count != b.count) {
    difference = fmt::format("are shards {}/{} and {}/{}", a.index, a.count, b.index, b.count);
  } else if (a.plan != b.plan || first.result.strict != other.result.strict) {
    difference = "had different kernels, scenarios, programs, baselines or options";
  }
  if (!difference.empty())
    throw InputError(
        fmt::format("{} and {} are not of one run: they {}", first.name, other.name, difference));
}

// Also puts them in order.
void check_whole_run(std::vector<ShardFile>& files) {
  for (const ShardFile& file : files) {
    if (!file.result.shard) throw InputError(file.name + " is no shard: its run had no --shard");
    check_same_run(files.front(), file);
  }
  const auto index_of = [](const ShardFile& file) { return file.result.shard.value().index; };
  std::ranges::stable_sort(files, {}, index_of);
  const unsigned count = files.at(0).result.shard->count;
  if (const auto twice = std::ranges::adjacent_find(files, {}, index_of); twice != files.end()) {
    throw InputError(fmt::format("shard {}/{} is given twice, in {} and {}", index_of(*twice), count,
                                 twice->name, twice[1].name));
  }
  if (files.size() == count) return;
  constexpr std::size_t most_named = 10;
  Strings missing;
  for (unsigned index = 1; index <= count && missing.size() < most_named; ++index) {
    if (!std::ranges::binary_search(files, index, {}, index_of))
      missing.push_back(fmt::format("{}/{}", index, count));
  }
  const std::size_t lacking = count - files.size();
  throw InputError(fmt::format("{} missing: {}{}",
                               lacking == 1 ? "a shard is" : fmt::format("{} shards are", lacking),
                               join(missing, ", "), lacking > most_named ? ", ..." : ""));
}

// Live machines of one kind differ in the names of their disks and their addresses.
std::string comparable_parameters(const std::string& command_line) {
  Strings words = split(command_line);
  std::erase_if(words, [](const std::string& word) {
    const std::string name = word.substr(0, word.find_first_of("=."));
    return is_one_of(name,
                     {"BOOT_IMAGE", "BOOTIF", "initrd", "ip", "nfsroot", "rd", "resume", "root", "systemd"});
  });
  return join(words, " ");
}

std::string environment_difference(const Environment& a, const Environment& b) {
  const auto differ = [](const char* what, const std::string& one, const std::string& other) {
    return fmt::format("{} is '{}' and '{}'", what, one, other);
  };
  if (a.release != b.release) return differ("the release", a.release, b.release);
  if (a.image_hash != b.image_hash) return differ("the image's hash", a.image_hash, b.image_hash);
  if (a.config_hash != b.config_hash) return differ("the config's hash", a.config_hash, b.config_hash);
  if (comparable_parameters(a.command_line) != comparable_parameters(b.command_line))
    return differ("the command line", a.command_line, b.command_line);
  if (a.cpu_model != b.cpu_model) return differ("the CPU", a.cpu_model, b.cpu_model);
  if (a.qemu != b.qemu) return differ("QEMU", a.qemu, b.qemu);
  if (a.libc != b.libc) return differ("libc", a.libc, b.libc);
  if (a.method != b.method || a.compiler != b.compiler) return "tracegate was built differently";
  return "";
}

void add_kernel(Result& merged, const KernelRun& kernel, const std::string& file) {
  const auto known = std::ranges::find(merged.kernels, kernel.label, &KernelRun::label);
  if (known == merged.kernels.end()) return merged.kernels.push_back(kernel);
  // A kernel that did not boot has no environment, and cells in error.
  if (kernel.environment.release.empty()) return;
  if (known->environment.release.empty()) *known = kernel;
  if (const std::string difference = environment_difference(known->environment, kernel.environment);
      !difference.empty()) {
    throw InputError(fmt::format("'{}' is not the same in {} as in the shards before it: {}", kernel.label,
                                 file, difference));
  }
  for (const Disturbance& warning : kernel.warnings) {
    if (std::ranges::count(known->warnings, warning.kind, &Disturbance::kind) == 0)
      known->warnings.push_back(warning);
  }
}

Strings without_shard_option(Strings command) {
  const auto option = std::ranges::find(command, "--shard");
  if (command.end() - option >= 2) command.erase(option, option + 2);
  std::erase_if(command, [](const std::string& word) { return word.starts_with("--shard="); });
  return command;
}

}  // namespace

Result merge_shards(std::vector<ShardFile> files) {
  check_whole_run(files);
  const Result& first = files.front().result;
  Result merged{.title = first.title,
                .tool_version = first.tool_version,
                .command = without_shard_option(first.command),
                .machine = first.machine,
                .rate = first.rate};
  References references = first.shard->references;
  references.baselines.clear();
  if (references.are_replaced) references = {};
  std::set<std::string> paths;
  for (ShardFile& file : files) {
    merged.created = std::max(merged.created, file.result.created);
    for (const KernelRun& kernel : file.result.kernels) {
      add_kernel(merged, kernel, file.name);
      // A shard has the profiles of its own kernels' architectures only.
      const MachineProfile* const machine = file.result.machine_of(kernel);
      if (machine != nullptr && merged.machine_of(kernel) == nullptr)
        merged.other_machines.push_back(*machine);
    }
    if (file.result.cells.empty() || file.result.cells.size() != file.result.shard->cells)
      throw InputError(file.name + " does not hold the cells of its shard");
    for (Cell& cell : file.result.cells) {
      if (!paths.insert(cell.path()).second)
        throw InputError(fmt::format("{} has {}, and so has another shard", file.name, cell.path()));
      merged.cells.push_back(std::move(cell));
    }
    References& own = file.result.shard->references;
    std::ranges::move(own.baselines, std::back_inserter(references.baselines));
    references.configs.merge(own.configs);
    if (own.are_replaced && !own.baselines.empty()) {
      references.are_replaced = true;
      references.description = own.description;
    }
  }
  // As one run has them: cells by kernel, and baselines by the names of their files.
  std::ranges::stable_sort(merged.cells, {}, [&](const Cell& cell) { return &merged.kernel(cell.kernel); });
  std::ranges::stable_sort(references.baselines, {},
                           [](const Baseline& one) { return one.scenario + ".json"; });

  if (std::ranges::any_of(merged.kernels, &KernelRun::is_reference)) {
    judge_against_reference(merged, first.strict);
  } else {
    judge(merged, references, first.strict);
  }
  return merged;
}

}  // namespace tracegate
