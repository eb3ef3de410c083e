// The one file that includes CLI11, which is slow to compile.

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "base/error.h"
#include "cli/commands.h"
#include "kernel/download/url.h"
#include "machine/profile_file.h"
#include "report/formats.h"
#include "report/history/formats.h"

namespace tracegate {
namespace {

constexpr const char* usual_machines = "intel-skylake, or for arm64 arm-neoverse-n1";

CLI::Validator one_of(const Strings& words) {
  return {[words](const std::string& word) {
            return is_one_of(word, words) ? ""
                                          : fmt::format("unknown value '{}'; {}", word, suggest(word, words));
          },
          ""};
}

class Parser {
 public:
  Parser() {
    app_.set_version_flag("--version", "tracegate " TRACEGATE_VERSION);
    app_.require_subcommand(0, 1);
    app_.footer("Exit codes: 0 pass, 1 fail, 2 bad usage or input, 3 incomplete.");
    app_.get_formatter()->column_width(32);
    add_run();
    add_validate();
    add_stored_results();
    add_history();
    add_baseline();
    add_kernel();
    add_exec();
    add_clean();
    add_doctor();
    add_selfcheck();
    add_calibrate();
    add_setting_up();
  }

  void describe(const CLI::App* app, const std::string& name, std::vector<CommandHelp>& all) const {
    CommandHelp help{name, app->get_description(),
                     commands_.contains(app) ? commands_.at(app).arguments : ""};
    for (const CLI::Option* option : app->get_options()) {
      if (option->get_positional()) continue;
      help.options.push_back(
          {option->get_name(),
           option->get_type_size() > 0 && option->get_expected() > 0 ? option->get_type_name() : "",
           option->get_description(), choices_.contains(option) ? choices_.at(option) : Strings()});
    }
    const std::vector<const CLI::App*> below = app->get_subcommands({});
    for (const CLI::App* command : below) help.subcommands.push_back(command->get_name());
    all.push_back(help);
    for (const CLI::App* command : below)
      describe(command, (name.empty() ? "" : name + " ") + command->get_name(), all);
  }

  const CLI::App* top() const { return &app_; }

  Invocation parse(const Strings& words) {
    options_.typed = words;
    // All after `--` is taken as it stands.
    const auto divider = std::find(words.begin() + 1, words.end(), "--");
    Strings reversed(std::make_reverse_iterator(divider), words.rend() - 1);
    try {
      app_.parse(reversed);
    } catch (const CLI::ExtrasError& error) {
      throw InputError(describe_extra(error));
    } catch (const CLI::ParseError& error) {
      if (error.get_exit_code() != 0)
        throw InputError(fmt::format("{}; see `{} --help`", error.what(), chosen_name()));
      app_.exit(error);
      return {};
    }
    if (divider != words.end()) options_.arguments.insert(options_.arguments.end(), divider + 1, words.end());
    const auto command = commands_.find(chosen());
    if (command == commands_.end())
      throw InputError("a command is needed\n\n" + std::string(trim(app_.help())));
    if (options_.arguments.size() < command->second.least ||
        options_.arguments.size() > command->second.most) {
      throw InputError(fmt::format("usage: {} [OPTIONS] {}", chosen_name(), command->second.arguments));
    }
    return {command->second.run, options_};
  }

 private:
  struct Command {
    int (*run)(const Options&);
    std::string arguments;
    std::size_t least = 0;
    std::size_t most = 0;
  };
  static constexpr std::size_t any_number = SIZE_MAX;

  CLI::App* add(CLI::App& parent, const char* name, const char* purpose, const Command& command,
                const char* arguments_help = "") {
    CLI::App* const app = parent.add_subcommand(name, purpose);
    commands_.emplace(app, command);
    if (command.most > 0) {
      app->add_option("ARGUMENTS", options_.arguments, arguments_help)
          ->type_name(command.arguments)
          ->allow_extra_args();
    }
    return app;
  }

  static CLI::Option* add_value(CLI::App* app, const char* name, std::string& value, const char* type,
                                const std::string& help) {
    return app->add_option(name, value, help)->type_name(type);
  }

  static CLI::Option* add_count(CLI::App* app, const char* name, unsigned& count, int most,
                                const std::string& help) {
    return app->add_option(name, count, help)->type_name("N")->check(CLI::Range(1, most).description(""));
  }

  // CLI11 would let one occurrence swallow the arguments after it.
  static CLI::Option* repeatable(CLI::App* app, const char* name, Strings& values, const char* type,
                                 const char* help) {
    return app->add_option(name, values, help)
        ->type_name(type)
        ->expected(1)
        ->allow_extra_args(false)
        ->take_all();
  }

