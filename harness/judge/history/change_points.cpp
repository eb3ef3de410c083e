// The series is cut into pieces that are each flat or sloping, by penalised least squares, with the PELT
// search (Killick, Fearnhead and Eckley, 2012). With flat pieces alone a drift would read as many steps, and
// a trend test alone reads a step as a drift.

#include "judge/history/change_points.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "base/median.h"
#include "judge/statistics/statistics.h"

namespace tracegate {
namespace {

// The chance that a series of plain noise is cut at all.
constexpr double false_cut_rate = 1e-4;
// Of the penalty for a cut: a slope is one parameter, and a cut is a level and a place.
constexpr double slope_penalty_share = 0.7;
constexpr std::size_t shortest_slope = 8;
// A jump must be this many standard errors, or it may be no more than a bend.
constexpr double least_errors = 3;

struct Piece {
  std::size_t begin = 0;
  std::size_t end = 0;
  double mean = 0;
  double slope = 0;
  double cost = 0;  // squared residuals, and the penalty for any slope

  double size() const { return static_cast<double>(end - begin); }
  double at(double index) const { return mean + slope * (index - static_cast<double>(begin + end - 1) / 2); }
  double first() const { return at(static_cast<double>(begin)); }
  double last() const { return at(static_cast<double>(end - 1)); }
  // Of either end's level, in units of one value's variance.
  double end_variance() const { return (slope == 0 ? 1 : 4) / size(); }
};

// Fits any piece in constant time, from running sums.
class Fitter {
 public:
  explicit Fitter(std::span<const double> values) : origin_(values.front()), sums_(values.size() + 1) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double y = values[i] - origin_;
      sums_[i + 1] = {sums_[i].y + y, sums_[i].yy + y * y, sums_[i].iy + static_cast<double>(i) * y};
    }
  }

  Piece fit(std::size_t begin, std::size_t end, double slope_penalty) const {
    const auto n = static_cast<double>(end - begin);
    const double y = sums_[end].y - sums_[begin].y;
    const double mean = y / n;
    Piece piece{begin, end, origin_ + mean, 0, sums_[end].yy - sums_[begin].yy - y * mean};
    if (end - begin < shortest_slope) return piece;
    const double covariance = sums_[end].iy - sums_[begin].iy - y * static_cast<double>(begin + end - 1) / 2;
    const double slope = 12 * covariance / (n * (n * n - 1));
    if (slope * covariance > slope_penalty) {
      piece.slope = slope;
      piece.cost += slope_penalty - slope * covariance;
    }
    return piece;
  }

 private:
  struct Sums {
    double y = 0;
    double yy = 0;
    double iy = 0;
  };
  double origin_;
  std::vector<Sums> sums_;
};

std::vector<Piece> partition(std::span<const double> values, std::size_t shortest, double penalty) {
  const Fitter fitter(values);
  const double slope_penalty = slope_penalty_share * penalty;
  constexpr double never = std::numeric_limits<double>::infinity();
  std::vector<double> best(values.size() + 1, never);  // for the values before each index
  std::vector<std::size_t> last_cut(values.size() + 1);
  best[0] = 0;
  struct Candidate {
    std::size_t cut;
    double total = 0;
  };
  std::vector<Candidate> candidates;
  for (std::size_t end = shortest; end <= values.size(); ++end) {
    if (best[end - shortest] < never) candidates.push_back({end - shortest});
    for (auto& [cut, total] : candidates) {
      total = best[cut] + fitter.fit(cut, end, slope_penalty).cost + penalty;
      if (total >= best[end]) continue;
      best[end] = total;
      last_cut[end] = cut;
    }
    // A cut that is behind by more than a new cut and a new slope cost will not catch up.
    std::erase_if(candidates, [&](const Candidate& candidate) {
      return end - candidate.cut > shortest_slope && candidate.total > best[end] + penalty + slope_penalty;
    });
  }
  std::vector<Piece> pieces;
  for (std::size_t end = values.size(); end > 0; end = last_cut[end])
    pieces.push_back(fitter.fit(last_cut[end], end, slope_penalty));
  std::ranges::reverse(pieces);
  return pieces;
}

// From the median absolute deviation of neighbours' differences, which steps and slopes hardly move.
double noise_of_neighbours(std::span<const double> values) {
  std::vector<double> differences;
  for (std::size_t i = 1; i < values.size(); ++i) differences.push_back(values[i] - values[i - 1]);
  const double centre = median_of(differences);
  for (double& difference : differences) difference = std::abs(difference - centre);
  return 1.4826 * median_of(differences) / std::numbers::sqrt2;
}

