#pragma once

#include "model/history.h"
#include "report/formats.h"

namespace tracegate {

using HistoryFormat = OutputFormat<History>;

// The default comes first.
std::span<const HistoryFormat> history_formats();

std::string render_history_text(const History& history, const Style& style);
std::string render_history_html(const History& history, const Style& style);

}  // namespace tracegate
