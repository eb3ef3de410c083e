#include "tracefs/undo/leftovers.h"

#include <fmt/format.h>

#include <thread>

#include "base/run_token.h"
#include "sys/process_table.h"
#include "tracefs/tracefs.h"
#include "tracefs/tracing_users.h"

namespace tracegate {
namespace {

using namespace std::chrono_literals;

// The run may have had tracefs in another place, or mounted for itself alone.
UndoStep as_seen_from_here(UndoStep step) {
  if (const auto name = name_in_tracefs(step.file)) step.file = Tracefs::open().path() / *name;
  return step;
}

void list_once(const UndoStep& step, Cleanup& cleanup) {
  add_once(cleanup.done, describe(step));
}

void end_processes(const RunMarks& marks, Sweep sweep, Cleanup& cleanup) {
  const std::string variable = fmt::format("{}={}", run_variable, marks.token);
  const auto is_marked = [&](pid_t pid) {
    return has_variable(pid, variable) || (!marks.session.empty() && session_serial(pid) == marks.session);
  };
  for (const pid_t pid : find_families(is_marked)) cleanup.done.push_back("end " + describe_process(pid));
  if (sweep == Sweep::list) return;
  for (const pid_t pid : end_families(is_marked))
    cleanup.problems.push_back("cannot end " + describe_process(pid));
}

void recover(const Journal& journal, Sweep sweep, Cleanup& cleanup) {
  const Journal::Contents contents = journal.read();
  if (!contents.is_of_this_boot) {
    if (sweep == Sweep::remove) journal.remove();
    return;
  }
  end_processes(contents.marks, sweep, cleanup);
  if (sweep == Sweep::remove) return replay(journal, cleanup);
  // NOLINTNEXTLINE(modernize-loop-convert): Clang 14 cannot compile std::views::reverse
  for (auto entry = contents.pending.rbegin(); entry != contents.pending.rend(); ++entry) {
    list_once(entry->second, cleanup);
  }
}

// Its pid may have passed to another program.
bool is_dead(std::optional<pid_t> maker) {
  if (!maker) return false;
  const std::string name = try_read_file(fmt::format("/proc/{}/comm", *maker)).value_or("");
  return !is_running(*maker) || !name.starts_with("tracegate");
}

}  // namespace

void replay(const Journal& journal, Cleanup& cleanup) {
  constexpr int attempts = 5;
  Strings problems;
  // The kernel lets go of a dead process's files and perf events a moment after its end.
  for (int attempt = 0; attempt < attempts; ++attempt) {
    std::vector<std::uint64_t> entries;
    std::vector<UndoStep> steps;
    for (const auto& [entry, step] : journal.read().pending) {
      entries.push_back(entry);
      steps.push_back(as_seen_from_here(step));
    }
    problems = take_back(steps, true, [&](std::size_t index) {
      journal.settle(entries[index]);
      list_once(steps[index], cleanup);
    });
    if (problems.empty()) return journal.remove();
    std::this_thread::sleep_for(100ms);
  }
  append(cleanup.problems, problems);
}

void recover_dead_runs(Sweep sweep, Cleanup& cleanup, const std::vector<fs::path>& folders) {
  const auto attempt = [&](const auto& work) {
    try {
      work();
    } catch (const Error& error) {
      add_once(cleanup.problems, error.what());
    }
  };
  std::vector<fs::path> files;
  for (const fs::path& folder : folders) {
    attempt([&] {
      for (const fs::path& file : list_folder(folder)) {
        if (file.extension() == ".journal") files.push_back(file);
      }
    });
  }
  for (const fs::path& file : files) {
    attempt([&] {
      if (const auto journal = Journal::adopt(file)) recover(*journal, sweep, cleanup);
    });
  }
}

void sweep_tracing_names(Sweep sweep, Cleanup& cleanup) {
  const Tracefs top = Tracefs::open();
  std::vector<UndoStep> steps;
  // A line reads "p:GROUP/NAME vfs_read". An event of several places has a line for each.
  for (const std::string& line : split(try_read_file(top.path() / "dynamic_events").value_or(""), "\n")) {
    const std::string head = split(line).at(0);
    const std::string event = head.substr(head.find(':') + 1);
    const UndoStep step{UndoStep::Kind::append, top.path() / "dynamic_events", "-:" + event};
    if (is_dead(maker_of_event(event)) && std::ranges::count(steps, step) == 0) steps.push_back(step);
  }
  // The last step runs first, and an event cannot go while an instance uses it.
  for (const fs::path& instance : list_folder(top.path() / "instances")) {
    if (is_dead(maker_of_instance(instance.filename().native())))
      steps.push_back({UndoStep::Kind::remove_folder, instance});
  }
  if (sweep == Sweep::list) {
    std::for_each(steps.rbegin(), steps.rend(), [&](const UndoStep& step) { list_once(step, cleanup); });
    return;
  }
  for (const std::string& problem :
       take_back(steps, true, [&](std::size_t index) { list_once(steps[index], cleanup); })) {
    add_once(cleanup.problems, problem);
  }
}

}  // namespace tracegate
