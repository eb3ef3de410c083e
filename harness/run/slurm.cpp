#include "run/slurm.h"

#include <fmt/format.h>

#include <numeric>

#include "base/error.h"
#include "base/programs.h"
#include "model/documents.h"
#include "sys/process.h"
#include "sys/waiting.h"

namespace tracegate {
namespace {

using namespace std::chrono_literals;

constexpr unsigned most_attempts = 3;
// A controller that restarts is back well within this.
constexpr auto longest_outage = 10min;

// A run that a signal has cut short writes a result too, so only one that ended by itself counts.
std::string task_script(const SlurmRun& run) {
  return fmt::format(R"(out={}/$SLURM_ARRAY_TASK_ID
rm -rf "$out"
{} run --shard "$SLURM_ARRAY_TASK_ID/{}" --out "$out" {}
case $? in 0 | 1 | 3) mv "$out/result.json" "$out.json" && rm -r "$out" ;; *) exit 1 ;; esac)",
                     shell_words({run.folder}), shell_words({fs::read_symlink("/proc/self/exe")}), run.shards,
                     shell_words(run.arguments));
}

// Slurm's reason, if a line of the listing, "job ID REASON", is of a held shard: JobHeldUser, JobHeldAdmin,
// JobHoldMaxRequeue, or words such as "launch failed requeued held".
std::optional<std::string> hold_reason(const std::string& line) {
  const Strings words = split(line);
  if (words.size() < 3 || words[0] != "job") return std::nullopt;
  const std::string reason = join(Strings(words.begin() + 2, words.end()), " ");
  const bool is_held =
      reason.starts_with("JobHeld") || reason.starts_with("JobHold") || contains(reason, " held");
  return is_held ? std::optional(reason) : std::nullopt;
}

// Cancels what is left of it on destruction.
class JobArray {
 public:
  JobArray(const SlurmRun& run, const std::vector<unsigned>& shards) {
    Strings indexes;
    for (const unsigned shard : shards) indexes.push_back(std::to_string(shard));
    // Slurm expands % in the name of a log.
    const std::string logs = replace_all(run.folder.native(), "%", "%%") + "/%a.log";
    Strings command{"sbatch", "--job-name=tracegate"};
    append(command, run.sbatch_options);
    append(command, {"--parsable", "--array=" + join(indexes, ","), "--open-mode=append", "--output=" + logs,
                     "--wrap=" + task_script(run)});
    const Captured submitted = capture({.command = command}, longest_outage);
    // "ID", or "ID;CLUSTER".
    const Strings fields = split(last_lines(submitted.output, 1), ";\n");
    if (!submitted.status.success() || fields.empty() || !parse_unsigned(fields[0]))
      throw Error(fmt::format("sbatch {}\n{}", submitted.status.describe(), last_lines(submitted.errors, 4)));
    id_ = fields[0];
    if (fields.size() > 1) cluster_ = "--clusters=" + fields[1];
  }
  JobArray(const JobArray&) = delete;
  JobArray& operator=(const JobArray&) = delete;

  ~JobArray() {
    if (has_ended_) return;
    try {
      // Not by capture(), whose wait gives up at once after Ctrl-C.
      const Process cancel({.command = on_cluster({"scancel", id_}), .stop_signal = 0, .grace = 1min});
    } catch (const Error&) {
      // The jobs run to their end.
    }
  }

  const std::string& id() const { return id_; }

