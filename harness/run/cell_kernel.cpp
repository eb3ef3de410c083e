#include "run/cell_kernel.h"

#include <fmt/format.h>
#include <sys/utsname.h>

#include <span>

#include "base/error.h"
#include "kernel/modules/module_build.h"
#include "probe/attachment.h"
#include "sys/mailbox.h"
#include "target/remote/carried_files.h"
#include "tracer/tool/preset.h"
#include "tracer/tracer.h"

namespace tracegate {
namespace {

ModuleKernel module_kernel_of(const OpenKernel& kernel, const RunSettings& settings) {
  if (!kernel.choice().spec.is_guest()) {
    utsname system{};
    uname(&system);
    return {{.release = system.release}, [] { return read_file("/proc/kallsyms"); }};
  }
  return {kernel.image(), [&] {
            const Reply reply = kernel.ask({.folder = "/", .fetch = {{mailbox::symbols_file}}},
                                           kernel.common_bundle(), settings.cell_limit);
            if (reply.fetched.empty()) throw Error(reply.problem);
            return reply.fetched[0];
          }};
}

Reply ask_with_modules(const OpenKernel& kernel, Request request, const Bundle& files,
                       const RunSettings& settings) {
  // A kernel that could not be fetched says so itself.
  const bool is_guest = kernel.choice().spec.is_guest();
  if (is_guest && kernel.image().file.empty()) return kernel.ask(request, files, settings.cell_limit);

  TracerSpec& tracer = request.measure.value().tracer;
  std::optional<Bundle> with_modules;
  try {
    for (TracerSpec& layer : tracer.layers.empty() ? std::span(&tracer, 1) : tracer.layers) {
      const std::optional<ModuleRecipe> recipe = preset_module(layer.type, layer.settings, request.folder);
      if (!recipe) continue;
      if (kernel.choice().spec.is_remote())
        throw Unsupported(fmt::format("{} needs a module, which cannot be built over ssh", layer.type));
      fs::path module = build_module(*recipe, module_kernel_of(kernel, settings), Cache::from_environment(),
                                     settings.notify);
      if (is_guest) {
        // At a path that is the same on every machine.
        const fs::path inside = fmt::format("{}/{}", mailbox::folder, recipe->file);
        if (!with_modules) with_modules = files;
        if (with_modules->entries().contains(inside))
          throw Error(fmt::format("a stack can hold only one {}", layer.type));
        with_modules->add_program_as(module, inside);
        module = inside;
      }
      layer.settings.values["module"] = module.string();
    }
  } catch (const Unsupported& error) {
    return {.outcome = Outcome::unsupported, .problem = error.what()};
  } catch (const std::runtime_error& error) {
    return {.outcome = Outcome::error, .problem = error.what()};
  }
  return kernel.ask(request, with_modules ? *with_modules : files, settings.cell_limit);
}

}  // namespace

ProbeKernel& CellKernel::kernel() {
  if (kernel_) return *kernel_;
  agent_ = open_.common_bundle();
  kernel_.emplace(open_, agent_, settings_).prepare();
  return *kernel_;
}

const KernelFacts& CellKernel::facts() {
  if (const auto& problem = kernel().problem()) throw Error(problem->what());
  return kernel().facts();
}

// An offset from another build of the file could split an instruction.
fs::path CellKernel::readable(const fs::path& file, const fs::path& folder) {
  if (const auto& userland = open_.userland()) return userland->source_of(userland->counterpart(file));
  if (!open_.choice().spec.is_remote() || !is_machines_own(file, folder)) return file;
  if (!copies_) copies_.emplace();
  fs::path copy = copies_->path() / file.relative_path();
  if (!fs::exists(copy)) write_file_atomically(copy, kernel().fetch({{file}}).at(0));
  return copy;
}

void CellKernel::plan(TracerSpec& tracer, const fs::path& folder) {
  for (TracerSpec& layer : tracer.layers) plan(layer, folder);
  if (tracer.type != probe_tracer) return;
  const std::lock_guard lock(mutex_);
  tracer.probe =
      plan_attachment(tracer.settings.text("file"), folder,
                      {open_.choice().spec.is_guest(), [&]() -> const KernelFacts& { return facts(); },
                       [&](const fs::path& file) { return readable(file, folder); }});
}

Reply CellKernel::measure(Request request, const Bundle& files) {
  try {
    plan(request.measure->tracer, request.folder);
  } catch (const std::runtime_error& error) {
    return {.outcome = Outcome::error, .problem = error.what()};
  }
  return ask_with_modules(open_, std::move(request), files, settings_);
}

}  // namespace tracegate
