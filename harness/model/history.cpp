#include "model/history.h"

#include "model/json_fields.h"

namespace tracegate::json {

void list_fields(MaybeConst<StoredResult> auto& self, auto& field) {
  field("file", self.file);
  field("created", self.created);
}

void list_fields(MaybeConst<UnreadableFile> auto& self, auto& field) {
  field("file", self.file);
  field("problem", self.problem);
}

}  // namespace tracegate::json

namespace tracegate {
namespace {

using json::Json;
using json::write;

// A finding names its results in full, so that a script need not follow two indexes.
Json place_of(const History& history, const Trend& trend, std::size_t point) {
  Json place = write(history.results.at(trend.points.at(point).result));
  place["point"] = point;
  return place;
}

Json shifts_of(const History& history, const Trend& trend, const std::vector<Shift>& shifts) {
  Json list = Json::array();
  for (const Shift& shift : shifts) {
    list.push_back({{"from", place_of(history, trend, shift.from)},
                    {"to", place_of(history, trend, shift.to)},
                    {"before", write(shift.before)},
                    {"after", write(shift.after)},
                    {"change", write(shift.change)},
                    {"differences", shift.differences}});
  }
  return list;
}

Json describe(const History& history, const Trend& trend) {
  Json breaks = Json::array();
  for (const TrendBreak& gap : trend.breaks)
    breaks.push_back({{"to", place_of(history, trend, gap.to)}, {"differences", gap.differences}});
  Json points = Json::array();
  for (const TrendPoint& point : trend.points) {
    Json& entry = points.emplace_back(Json::object());
    entry["result"] = point.result;
    entry["value"] = write(point.value);
    entry["level"] = write(point.level);
    entry["status"] = name_of(point.status);
  }
  Json object = {{"kernel", trend.kernel},
                 {"clock", name_of(trend.clock)},
                 {"scenario", trend.scenario},
                 {"tracer", trend.tracer},
                 {"metric", trend.metric},
                 {"unit", trend.unit},
                 {"emulated_time", trend.emulated_time},
                 {"threshold", write(trend.threshold)},
                 {"left_out", trend.left_out},
                 {"change_points", shifts_of(history, trend, trend.change_points)},
                 {"drifts", shifts_of(history, trend, trend.drifts)},
                 {"breaks", breaks}};
  object["points"] = std::move(points);
  return object;
}

}  // namespace

std::string history_to_json(const History& history) {
  Json object = {{"format", "tracegate-history"},
                 {"version", 1},
                 {"folder", history.folder},
                 {"unreadable", write(history.unreadable)},
                 {"results", write(history.results)}};
  Json& trends = object["trends"] = Json::array();
  for (const Trend& trend : history.trends) trends.push_back(describe(history, trend));
  return json::dump(object, 2) + "\n";
}

}  // namespace tracegate
