#include "run/probe_kernel.h"

#include <fmt/format.h>

#include "base/hash.h"
#include "kernel/modules/module_build.h"
#include "probe/diagnose/names.h"
#include "sys/mailbox.h"
#include "target/remote/carried_files.h"

namespace tracegate {
namespace {

constexpr std::size_t fetched_sets_kept = 16;

// A guest's files are the same on every boot of one image with the same parameters.
fs::path folder_for(const OpenKernel& kernel, const std::vector<Fetch>& wanted) {
  std::string key = fmt::format("{} {} {}", kernel.image().hash, kernel.choice().spec.parameters,
                                static_cast<int>(kernel.choice().clock));
  for (const Fetch& fetch : wanted) key += fmt::format("\n{} {} {}", fetch.file, fetch.address, fetch.size);
  const Cache cache = Cache::from_environment();
  return cache.mark_used(cache.folder() / "facts" / hash_text(key));
}

std::string checksum_of(const Strings& contents) {
  std::string hashes;
  for (const std::string& one : contents) hashes += hash_text(one);
  return hashes;
}

std::optional<Strings> load_fetched(const fs::path& folder, std::size_t count) {
  Strings contents;
  for (std::size_t i = 0; i < count; ++i)
    contents.push_back(try_read_file(folder / std::to_string(i)).value_or(""));
  if (try_read_file(folder / "checksum") != checksum_of(contents)) return std::nullopt;
  return contents;
}

void store_fetched(const fs::path& folder, const Strings& contents) {
  for (std::size_t i = 0; i < contents.size(); ++i)
    write_file_atomically(folder / std::to_string(i), contents[i]);
  write_file_atomically(folder / "checksum", checksum_of(contents));
  keep_newest(list_folder(folder.parent_path()), fetched_sets_kept);
}

}  // namespace

Reply ProbeKernel::ask(const Request& request, const Bundle& files) {
  std::unique_lock turn(turn_, std::defer_lock);
  if (!is_guest()) turn.lock();
  Reply reply = kernel_.ask(request, files, settings_.cell_limit);
  if (reply.environment) {
    const std::lock_guard lock(mutex_);
    environment_ = *reply.environment;
  }
  if (reply.outcome == Outcome::measured) return reply;
  // What the kernel lacks or forbids, it would refuse of any tool.
  if (reply.outcome == Outcome::unsupported) throw TrialBroke(reply.problem, ProbeStatus::rejected);
  throw TrialBroke(reply.problem,
                   reply.outcome == Outcome::crashed ? ProbeStatus::crashed : ProbeStatus::error);
}

Strings ProbeKernel::fetch(const std::vector<Fetch>& wanted) {
  const bool is_cached = !kernel_.image().hash.empty();
  if (auto stored = is_cached ? load_fetched(folder_for(kernel_, wanted), wanted.size()) : std::nullopt)
    return *stored;
  Strings contents = ask({.folder = "/", .fetch = wanted}, agent_).fetched;
  contents.resize(wanted.size());
  try {
    if (is_cached) store_fetched(folder_for(kernel_, wanted), contents);
  } catch (const SystemError& error) {
    settings_.notify(std::string("warning: the kernel's symbols are not kept: ") + error.what());
  }
  return contents;
}

void ProbeKernel::prepare() {
  try {
    facts_.emplace(fetch(KernelFacts::files_needed(is_guest() ? mailbox::symbols_file : "/proc/kallsyms")));
  } catch (const TrialBroke& broken) {
    // No probe was loaded, so none crashed it.
    problem_.emplace(broken.what(),
                     broken.status == ProbeStatus::crashed ? ProbeStatus::error : broken.status);
    return;
  } catch (const Error& error) {
    problem_.emplace(error.what(), ProbeStatus::error);
    return;
  }
  facts_->label = choice().spec.label;
  const fs::path installed = "/usr/lib/debug/boot/vmlinux-" + facts_->release;
  facts_->debug_image = kernel_.image().debug_image;
  // The release comes from the guest, which is not trusted: it could be a path.
  if (facts_->debug_image.empty() && is_plain_name(facts_->release) && fs::exists(installed))
    facts_->debug_image = installed;
  if (Userland* const userland = foreign_userland())
    facts_->file_here = [userland](const fs::path& file) {
      return userland->source_of(userland->counterpart(file));
    };
  if (is_guest()) modules_.emplace(kernel_.image(), Cache::from_environment(), settings_.notify);
}

Environment ProbeKernel::environment() const {
  const std::lock_guard lock(mutex_);
  Environment environment = environment_;
  if (facts_) environment.release = facts_->release;
  return environment;
}

const CallGraph& ProbeKernel::call_graph() {
  std::call_once(scanned_, [&] {
    const std::vector<Fetch> ranges = CallGraph::memory_needed(facts());
    call_graph_.emplace(facts(), ranges.empty() ? Strings() : fetch(ranges));
  });
  return *call_graph_;
}

Strings ProbeKernel::modules_for(const NamesUsed& names) const {
  if (!modules_) return {};
  Strings found;
  const auto add = [&](const Strings& candidates) {
    // A name that several modules have is too common to mean any one of them.
    if (candidates.size() != 1) return;
    const std::string name = replace_all(candidates[0], "-", "_");
    if (!is_one_of(name, found) && modules_->has(name)) found.push_back(name);
  };
  for (const std::string& module : names.modules) add({module});
  for (const std::string& function : names.functions) {
    if (function.empty() || facts().has_function(function) || !facts().clones_of(function).empty() ||
        parse_number(function))
      continue;
    if (!contains(function, "*")) {
      add(modules_->modules_with(function));
    } else if (KernelView{facts()}
                   .functions([&](const std::string& name) { return matches_glob(name, function); })
                   .empty()) {
      // A module's functions tend to start with its name.
      add({function.substr(0, function.find_first_of("_*"))});
    }
  }
  for (const std::string& event : names.events) {
    if (has_event(facts(), event)) continue;
    const std::size_t before = found.size();
    if (!event.starts_with('*')) add({event.substr(0, event.find('/'))});
    if (found.size() == before && !event.ends_with('*'))
      add(modules_->modules_with("__tracepoint_" + event.substr(event.find('/') + 1)));
  }
  return found;
}

std::optional<fs::path> ProbeKernel::headers() {
  try {
    return find_kernel_headers({kernel_.image(), [&] { return fetch({{mailbox::symbols_file}}).at(0); }},
                               false, Cache::from_environment(), settings_.notify);
  } catch (const Unsupported&) {
    return std::nullopt;
  }
}

KernelView ProbeKernel::view_with(const Strings& modules) const {
  KernelView view{facts()};
  for (const std::string& module : modules) {
    view.module_symbols[module] = modules_->symbols_of(module);
    const auto types =
        facts().btf() != nullptr ? Btf::parse(modules_->btf_of(module), facts().btf()) : std::nullopt;
    if (types) view.module_types.push_back(*types);
  }
  return view;
}

// A probe's offset comes from our file. In another build it could split an instruction, and break every
// process that runs it.
void ProbeKernel::require_same_there(const fs::path& file) {
  if (fetch({{file}}).at(0) == read_file(file)) return;
  throw TrialBroke(fmt::format("{} is not the same on {} as here, so no probe is put in it; run tracegate on "
                               "that machine",
                               file.native(), choice().spec.label),
                   ProbeStatus::error);
}

TrialOutcome ProbeKernel::run(TrialRequest request, const Luggage& luggage, const Stimulus& stimulus) {
  Bundle bundle = stimulus.files;
  if (choice().spec.kind != KernelSpec::Kind::host && !request.loader_folder.empty()) {
    bundle.add_folder(request.loader_folder);
    if (!request.agent.empty()) bundle.carry_command(request.agent, request.loader_folder);
  }
  if (is_guest()) bundle.add_settings();
  for (const fs::path& folder : luggage.folders) bundle.add_folder(folder);
  for (const fs::path& file : luggage.files) {
    if (choice().spec.kind != KernelSpec::Kind::host) bundle.carry(file);
    // A loader looks for its symbols where it runs.
    if (choice().spec.is_remote() && !request.has_bpf() && is_machines_own(file, stimulus.folder))
      require_same_there(file);
  }
  for (const fs::path& module :
       luggage.modules.empty() ? std::vector<fs::path>() : modules_->load_order(luggage.modules)) {
    request.modules.push_back(mailbox::folder / module.filename());
    bundle.add_program_as(module, request.modules.back());
  }
  request.script_variables = luggage.script_variables;
  request.stimulus = stimulus.command;
  request.counts_instructions = choice().clock == Clock::instructions;
  const Reply reply = ask({.folder = stimulus.folder, .trial = request}, bundle);
  if (!reply.trial) throw TrialBroke("the agent's reply holds no outcome", ProbeStatus::error);
  TrialOutcome outcome = *reply.trial;
  outcome.kernel_reports = reply.kernel_reports;
  return outcome;
}

const ProbeKernel::Untraced& ProbeKernel::untraced(const Strings& modules, const Stimulus& stimulus) {
  std::unique_lock lock(mutex_);
  Costs& costs = untraced_[{&stimulus, modules}];
  lock.unlock();
  std::call_once(costs.measured, [&] {
    try {
      const TrialOutcome outcome =
          run({.steps = {{Step::Kind::stimulate}, {Step::Kind::price}}}, {modules}, stimulus);
      costs.runs = {outcome.costs,
                    !outcome.recordings.empty() && outcome.recordings[0].stimulus_failure.empty()};
    } catch (const TrialBroke&) {
      // Each probe's own trial will break in the same way, and report it.
    }
  });
  return costs.runs;
}

}  // namespace tracegate
