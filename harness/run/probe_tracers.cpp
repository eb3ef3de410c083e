#include "run/probe_tracers.h"

#include "probe/attachment.h"
#include "target/remote/carried_files.h"
#include "tracer/tracer.h"

namespace tracegate {

ProbeKernel& ProbeTracers::kernel() {
  if (kernel_) return *kernel_;
  agent_ = common_bundle({open_.choice()}, {});
  kernel_.emplace(open_, agent_, settings_).prepare();
  return *kernel_;
}

const KernelFacts& ProbeTracers::facts() {
  if (const auto& problem = kernel().problem()) throw Error(problem->what());
  return kernel().facts();
}

// An offset from another build of the file could split an instruction.
fs::path ProbeTracers::readable(const fs::path& file, const fs::path& folder) {
  if (!open_.choice().spec.is_remote() || !is_machines_own(file, folder)) return file;
  if (!copies_) copies_.emplace();
  fs::path copy = copies_->path() / file.relative_path();
  if (!fs::exists(copy)) write_file_atomically(copy, kernel().fetch({{file}}).at(0));
  return copy;
}

void ProbeTracers::plan(TracerSpec& tracer, const fs::path& folder) {
  for (TracerSpec& layer : tracer.layers) plan(layer, folder);
  if (tracer.type != probe_tracer) return;
  const std::lock_guard lock(mutex_);
  tracer.probe =
      plan_attachment(tracer.settings.text("file"), folder,
                      {open_.choice().spec.is_guest(), [&]() -> const KernelFacts& { return facts(); },
                       [&](const fs::path& file) { return readable(file, folder); }});
}

}  // namespace tracegate