// Hampel's filter. A step survives it, since each side has the majority of its own windows.
std::vector<double> without_outliers(std::span<const double> values, double noise) {
  const std::size_t width = std::min(2 * shortest_noisy_piece - 1, values.size());
  std::vector<double> kept(values.begin(), values.end());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto window = values.subspan(std::min(i - std::min(i, width / 2), values.size() - width), width);
    const double centre = median_of({window.begin(), window.end()});
    if (std::abs(values[i] - centre) > 4 * noise) kept[i] = centre;
  }
  return kept;
}

// A machine's speed wanders, so that neighbours agree and a mean of many is less sure than it looks. This is
// the long-run deviation of the residuals, taken as a first-order autoregression.
double noise_around(std::span<const double> values, const std::vector<Piece>& pieces, double freedom) {
  double squares = 0;
  double products = 0;
  double previous = 0;
  for (const Piece& piece : pieces) {
    for (std::size_t i = piece.begin; i < piece.end; ++i) {
      const double residual = values[i] - piece.at(static_cast<double>(i));
      squares += residual * residual;
      products += residual * std::exchange(previous, residual);
    }
  }
  if (squares == 0) return 0;
  // Each fitted parameter hides some of the correlation.
  const auto count = static_cast<double>(values.size());
  const double measured = products / squares;
  const double correlation =
      std::clamp(measured + (1 + 3 * std::max(measured, 0.0)) * (count - freedom) / count, 0.0, 0.95);
  return std::sqrt(squares / freedom * (1 + correlation) / (1 - correlation));
}

// Student's t, with Bonferroni's correction for the places at which a cut could be.
double penalty_of(double noise, std::size_t count, double freedom) {
  return std::pow(noise * critical_t(false_cut_rate / static_cast<double>(count), freedom), 2);
}

struct Fit {
  std::vector<Piece> pieces;
  double noise = 0;
};

Fit fit_exact(std::span<const double> values, double least_noise) {
  // Among a few values, steps could be the majority.
  const double noise =
      std::max(least_noise, values.size() < shortest_slope ? 0 : noise_of_neighbours(values));
  constexpr double known_noise = 1e6;  // as degrees of freedom
  return {partition(values, 1, penalty_of(noise, values.size(), known_noise)), noise};
}

// Starts from too little noise, and so too many pieces, and raises it until the residuals agree.
Fit fit_noisy(std::span<const double> raw, double least_noise) {
  Fit fit{.noise = std::max(least_noise, noise_of_neighbours(raw))};
  // Outliers that happen to lie close shield one another from a single pass.
  const std::vector<double> values = without_outliers(without_outliers(raw, fit.noise), fit.noise);
  if (values.size() < 2 * shortest_noisy_piece) {
    fit.pieces = {Fitter(values).fit(0, values.size(), std::numeric_limits<double>::infinity())};
    return fit;
  }
  for (double penalty = penalty_of(fit.noise, values.size(), static_cast<double>(values.size()));;) {
    fit.pieces = partition(values, shortest_noisy_piece, penalty);
    auto freedom = static_cast<double>(values.size() + 1);
    for (const Piece& piece : fit.pieces) freedom -= piece.slope == 0 ? 2 : 3;
    fit.noise = std::max(least_noise, noise_around(values, fit.pieces, freedom));
    const double needed = penalty_of(fit.noise, values.size(), freedom);
    const bool is_flat = fit.pieces.size() == 1 && fit.pieces[0].slope == 0;
    if (is_flat || needed <= 1.1 * penalty) return fit;
    penalty = needed;
  }
}

}  // namespace

SeriesShape shape_of(std::span<const double> values, double threshold, bool is_exact) {
  if (values.size() < 2) return {.levels = {values.begin(), values.end()}};
  // A series without any noise would be cut at each rounding error.
  const double least_noise = std::max(threshold / 10, 1e-6);
  const Fit fit = is_exact ? fit_exact(values, least_noise) : fit_noisy(values, least_noise);
  const auto is_real = [&](double move, const Piece& a, const Piece& b) {
    const double error = fit.noise * std::sqrt(a.end_variance() + b.end_variance());
    return std::abs(move) > std::max(threshold, least_errors * error);
  };

  SeriesShape shape;
  const Piece* first = &fit.pieces.front();
  for (const Piece& piece : fit.pieces) {
    for (std::size_t i = piece.begin; i < piece.end; ++i)
      shape.levels.push_back(piece.at(static_cast<double>(i)));
    const Piece* const next = &piece == &fit.pieces.back() ? nullptr : &piece + 1;
    if (next != nullptr && !is_real(next->first() - piece.last(), piece, *next)) continue;
    if (is_real(piece.last() - first->first(), *first, piece)) {
      // A flat piece at either end is no part of the drift.
      shape.drifts.emplace_back(first->slope == 0 ? first->end - 1 : first->begin,
                                piece.slope == 0 ? piece.begin : piece.end - 1);
    }
    if (next == nullptr) break;
    shape.steps.push_back(next->begin);
    first = next;
  }
  return shape;
}

}  // namespace tracegate