  void allow_only(const Strings& words, CLI::Option* option) {
    choices_[option->check(one_of(words))] = words;
  }

  void add_machine_options(CLI::App* app) {
    repeatable(app, "--kernel", options_.kernels, "[LABEL=]SPEC",
               "host (default), debian:6.12, ssh://HOST, a path, or more: see `kernel list`");
    repeatable(app, "--append", options_.append, "PARAMS", "Extra kernel parameters for each guest");
    add_value(app, "--timeout", options_.timeout, "TIME",
              fmt::format("Time limit for each cell (default {})", default_timeout));
  }

  void add_kernel_options(CLI::App* app) {
    add_machine_options(app);
    allow_only({"instructions", "wall"}, add_value(app, "--clock", options_.clock, "CLOCK",
                                                   "instructions (default in a guest) or wall"));
  }

  void add_cell_options(CLI::App* app) {
    repeatable(app, "--tracer", options_.tracers, "NAME",
               "Only tracers of this name or type, and the control");
    add_value(app, "--time-budget", options_.time_budget, "TIME",
              fmt::format("How long to sample a cell on the wall clock (default {})", default_time_budget));
  }

  void add_carry(CLI::App* app) {
    repeatable(app, "--carry", options_.carry, "PATH",
               "Take this file or folder into guests, at the same path");
  }

  void add_format(CLI::App* app, const Strings& names) {
    allow_only(names,
               add_value(app, "--format", options_.format, "FORMAT", "What to print: " + join(names, ", ")));
  }

  void add_report_options(CLI::App* app, const auto& formats, const char* out_help) {
    Strings names;
    for (const auto& format : formats) names.emplace_back(format.name);
    add_format(app, names);
    add_value(app, "--out", options_.out, "DIR", out_help);
  }

  void add_jobs(CLI::App* app) {
    add_count(app, "--jobs", options_.jobs, 1024, "Guests to run side by side (default: one for each CPU)");
  }

  void add_strict(CLI::App* app) {
    app->add_flag("--strict", options_.strict,
                  "Also fail on cells that are inconclusive, new or unsupported");
  }

  void add_prices(CLI::App* app, const std::string& fallback) {
    add_value(app, "--machine", options_.machine, "NAME|FILE",
              fmt::format("The profile that prices CPU events: {}, or one from `calibrate` (default: {})",
                          join(shipped_machines(), ", "), fallback));
    add_value(app, "--rate", options_.rate, "N/s",
              "Also show each overhead as a share of one CPU, at so many operations a second");
  }

  CLI::Option* add_baseline_folder(CLI::App* app) {
    return add_value(app, "--baseline", options_.baseline, "DIR",
                     "The folder of baselines (default ./baselines)");
  }

  void add_sharding(CLI::App* run) {
    CLI::Option* const shard = add_value(run, "--shard", options_.shard, "I/N",
                                         "Measure only this part, counted from 1, for `merge`")
                                   ->excludes("--bisect");
    CLI::Option* const slurm =
        run->add_flag("--slurm", options_.slurm, "Run the shards as a Slurm job array, and merge them")
            ->excludes(shard);
    add_count(run, "--shards", options_.shards, 20'000,
              "How many for --slurm (default: as many as can be, up to 100)")
        ->needs(slurm);
    repeatable(run, "--slurm-option", options_.slurm_options, "OPTION",
               "For sbatch, as in --slurm-option=--time=30")
        ->needs(slurm);
    add_value(run, "--slurm-hold-limit", options_.slurm_hold_limit, "TIME",
              fmt::format("Cancel a job that Slurm holds for so long (default {})", default_hold_limit))
        ->needs(slurm);
  }

  void add_run() {
    CLI::App* const run = add(app_, "run", "Measure scenarios, judge them and report",
                              {run_command, "[SCENARIO|DIR ...]", 0, any_number},
                              "Default: ./scenarios, else the shipped suite");
    add_kernel_options(run);
    add_carry(run);
    add_cell_options(run);
    add_jobs(run);
    CLI::Option* const baseline = add_baseline_folder(run);
    CLI::Option* const save =
        run->add_flag("--save-baseline", options_.save_baseline, "Store the figures as baselines");
    run->add_flag("--no-baseline", options_.no_baseline, "Check only counts and budgets")->excludes(save);
    CLI::Option* const against = add_value(run, "--against", options_.against, "[LABEL=]SPEC",
                                           "Gate on this kernel, not on stored baselines")
                                     ->excludes(baseline, save);
    repeatable(run, "--against-append", options_.against_append, "PARAMS",
               "Extra parameters for the --against kernel")
        ->needs(against);
    run->add_flag("--bisect", options_.bisect, "Exit for git bisect run: 0 good, 1 bad, 125 skip, 128 abort")
        ->excludes(save);
    repeatable(run, "--plant", options_.plant, "CELL=SHARE", "Try the gate on more work, as in read/none=10%")
        ->excludes(save);
    add_sharding(run);
    add_strict(run);
    add_prices(run, usual_machines);
    run->add_flag("--explain", options_.explain, "Tell the cost of each function, in every cell");
    run->add_flag("--footprint", options_.footprint,
                  "Also measure attach and detach time, memory, and the cost to bystanders");
    add_value(run, "--title", options_.title, "TEXT", "The heading of the report's page");
    add_report_options(run, report_formats(), "Where the reports go (default ./reports/latest)");
  }

