#pragma once

#include <memory>
#include <optional>

#include "base/files.h"
#include "model/result.h"

namespace tracegate {

// The JSON library of the other documents is too slow for a thousand results, even if it keeps nothing.
//
// Reads of a result only what a trend needs, and passes over samples, profiles and configs unparsed.
// Of a cell that is its names, set-up, contents and status, the values of cost and overhead, the gate's
// tolerances, and all that unfit_as_baseline() looks at. It keeps its buffers: give each thread its own.
class ResultSkimmer {
 public:
  ResultSkimmer();
  ResultSkimmer(const ResultSkimmer&) = delete;
  ResultSkimmer& operator=(const ResultSkimmer&) = delete;
  ~ResultSkimmer();

  // Nothing if the file is JSON of another kind. Throws if it is damaged, or from a newer format.
  std::optional<Result> skim(const fs::path& file);

 private:
  struct Buffers;
  std::unique_ptr<Buffers> buffers_;
};

}  // namespace tracegate
