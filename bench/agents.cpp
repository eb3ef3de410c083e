// Other people's BPF tools, each judged by `validate` and also simply run, on the same kernel.

#include <fmt/format.h>

#include <cstdio>
#include <cstring>
#include <nlohmann/json.hpp>
#include <regex>

#include "base/programs.h"
#include "kernel/modules/module_build.h"
#include "kernel/modules/module_store.h"
#include "markdown.h"
#include "model/documents.h"
#include "model/names.h"
#include "parts.h"
#include "run/jobs.h"
#include "sys/machine.h"
#include "tool.h"
#include "tracer/bpf/script_headers.h"

namespace tracegate::bench {
namespace {

struct ToolSet {
  std::string name;
  std::vector<fs::path> tools;
  Strings variables;
};

struct ToolOnKernel {
  const ToolSet* set = nullptr;
  fs::path tool;
  std::string kernel;
  ProbeReport report;
  std::string said;  // in its plain run

  bool is_script() const { return tool.extension() == ".bt"; }
  bool is_judged() const { return report.status != ProbeStatus::error; }
  bool passes() const { return report.status >= ProbeStatus::unexercised; }
};

// The arguments that a tool needs, and what in its output shows that it is broken although it runs.
const nlohmann::json& known_of(const fs::path& tool) {
  static const auto all = nlohmann::json::parse(read_file(source_file("bench/agents/tools.json")));
  static const auto nothing = nlohmann::json::object();
  const auto found = all.find(replace_all(tool.filename().string(), "-libbpf", ""));
  return found == all.end() ? nothing : *found;
}

Strings command_of(const ToolOnKernel& one) {
  if (one.is_script()) return {"bpftrace", one.tool};
  return Strings{one.tool} + split(known_of(one.tool).value("arguments", ""));
}

bool works(const ToolOnKernel& one) {
  const nlohmann::json& known = known_of(one.tool);
  const auto shows = [&](const char* sign) {
    const std::regex pattern(known.at(sign).get<std::string>());
    return std::ranges::any_of(split(one.said, "\n"),
                               [&](const std::string& line) { return std::regex_search(line, pattern); });
  };
  if (known.contains("broken_if") && shows("broken_if")) return false;
  if (known.contains("broken_unless") && !shows("broken_unless")) return false;
  return one.said.ends_with("\nran\n");
}

// It gets the modules that the trial had, this machine's headers, and the kernel's headers if it asks for
// them.
std::string run_plainly(const ToolOnKernel& one) {
  const Cache cache = Cache::from_environment();
  const Notify quiet = [](const std::string&) {};
  const KernelImage image = find_kernel_image(parse_kernel_spec(one.kernel), cache, quiet);
  const fs::path script = source_file("bench/agents/plain-run");
  Strings carried{"/etc/localtime", "/etc/hosts", "/usr/bin/clear", "/lib/terminfo", one.tool, script};
  Strings modules;
  for (const fs::path& file : ModuleStore(image, cache, quiet).load_order(one.report.modules))
    modules.push_back(file);
  append(carried, modules);
  const auto run_with = [&](const Strings& settings) {
    Strings command{"exec", "--kernel", one.kernel, "--timeout", "20m"};
    for (const std::string& file : carried) append(command, {"--carry", file});
    return output_of(tracegate_command(command) + Strings{"--", "env"} + settings + Strings{script} +
                         modules + Strings{"--"} + command_of(one),
                     one.set->variables);
  };
  append(carried, split(known_of(one.tool).value("files", "")));
  if (one.is_script())
    append(carried, header_files(included_names(read_file(one.tool)), system_header_folders("/")));
  std::string said = run_with({});
  if (!contains(said, "file not found")) return said;

  const auto symbols = [&] {
    return output_of(tracegate_command({"exec", "--kernel", one.kernel, "--", "cat", "/proc/kallsyms"}));
  };
  const fs::path build = find_kernel_headers({image, symbols}, false, cache, quiet);
  fs::path source = build;
  for (const fs::path& tree : list_folder(build.parent_path())) {
    if (contains(tree.filename().native(), "-common")) source = tree;
    if (fs::exists(tree / "include")) append(carried, {tree / "include", tree / "arch"});
  }
  return run_with({"BPFTRACE_KERNEL_SOURCE=" + source.native(), "BPFTRACE_KERNEL_BUILD=" + build.native()});
}

void try_tool(ToolOnKernel& one) {
  constexpr int incomplete = 3;
  const fs::path state = built_file("agents") / one.set->name / one.kernel / one.tool.filename();
  const fs::path validation = state / "validation.json";
  if (!fs::exists(validation)) {
    fmt::print(stderr, "{} on {}\n", one.tool.native(), one.kernel);
    const Strings probe =
        one.is_script() ? Strings{one.tool} : Strings{"--agent", join(command_of(one), " ")};
    output_of(tracegate_command({"validate", "--kernel", one.kernel, "--jobs", "1", "--timeout", "20m",
                                 "--out", state / "running"}) +
                  probe,
              one.set->variables, incomplete);
    // An interrupted run writes a report too, which must not be kept.
    fs::rename(state / "running/validation.json", validation);
  }
  one.report = validation_from_json(read_file(validation), validation.native()).probes.at(0);
  if (!fs::exists(state / "plain.txt")) write_file_atomically(state / "plain.txt", run_plainly(one));
  one.said = read_file(state / "plain.txt");
}

std::vector<fs::path> tools_of_package(const std::string& package) {
  std::vector<fs::path> tools;
  for (const std::string& file : split(output_of({"dpkg-query", "--listfiles", package}), "\n")) {
    if (file.starts_with("/usr/sbin/")) tools.emplace_back(file);
  }
  return tools;
}

std::string version_of(const fs::path& bpftrace) {
  return replace_all(trim(output_of({bpftrace, "--version"})), " v", " ");
}

std::string newest_series() {
  std::string newest;
  for (const std::string& word : split(output_of(tracegate_command({"kernel", "list"})))) {
    if (std::regex_match(word, std::regex(R"(debian:\d+\.\d+)")) &&
        strverscmp(word.c_str(), newest.c_str()) > 0)
      newest = word;
  }
  return newest;
}

void print_tally(const std::vector<ToolOnKernel>& all, const Strings& series) {
  MarkdownTable tally({"Kernel", ">Tools", ">Of those, broken", ">Right", ">Not judged", ">False alarms",
                       ">Broken but passed"});
  for (const std::string& kernel : series) {
    const auto count = [&](const auto& holds) {
      return std::ranges::count_if(
          all, [&](const ToolOnKernel& one) { return one.kernel == kernel && holds(one); });
    };
    const auto tools = count([](const auto&) { return true; });
    const auto right = count([](const auto& one) { return one.is_judged() && one.passes() == works(one); });
    const auto passed = count([](const auto& one) { return one.passes() && !works(one); });
    tally.add({fetch(kernel).release, std::to_string(tools), std::to_string(tools - count(works)),
               std::to_string(right), std::to_string(count([](const auto& one) { return !one.is_judged(); })),
               std::to_string(
                   count([](const auto& one) { return one.is_judged() && !one.passes() && works(one); })),
               std::to_string(passed)},
              {"95% right, and no broken one passed", right * 100 >= tools * 95 && passed == 0});
  }
  tally.print();
  std::map<std::string, Strings> others;
  for (const ToolOnKernel& one : all) {
    if (one.is_judged() && one.passes() == works(one)) continue;
    others[fmt::format("`{}` {}, and is `{}`", one.tool.filename().native(),
                       works(one) ? "works" : "is broken", name_of(one.report.status))]
        .push_back(one.kernel);
  }
  Strings lines;
  for (const auto& [what, where] : others)
    lines.push_back(fmt::format("- {} on {}.", what, join(where, ", ")));
  if (!lines.empty()) print_paragraph(join(lines, "\n"));
}

void try_set(const ToolSet& set) {
  const Strings series{"debian:5.10", "debian:6.12", newest_series()};
  std::vector<ToolOnKernel> all;
  for (const fs::path& tool : set.tools) {
    for (const std::string& kernel : series) all.push_back({&set, tool, kernel});
  }
  run_jobs(all.size(), static_cast<unsigned>(allowed_cpus().size()),
           [&](std::size_t index) { try_tool(all[index]); });
  print_paragraph(set.name + ":");
  print_tally(all, series);
}

}  // namespace

void libbpf_tools() {
  const std::string version =
      output_of({"dpkg-query", "--show", "--showformat", "${source:Upstream-Version}", "libbpf-tools"});
  try_set({"libbpf-tools " + version, tools_of_package("libbpf-tools")});
}

void own_bpftrace_tools() {
  try_set({version_of("bpftrace"), tools_of_package("bpftrace")});
}

void later_bpftrace_tools() {
  const fs::path folder = built_file("bpftrace-trixie");
  output_of({source_file("bench/agents/unpack-bpftrace"), "trixie", folder});
  std::vector<fs::path> tools = list_folder(folder / "root/usr/sbin");
  std::erase_if(tools, [](const fs::path& file) { return file.extension() != ".bt"; });
  try_set({version_of(folder / "bin/bpftrace"),
           tools,
           {fmt::format("PATH={}/bin:{}", folder.native(), environment_variable("PATH"))}});
}

}  // namespace tracegate::bench