  void add_validate() {
    CLI::App* const validate =
        add(app_, "validate", "Try probes and BPF agents on each kernel",
            {validate_command, "[FILE|DIR ...]", 0, any_number},
            "Definition lines, shell recipes, perf probe specs, BPF objects, bpftrace scripts, TOML");
    repeatable(validate, "-e", options_.expressions, "LINE", "A probe, given here");
    repeatable(validate, "--agent", options_.agents, "COMMAND",
               "A BPF loader to run, whose programs are judged");
    add_kernel_options(validate);
    add_carry(validate);
    add_value(validate, "--stimulus", options_.stimulus, "COMMAND",
              "What to run instead of the built-in stimulus");
    add_jobs(validate);
    validate->add_flag("--strict", options_.strict,
                       "Also fail on probes that are unexercised or unsupported");
    add_report_options(validate, validation_formats(), "Where the reports go (default ./reports/latest)");
  }

  void add_stored_results() {
    CLI::App* const compare = add(app_, "compare", "Judge one stored result against another",
                                  {compare_command, "OLD.json NEW.json", 2, 2});
    add_strict(compare);
    add_prices(compare, "that of NEW.json");
    add_report_options(compare, report_formats(), "Also write the reports here");
    add_report_options(add(app_, "merge", "Join the shards of a run into one result and one verdict",
                           {merge_command, "RESULT.json ...", 1, any_number}, "Each may also be its folder"),
                       report_formats(), "Where the reports go (default ./reports/latest)");
    CLI::App* const report =
        add(app_, "report", "Render a stored result or validation", {report_command, "RESULT.json", 1, 1});
    add_prices(report, "the result's");
    report->add_flag("--brief", options_.brief,
                     "Leave out profiles, samples and configs, for a result that is to be published");
    add_report_options(report, report_formats(), "Also write the reports here");
  }

  void add_history() {
    CLI::App* const history = add(app_, "history", "Find change points and drift in a folder of results",
                                  {history_command, "DIR", 1, 1}, "Its subfolders are searched too");
    add_report_options(history, history_formats(), "Also write history.json and history.html here");
  }

  void add_baseline() {
    CLI::App& baseline =
        *app_.add_subcommand("baseline", "Manage stored baselines")->require_subcommand(0, 1);
    add_baseline_folder(add(baseline, "accept", "Store a result's figures as baselines",
                            {baseline_accept_command, "RESULT.json", 1, 1}));
    add_baseline_folder(add(baseline, "list", "List the baselines", {baseline_list_command}));
    add_baseline_folder(add(baseline, "show", "Print the figures of baselines",
                            {baseline_show_command, "[LABEL|CLOCK|SCENARIO ...]", 0, any_number},
                            "Only those that match all of these"));
  }

  void add_kernel() {
    CLI::App& kernel = *app_.add_subcommand("kernel", "Manage kernels")->require_subcommand(0, 1);
    add_value(add(kernel, "list", "List the sources of kernels, what Debian offers, and what is cached",
                  {kernel_list_command}),
              "--arch", options_.architecture, "NAME", "x86-64 (the default) or arm64");
    add(kernel, "fetch", "Put kernels into the cache", {kernel_fetch_command, "SPEC ...", 1, any_number},
        "Such as debian:6.12 or @FLEET");
    CLI::App* const build =
        add(kernel, "build", "Build a small kernel with every tracer on, and print its path",
            {kernel_build_command, "SOURCE_DIR", 1, 1}, "A kernel's source; it is only read");
    repeatable(build, "--config", options_.fragments, "FILE",
               "A config fragment, applied after tracegate's own");
    add_value(build, "--arch", options_.architecture, "NAME",
              "x86-64 or arm64 (default: $ARCH, or this machine's)");
    build->add_flag("--no-btf", options_.no_btf, "Leave out BTF and DWARF, for quicker rebuilds");
    add_value(build, "--out", options_.out, "DIR", "The build folder (default: one in the cache)");
    add_count(build, "--jobs", options_.jobs, 1024,
              "Compilers to run side by side (default: one for each CPU)");
    build->add_flag("--bisect", options_.bisect,
                    "Exit 125 if the kernel does not build, 128 for other errors");
  }

