#pragma once

#include <string>
#include <vector>

#include "base/text.h"
#include "run/kernels.h"
#include "run/sampler.h"

namespace tracegate {

// The command line, as typed. Each subcommand accepts some of it.
struct Options {
  Strings typed;  // all of it
  Strings arguments;

  Strings kernels;
  Strings append;
  std::string against;
  Strings against_append;
  std::string clock;
  Strings carry;
  unsigned jobs = 0;  // 0: one for each CPU
  std::string timeout;
  std::string time_budget;

  Strings expressions;
  Strings agents;
  std::string stimulus;

  Strings tracers;
  std::string baseline;
  bool save_baseline = false;
  bool no_baseline = false;
  bool strict = false;
  bool explain = false;
  bool footprint = false;
  bool bisect = false;
  Strings plant;
  unsigned runs = 20;

  std::string machine;
  std::string rate;
  std::string image;

  std::string shard;
  bool slurm = false;
  unsigned shards = 0;  // 0: one for each share
  Strings slurm_options;
  std::string slurm_hold_limit;

  Strings fragments;
  bool brief = false;
  bool no_btf = false;
  std::string architecture;

  bool dry_run = false;

  std::string title;
  std::string out;
  std::string format = "text";

  std::string out_folder() const { return out.empty() ? "reports/latest" : out; }
  std::string baseline_folder() const { return baseline.empty() ? "./baselines" : baseline; }
};

inline constexpr const char* default_timeout = "120s";
inline constexpr const char* default_hold_limit = "30m";
inline constexpr const char* default_time_budget = "5s";

// These throw an InputError where the options make no sense.
std::vector<KernelChoice> choose_kernels(const Options& options);
unsigned choose_jobs(const Options& options);
RunSettings choose_settings(const Options& options, Notify notify);
WallSampling choose_sampling(const Options& options);
// The one that --machine names, or else the default.
MachineProfile choose_machine(const Options& options);
std::optional<double> choose_rate(const Options& options);
// Those that the arguments name, or else the default suite, with the tracers that --tracer picks.
std::vector<Scenario> choose_scenarios(const Options& options);

// The command line without the secrets in the URLs of its kernels.
Strings command_for_record(const Options& options);

bool is_shipped(const Scenario& scenario);

}  // namespace tracegate
