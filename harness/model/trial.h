#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"

namespace tracegate {

// The trial of a probe. The agent only carries out steps and says what happened: planning and diagnosis are
// done where tracegate runs, at native speed and with all kernels in view.

// In a step's text, this stands for the process that is traced.
inline constexpr const char* stimulus_pid = "$$";

struct Step {
  enum class Kind {
    write,
    append,
    make_folder,
    remove_folder,
    stimulate,  // runs the stimulus, and looks at what it left
    price,      // runs it a few times more, for its cost
  };
  Kind kind = Kind::append;
  std::string file;  // relative to the top of tracefs, or absolute
  std::string text;
  bool may_fail = false;
  // If not 0, this step ends a group of that many alternatives. Each may fail, but one must succeed.
  unsigned alternatives = 0;
};

// A value that some record's field should have.
struct SoughtValue {
  std::string field;
  std::string pattern;  // a glob
};

struct TrialRequest {
  Strings modules;  // files, in the order of loading
  std::vector<Step> steps;
  std::vector<Step> cleanup;  // always carried out, and each may fail
  Strings buffers;            // to read after a stimulus: "" for the top level, or "instances/NAME"
  Strings files;              // to read after a stimulus, or after a refusal
  std::string object;
  std::string script;
  Strings stimulus;  // empty: the built-in one
  bool counts_instructions = false;
  std::vector<SoughtValue> sought;  // in every record, however many there are
};

// Where the hits of a probe show.
struct HitSource {
  enum class Kind {
    records,       // in a ring buffer
    histogram,     // in a hist trigger's table
    program,       // the runs of the BPF program of that name
    attach_point,  // the runs of the programs that bpftrace makes of it
  };
  Kind kind = Kind::records;
  std::string name;
  std::string buffer;
  std::string event;         // a pattern
  std::size_t position = 0;  // of a histogram among those of its event, oldest first
  bool only_feeds = false;   // it passes values to another source, whose hits are the ones that count
};

// In a ProbeAttachment, this stands for a name that the agent chooses each time that it attaches.
inline constexpr const char* unique_tracing_name = "tracegate_UNIQUE";

// A probe file as a tracer, planned for one kernel.
struct ProbeAttachment {
  TrialRequest request;              // its steps attach the probe
  std::vector<Step> counting_steps;  // they would add to the cost, and so come after it is measured
  std::vector<HitSource> sources;
  Strings lossy_buffers;  // in which an overrun is a loss
  Strings kprobes;        // whose missed hits count as lost
};

struct Refusal {
  std::optional<std::size_t> step;
  std::string program;  // of a BPF object
  std::string stage;    // "write", or for BPF "open", "load", "attach" or "script"
  int code = 0;         // errno
  std::string log;      // what error_log gained, or the words of libbpf or bpftrace
};

struct FieldValues {
  static constexpr std::size_t most_values = 256;

  std::uint64_t examined = 0;
  std::uint64_t faults = 0;  // strings that the kernel could not read
  Strings values;            // distinct, in the order seen; beyond the limit only those that were sought
};

struct EventRecords {
  std::string buffer;
  std::string event;  // "system/name"; the function tracers' is "ftrace/function"
  std::uint64_t count = 0;
  std::map<std::string, FieldValues> fields;
  Strings samples;
  std::uint64_t in_interrupts = 0;  // of `count`: in a hardware interrupt, a softirq or an NMI
};

// Given as the section of a bpftrace program that a timer or a counter runs.
inline constexpr const char* perf_event_section = "perf_event";

struct ProgramRuns {
  std::string name;
  std::string section;
  bool attached = true;  // false if its section names no attach point
  std::uint64_t runs = 0;
  std::uint64_t misses = 0;
  bool misses_are_unknown = false;
};

// What one run of the stimulus left.
struct Recording {
  std::vector<EventRecords> events;
  std::map<std::string, std::uint64_t> overruns;  // by buffer
  std::map<std::string, std::string> files_before;
  std::map<std::string, std::string> files;  // those that exist
  std::vector<ProgramRuns> programs;
  std::uint64_t overflow = 0;    // records that did not fit a BPF object's buffers
  std::string output;            // of bpftrace
  std::string stimulus_failure;  // "exited with status 1", and its last lines
};

// A file to bring back; a folder gives its listing. With `size`, kernel memory at `address` instead.
struct Fetch {
  std::string file;  // relative to the top of tracefs, or absolute
  std::uint64_t address = 0;
  std::uint64_t size = 0;
};

struct TrialOutcome {
  std::vector<Recording> recordings;  // one for each `stimulate` step that was reached
  std::vector<Refusal> refusals;
  std::map<std::string, std::string> files;  // after a refusal
  std::string kernel_log;
  Strings kernel_reports;     // of the reply that brought this
  std::vector<double> costs;  // of further runs of the stimulus, in the clock's unit
};

}  // namespace tracegate