  // Returns Slurm's reason if it gives up on a hold. It does so only once nothing else of the job is queued
  // or running, so that one held shard does not cost the results of the others.
  std::optional<std::string> await_end(std::chrono::milliseconds hold_limit, const Notify& notify) {
    Deadline patience(longest_outage);
    std::optional<Deadline> release;
    for (std::chrono::milliseconds pause = 500ms; !has_ended_; pause = std::min(pause * 9 / 8, 30'000ms)) {
      wait_readable({}, Deadline(pause));
      const Captured listed =
          capture({.command = on_cluster({"squeue", "--noheader", "--format=job %i %r", "--jobs=" + id_}),
                   // A filter that the user has set for their own listings would hide the job.
                   .variables = variables_without_filters()},
                  longest_outage);
      if (listed.status.success()) {
        patience = Deadline(longest_outage);
        Strings reasons;
        bool is_all_held = true;
        for (const std::string& line : split(listed.output, "\n")) {
          const std::optional<std::string> reason = hold_reason(line);
          if (reason) add_once(reasons, *reason);
          if (!reason && line.starts_with("job ")) is_all_held = false;
        }
        if (reasons.empty()) {
          release.reset();
        } else if (!release) {
          release.emplace(hold_limit);
          notify(fmt::format(
              "Slurm holds job {0} ({1}); it runs if someone gives `scontrol release {0}` in time", id_,
              join(reasons, ", ")));
        }
        if (release && release->passed() && is_all_held) return join(reasons, ", ");
      }
      // Slurm forgets a job some minutes after its end.
      has_ended_ = listed.status.success() ? !contains(listed.output, "job " + id_)
                                           : contains(listed.errors, "Invalid job id");
      if (!has_ended_ && patience.passed())
        throw Error("squeue keeps failing\n" + last_lines(listed.errors, 4));
    }
    return std::nullopt;
  }

 private:
  static Strings variables_without_filters() {
    Strings variables = variables_with({"LC_ALL=C"});
    std::erase_if(variables, [](const std::string& variable) { return variable.starts_with("SQUEUE_"); });
    return variables;
  }

  Strings on_cluster(Strings command) const {
    if (!cluster_.empty()) command.insert(command.begin() + 1, cluster_);
    return command;
  }

  std::string id_;
  std::string cluster_;
  bool has_ended_ = false;
};

std::optional<ShardFile> read_shard(const fs::path& folder, unsigned shard) {
  const fs::path file = folder / fmt::format("{}.json", shard);
  try {
    return ShardFile{file, result_from_json(read_document_file(file), file.native())};
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace

SlurmShards run_on_slurm(const SlurmRun& run, const Notify& notify) {
  for (const char* const program : {"sbatch", "squeue", "scancel"}) {
    if (!find_program(program, "."))
      throw InputError(fmt::format("--slurm needs {}; Debian's package is slurm-client", program));
  }
  fs::remove_all(run.folder);
  create_folder(run.folder);

  SlurmShards shards;
  std::vector<unsigned> missing(run.shards);
  std::iota(missing.begin(), missing.end(), 1);
  for (unsigned attempt = 0; attempt < most_attempts && !missing.empty(); ++attempt) {
    JobArray job(run, missing);
    notify(fmt::format("waiting for Slurm job {}: {} {}shard{}", job.id(), missing.size(),
                       attempt > 0 ? "lost " : "", missing.size() == 1 ? "" : "s"));
    try {
      if (const auto reason = job.await_end(run.hold_limit, notify)) {
        shards.given_up =
            fmt::format("Slurm held job {} ({}) for longer than --slurm-hold-limit", job.id(), *reason);
        notify(shards.given_up + "; cancelling it");
      }
    } catch (const Interrupted&) {
      notify("interrupted; the result holds the shards that were finished");
    }
    // On NFS, opening the folder makes the nodes' new files show.
    list_folder(run.folder);
    std::erase_if(missing, [&](unsigned shard) {
      std::optional<ShardFile> file = read_shard(run.folder, shard);
      if (file) shards.finished.push_back(std::move(*file));
      return file.has_value();
    });
    if (interrupt_signal() != 0 || !shards.given_up.empty()) return shards;
  }
  if (missing.empty()) return shards;

  const fs::path log = run.folder / fmt::format("{}.log", missing[0]);
  const std::string last_words = last_lines(try_read_file(log).value_or(""), 8);
  throw Error(fmt::format(
      "{} of {} shards gave no result in {} attempts; {}", missing.size(), run.shards, most_attempts,
      last_words.empty() ? "there is no log either: do the nodes share " + run.folder.string() + "?"
                         : log.string() + " ends with:\n" + last_words));
}

}  // namespace tracegate
