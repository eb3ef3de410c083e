#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <random>
#include <vector>

#include "model/messages.h"

namespace tracegate {

struct WallSampling {
  std::chrono::milliseconds budget{};  // for each cell
  bool for_baseline = false;           // it samples longer, so that the spread shows
};

// Measures a result's cells on the wall clock. They take short turns in random order, so that a burst of
// noise falls on all alike, and each goes on until it is decided or its time is spent.
class Sampler {
 public:
  struct Visited {
    Reply reply;
    std::chrono::duration<double> took{};
  };
  // Takes the index of a cell in the result.
  using Visitor = std::function<Visited(std::size_t cell, const Visit&)>;
  using Judge = std::function<void(Result&)>;

  // The result's cells must be described, and not yet measured.
  Sampler(Result& result, const WallSampling& sampling, std::uint32_t seed);

  // If the visitor throws, the cells still get what was measured until then.
  void run(const Visitor& visitor, const Judge& judge);

  std::size_t cells() const { return subjects_.size(); }
  std::size_t cells_done() const;

 private:
  // What has been measured of one cell.
  struct Tally {
    std::size_t index = 0;
    Cell described;
    Reply reply{.outcome = Outcome::measured, .measurement = Measurement()};
    std::chrono::duration<double> spent{};

    bool is_sound() const { return reply.outcome == Outcome::measured; }
    std::size_t processes() const { return is_sound() ? reply.measurement->processes.size() : 0; }
  };
  // A cell, and the same cell of the reference kernel, which is visited whenever it is.
  struct Subject {
    Tally own;
    std::optional<Tally> twin;
    bool is_done = false;
  };

  void take_turns(const Visitor& visitor, const Judge& judge);
  // Returns whether the subject is due to be judged.
  bool take_turn(Subject& subject, const Visitor& visitor);
  void visit(Tally& tally, std::size_t processes, const Visitor& visitor);
  bool is_exhausted(const Tally& tally) const;
  bool wants_more(const Subject& subject) const;
  void record(const Subject& subject);

  Result& result_;
  WallSampling sampling_;
  std::mt19937 random_;
  std::vector<Subject> subjects_;
};

}  // namespace tracegate