  void add_clean() {
    add(app_, "clean", "Remove what a killed run left on this machine", {clean_command})
        ->add_flag("--dry-run", options_.dry_run, "Only list it");
  }

  void add_exec() {
    CLI::App* const exec = add(app_, "exec", "Run a command on a kernel, with tracefs mounted",
                               {exec_command, "-- COMMAND ...", 1, any_number});
    add_kernel_options(exec);
    add_carry(exec);
  }

  void add_doctor() {
    CLI::App* const doctor =
        add(app_, "doctor", "Tell what a kernel supports, and why not", {doctor_command});
    add_kernel_options(doctor);
    add_format(doctor, {"text", "json"});
  }

  void add_selfcheck() {
    CLI::App* const selfcheck = add(
        app_, "selfcheck", "Measure the wall clock's false-alarm rate and smallest detectable change",
        {selfcheck_command, "[SCENARIO|DIR ...]", 0, any_number}, "Default: two workloads of system calls");
    add_machine_options(selfcheck);
    add_carry(selfcheck);
    add_cell_options(selfcheck);
    add_count(selfcheck, "--runs", options_.runs, 100'000,
              fmt::format("Unchanged runs (default {})", options_.runs));
    add_format(selfcheck, {"text", "json"});
  }

  void add_calibrate() {
    CLI::App* const calibrate =
        add(app_, "calibrate", "Fit a machine profile to a live machine, for estimates of time",
            {calibrate_command});
    repeatable(calibrate, "--kernel", options_.kernels, "SPEC", "The machine: host (default), or ssh://HOST");
    add_value(calibrate, "--image", options_.image, "SPEC",
              "Its kernel, for the guest (default: the one in its /boot)");
    repeatable(calibrate, "--append", options_.append, "PARAMS", "Extra kernel parameters for the guest");
    add_value(calibrate, "--machine", options_.machine, "NAME|FILE",
              fmt::format("The profile that the fit starts from (default: {})", usual_machines));
    add_value(calibrate, "--timeout", options_.timeout, "TIME",
              fmt::format("Time limit for each cell (default {})", default_timeout));
    add_jobs(calibrate);
    add_value(calibrate, "--out", options_.out, "FILE", "Where the profile goes")->required();
  }

  void add_setting_up() {
    add(app_, "init", "Write a commented scenario to start from", {init_command, "[FILE|DIR]", 0, 1},
        "Default: scenarios/starter.toml");
    add(app_, "completion", "Print a shell's completions", {completion_command, "bash|zsh|fish", 1, 1});
    add(app_, "manual", "Print the manual page, for man", {manual_command});
  }

  const CLI::App* chosen() const {
    const CLI::App* app = &app_;
    while (!app->get_subcommands().empty()) app = app->get_subcommands().front();
    return app;
  }

  std::string chosen_name() const {
    Strings names;
    for (const CLI::App* app = chosen(); app != nullptr; app = app->get_parent()) {
      names.insert(names.begin(), app->get_name());
    }
    return join(names, " ");
  }

  std::string describe_extra(const CLI::ExtrasError& error) const {
    const Strings extras = app_.remaining(true);
    if (extras.empty()) return error.what();
    const std::string word = without_secrets(extras[0].substr(0, extras[0].find('=')));
    Strings known;
    if (word.starts_with('-') && chosen()->get_name() == "exec" && !options_.arguments.empty()) {
      return fmt::format("put -- before a command that has options: tracegate exec [OPTIONS] -- {} {} ...",
                         options_.arguments[0], word);
    }
    if (word.starts_with('-')) {
      for (const CLI::Option* option : chosen()->get_options()) {
        for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
      }
      return fmt::format("`{}` has no option {}; {}", chosen_name(), word, suggest(word, known));
    }
    for (const CLI::App* command : chosen()->get_subcommands({})) known.push_back(command->get_name());
    if (known.empty())
      return fmt::format("`{}` takes no argument, but got '{}'", chosen_name(), without_secrets(extras[0]));
    return fmt::format("`{}` has no command '{}'; {}", chosen_name(), word, suggest(word, known));
  }

  CLI::App app_{"Measures workloads under Linux tracers, and gates them on baselines.", "tracegate"};
  Options options_;
  std::map<const CLI::App*, Command> commands_;
  std::map<const CLI::Option*, Strings> choices_;
};

}  // namespace

std::vector<CommandHelp> describe_commands() {
  const Parser parser;
  std::vector<CommandHelp> all;
  parser.describe(parser.top(), "", all);
  return all;
}

Invocation parse_command_line(const Strings& words) {
  return Parser().parse(words);
}

}  // namespace tracegate
