#pragma once

#include <string>
#include <vector>

#include "model/result.h"

namespace tracegate {

struct StoredResult {
  std::string file;  // relative to the folder
  std::string created;
};

struct UnreadableFile {
  std::string file;
  std::string problem;
};

struct TrendPoint {
  std::size_t result = 0;  // index into History::results
  double value = 0;
  double level = 0;  // of the fitted trend; on the instruction clock, the value
  Status status = Status::pass;
};

// A change point, between neighbouring points, or a drift, between distant ones.
struct Shift {
  std::size_t from = 0;  // indexes into Trend::points
  std::size_t to = 0;
  double before = 0;
  double after = 0;
  double change = 0;    // as a share of the cell's cost before
  Strings differences;  // in the kernel and its surroundings
};

// Figures on either side of this are not compared.
struct TrendBreak {
  std::size_t to = 0;  // the first point after it
  Strings differences;
};

// One cell over time: its cost if it is the control, else its overhead.
struct Trend {
  std::string kernel;
  Clock clock = Clock::wall;
  std::string scenario;
  std::string tracer;
  std::string metric;
  std::string unit;  // empty if there is no point
  bool emulated_time = false;
  double threshold = 0;      // the share of cost up to which nothing is reported, since the last break
  double cost = 0;           // typical, since the last break
  std::size_t left_out = 0;  // results in which the cell has no figure to trust
  std::vector<TrendPoint> points;
  std::vector<Shift> change_points;
  std::vector<Shift> drifts;
  std::vector<TrendBreak> breaks;

  std::string name() const { return scenario + "/" + tracer; }
  // The points from this one on can be compared with the latest.
  std::size_t first_comparable() const { return breaks.empty() ? 0 : breaks.back().to; }
};

struct History {
  std::string folder;
  std::vector<StoredResult> results;  // oldest first
  std::vector<UnreadableFile> unreadable;
  std::vector<Trend> trends;  // by kernel, clock and scenario, with each control before its tracers
};

std::string history_to_json(const History& history);

}  // namespace tracegate
