#include "tracefs/undo/undo.h"

#include <cstdio>

#include "base/error.h"
#include "tracefs/undo/journal.h"
#include "tracefs/undo/take_back.h"

namespace tracegate {
namespace {

// Like a signal handler, it belongs to the process: no change may get round it.
Journal* process_journal = nullptr;

}  // namespace

void journal_undo_steps(Journal* journal) {
  process_journal = journal;
}

bool kernel_is_shared() {
  return process_journal != nullptr;
}

Undo::~Undo() {
  const auto settle = [&](std::size_t index) {
    if (process_journal != nullptr) process_journal->settle(entries_[index]);
  };
  for (const std::string& problem : take_back(steps_, kernel_is_shared(), settle)) {
    std::fprintf(stderr, "warning: %s\n", problem.c_str());
  }
}

void Undo::push(UndoStep step) {
  entries_.push_back(process_journal != nullptr ? process_journal->record(step) : 0);
  steps_.push_back(std::move(step));
}

void Undo::change(UndoStep step, const std::function<void()>& make) {
  push(std::move(step));
  try {
    make();
  } catch (const SystemError&) {
    if (process_journal != nullptr) process_journal->settle(entries_.back());
    steps_.pop_back();
    entries_.pop_back();
    throw;
  }
}

}  // namespace tracegate
