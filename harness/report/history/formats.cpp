#include "report/history/formats.h"

#include <array>

namespace tracegate {
namespace {

std::string render_history_json(const History& history, const Style& /*style*/) {
  return history_to_json(history);
}

}  // namespace

std::span<const HistoryFormat> history_formats() {
  static constexpr auto formats = std::to_array<HistoryFormat>({
      {"text", "", render_history_text},
      {"json", "history.json", render_history_json},
      {"html", "history.html", render_history_html},
  });
  return formats;
}

}  // namespace tracegate
