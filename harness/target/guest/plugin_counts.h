#pragma once

#include "model/messages.h"
#include "target/bundle.h"
#include "target/guest/code_names.h"
#include "target/guest/qemu.h"

namespace tracegate {

// It takes effect while the guest runs on.
void start_plugin(const PluginLoad& plugin, std::uint64_t timer_handler);
// Sets PluginLoad::named_lines, and returns their bytes.
std::string_view choose_lines_to_name(PluginLoad& plugin);

// Completes the reply's measurement with all that the plugin has counted. If that makes no sense, the cell
// keeps its other figures and gets a warning. The ranges of `code` come from the reply.
void add_plugin_counts(Reply& reply, const MeasureRequest& request, const PluginLoad& plugin, GuestCode code);

}  // namespace tracegate
