#include <fmt/format.h>

#include <cctype>
#include <cmath>

#include "base/sourced_text.h"
#include "tracer/ftrace/hist.h"

namespace tracegate {
namespace {

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

// The greatest value of a bucket: "lat: ~ 2^10" or "lat: ~ 100-199".
std::optional<double> bucket_limit(const std::string& key) {
  const Strings words = split(key);
  if (words.size() != 3 || words[1] != "~") return std::nullopt;
  const std::size_t mark = words[2].find_first_of("^-");
  const auto number = parse_unsigned(words[2].substr(mark + 1));
  if (mark == npos || !number) return std::nullopt;
  return words[2][mark] == '^' ? std::exp2(*number) : static_cast<double>(*number);
}

// "fd: 3, comm: cat" is "3_cat".
std::string row_name(const std::string& key) {
  Strings parts;
  for (const std::string& word : split(key, " ,[]~")) {
    if (word.ends_with(':')) continue;
    std::string& part = parts.emplace_back(word);
    std::replace_if(
        part.begin(), part.end(), [](char c) { return !is_word_character(c) && c != '-' && c != '^'; }, '_');
  }
  return join(parts, "_");
}

// Where `from` stands as a whole, and is no part of a longer name.
void replace_name(std::string& text, const std::string& from, const std::string& to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != npos;) {
    const bool joins_left = at > 0 && is_word_character(from.front()) && is_word_character(text[at - 1]);
    const bool joins_right = is_word_character(from.back()) && is_word_character(text[at + from.size()]);
    if (joins_left || joins_right) {
      ++at;
      continue;
    }
    text.replace(at, from.size(), to);
    at += to.size();
  }
}

}  // namespace

std::map<std::string, Gauge> hist_gauges(const HistTable& before, const HistTable& after,
                                         const HistMetrics& wanted) {
  std::map<std::string, Gauge> gauges;
  const auto add = [&](const std::string& name, double amount, const std::string& unit) {
    // Only a bare "ns" is shown as virtual on the instruction clock.
    const Gauge none{Gauge::Kind::per_operation, unit == "ns" ? unit : unit + "/op", {0}};
    gauges.try_emplace(std::string(hist_prefix) + name, none).first->second.values[0] += amount;
  };
  std::map<double, double> hits_by_limit;
  double bucketed = 0;
  for (const auto& [table, sign] : {std::pair{&after, 1.0}, {&before, -1.0}}) {
    for (const HistTable::Row& row : table->rows) {
      for (const auto& [name, value] : row.values) {
        const double amount = sign * static_cast<double>(value);
        if (name != "hitcount") {
          add(name, amount, wanted.unit);
          continue;
        }
        if (wanted.with_rows) add("row." + row_name(row.key), amount, "events");
        if (const auto limit = bucket_limit(row.key)) {
          hits_by_limit[*limit] += amount;
          bucketed += amount;
        }
      }
    }
  }
  gauges[std::string(hist_prefix) + "entries"] = {
      Gauge::Kind::maximum, "entries", {static_cast<double>(after.rows.size())}};
  for (const int percent : {50, 99}) {
    double reached = 0;
    for (const auto& [limit, hits] : hits_by_limit) {
      reached += hits;
      if (reached == 0 || reached * 100 < bucketed * percent) continue;
      gauges[fmt::format("{}p{}", hist_prefix, percent)] = {Gauge::Kind::mean, wanted.unit, {limit}};
      break;
    }
  }
  return gauges;
}

std::string HistNames::event(const std::string& event) const {
  const Strings parts = split(event, ":");
  const bool is_own = (parts.at(0) == "synthetic" && is_one_of(parts.at(1), synthetic)) ||
                      (parts.at(0) == "kprobes" && is_one_of(parts.at(1), kprobes));
  return is_own ? parts[0] + ":" + own(parts[1]) : event;
}

std::string HistNames::trigger(std::string trigger) const {
  const std::size_t condition = std::min(trigger.find(" if "), trigger.size());
  const std::string filter = trigger.substr(condition);
  trigger.resize(condition);
  for (const std::string& name : synthetic) {
    for (const char* lead : {"synthetic.", "synthetic:", ".trace("})
      replace_name(trigger, lead + name, lead + own(name));
    // The kernel takes any action that starts with "trace" for that keyword, so the short form will not do.
    replace_name(trigger, ")." + name + "(", ").trace(" + own(name) + ",");
  }
  for (const std::string& name : kprobes) {
    for (const char* lead : {"kprobes.", "kprobes:"}) replace_name(trigger, lead + name, lead + own(name));
  }
  replace_name(trigger, ":name=", ":name=" + own(""));
  return trigger + filter;
}

}  // namespace tracegate
