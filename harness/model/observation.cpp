#include "model/observation.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace tracegate {

void Histogram::record(std::uint64_t nanoseconds) {
  const std::uint64_t width = std::max<std::uint64_t>(std::bit_floor(nanoseconds) / 64, 1);
  const std::uint64_t low = nanoseconds & ~(width - 1);
  add(Bucket{low, low + width - 1, 1, nanoseconds});
}

void Histogram::add(const Bucket& bucket) {
  if (bucket.count == 0) return;
  const auto place = std::ranges::lower_bound(buckets, bucket.low, {}, &Bucket::low);
  if (place == buckets.end() || place->low != bucket.low) {
    buckets.insert(place, bucket);
    return;
  }
  place->count += bucket.count;
  place->sum += bucket.sum;
}

void Histogram::add(const Histogram& other) {
  for (const Bucket& bucket : other.buckets) add(bucket);
}

Histogram Histogram::since(const Histogram& earlier) const {
  Histogram added;
  for (Bucket bucket : buckets) {
    const auto before = std::ranges::lower_bound(earlier.buckets, bucket.low, {}, &Bucket::low);
    if (before != earlier.buckets.end() && before->low == bucket.low) {
      bucket.count -= before->count;
      bucket.sum -= before->sum;
    }
    added.add(bucket);
  }
  return added;
}

std::uint64_t Histogram::count() const {
  std::uint64_t total = 0;
  for (const Bucket& bucket : buckets) total += bucket.count;
  return total;
}

const Histogram::Bucket& Histogram::percentile(double share) const {
  const auto rank = static_cast<std::uint64_t>(std::ceil(share * static_cast<double>(count())));
  std::uint64_t reached = 0;
  for (const Bucket& bucket : buckets) {
    reached += bucket.count;
    if (reached >= rank) return bucket;
  }
  return buckets.back();
}

void Observation::add(const Observation& other) {
  if (!other.trace.empty() && other.peak >= peak) trace = other.trace;
  peak = std::max(peak, other.peak);
  for (const auto& [name, gauge] : other.gauges) {
    const auto [ours, is_new] = gauges.try_emplace(name, gauge);
    if (!is_new) append(ours->second.values, gauge.values);
  }
  for (const auto& [stack, count] : other.samples) samples[stack] += count;
  layers.resize(std::max(layers.size(), other.layers.size()));
  for (std::size_t i = 0; i < other.layers.size(); ++i) {
    layers[i] = {layers[i].seen + other.layers[i].seen,
                 layers[i].lost + other.layers[i].lost,
                 layers[i].is_of_peak || other.layers[i].is_of_peak,
                 layers[i].lost_is_estimate || other.layers[i].lost_is_estimate,
                 layers[i].skipped + other.layers[i].skipped,
                 layers[i].lost_is_unknown || other.layers[i].lost_is_unknown,
                 layers[i].follows_time || other.layers[i].follows_time};
  }
  seen += other.seen;
  lost += other.lost;
  skipped += other.skipped;
  lost_is_estimate = lost_is_estimate || other.lost_is_estimate;
  lost_is_unknown = lost_is_unknown || other.lost_is_unknown;
  follows_time = follows_time || other.follows_time;
  latency.add(other.latency);
  for (const auto& [name, histogram] : other.functions) functions[name].add(histogram);
  if (counters.empty()) {
    counters = other.counters;
    return;
  }
  for (std::size_t i = 0; i < other.counters.size(); ++i) {
    Counter& counter = counters.at(i);
    counter.count += other.counters[i].count;
    // The total is only as good as its worst part.
    counter.state = std::max(counter.state, other.counters[i].state);
    counter.running_share = std::min(counter.running_share, other.counters[i].running_share);
  }
}

void Observation::discount(const Observation& idle) {
  for (const auto& [name, gauge] : idle.gauges) {
    if (gauge.kind != Gauge::Kind::per_operation || !gauges.contains(name)) continue;
    for (const double value : gauge.values) gauges[name].values.push_back(-value);
  }
  for (std::size_t i = 0; i < std::min(layers.size(), idle.layers.size()); ++i) {
    const std::uint64_t own =
        layers[i].is_of_peak || layers[i].follows_time ? 0 : std::min(layers[i].seen, idle.layers[i].seen);
    layers[i].seen -= own;
    seen -= std::min(seen, own);
  }
  // A timer's samples fall by chance, and an empty round may get more than a short one.
  if (layers.empty() && !peak && !follows_time) seen -= std::min(seen, idle.seen);
  for (std::size_t i = 0; i < idle.counters.size(); ++i) {
    Counter& counter = counters.at(i);
    if (idle.counters[i].has_count()) counter.count = std::max(0.0, counter.count - idle.counters[i].count);
  }
}

}  // namespace tracegate
