#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>

#include "model/trial.h"
#include "tracefs/tracefs.h"

namespace tracegate {

// Carries out a trial's steps on this kernel and reads what they record. Destruction runs the cleanup steps.
class StepRunner {
 public:
  explicit StepRunner(const TrialRequest& request);
  StepRunner(const StepRunner&) = delete;
  StepRunner& operator=(const StepRunner&) = delete;

  // For a step that writes or changes a folder. `traced` takes the place of stimulus_pid. Returns only a
  // refusal that ends the trial.
  std::optional<Refusal> take(const Step& step, pid_t traced);

  // Keeps this process's own activity out of the buffers and histograms, or lets it back in. The filter that
  // does so has a cost.
  void hide_harness(bool hidden);

  // Only that process and its later children are recorded.
  void watch_only(pid_t root);

  // end() tells what was recorded since begin().
  void begin();
  Recording end();
  std::map<std::string, std::string> read_files();

 private:
  std::optional<Refusal> apply(Step step, pid_t traced);
  const Tracefs& top();
  // Empties the buffer; with `into`, keeps a summary of its records there.
  void drain(const std::string& buffer, std::vector<EventRecords>* into);

  const TrialRequest& request_;
  Undo cleanup_;
  std::optional<Tracefs> top_;  // opened on first use, as BPF needs none
  unsigned refused_in_a_row_ = 0;
  Recording at_begin_;
};

}  // namespace tracegate
