#include "run/tool_modules.h"

#include <fmt/core.h>
#include <sys/utsname.h>

#include "base/error.h"
#include "kernel/modules/module_build.h"
#include "sys/mailbox.h"
#include "tracer/tool/preset.h"

namespace tracegate {
namespace {

ModuleKernel describe(const OpenKernel& kernel, const RunSettings& settings) {
  if (!kernel.choice().spec.is_guest()) {
    utsname system{};
    uname(&system);
    return {{.release = system.release}, [] { return read_file("/proc/kallsyms"); }};
  }
  return {kernel.image(), [&] {
            const Reply reply = kernel.ask({.folder = "/", .fetch = {{mailbox::symbols_file}}},
                                           agent_bundle(), settings.cell_limit);
            if (reply.fetched.empty()) throw Error(reply.problem);
            return reply.fetched[0];
          }};
}

}  // namespace

Reply ask_with_modules(const OpenKernel& kernel, const Request& request, const Bundle& files,
                       const RunSettings& settings) {
  // A kernel that could not be fetched says so itself.
  const bool is_guest = kernel.choice().spec.is_guest();
  if (is_guest && kernel.image().file.empty()) return kernel.ask(request, files, settings.cell_limit);

  Request completed = request;
  TracerSpec& tracer = completed.measure.value().tracer;
  std::optional<Bundle> with_modules;
  try {
    for (TracerSpec& layer : tracer.layers.empty() ? std::span(&tracer, 1) : tracer.layers) {
      const std::optional<ModuleRecipe> recipe = preset_module(layer.type, layer.settings, request.folder);
      if (!recipe) continue;
      if (kernel.choice().spec.is_remote())
        throw Unsupported(fmt::format("{} needs a module, which cannot be built over ssh", layer.type));
      fs::path module =
          build_module(*recipe, describe(kernel, settings), Cache::from_environment(), settings.notify);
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
  return kernel.ask(completed, with_modules ? *with_modules : files, settings.cell_limit);
}

}  // namespace tracegate
