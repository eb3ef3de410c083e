#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/validation.h"
#include "report/style.h"
#include "report/table.h"

namespace tracegate {

// The matrix of a validation: probes down, kernels across. No text here has been made printable yet.

struct ProbeRow {
  std::string name;
  std::vector<const ProbeReport*> reports;  // in the order of the kernels

  // Null if it was not tried there.
  const ProbeReport* on(const KernelRun& kernel) const;
};

std::vector<ProbeRow> probe_rows(const Validation& validation);

// The rows' names in at most `width` terminal columns each: printable, and still unlike each other.
Strings short_names(const std::vector<ProbeRow>& rows, std::size_t width);

// Throws if there is no such kernel.
const KernelRun& kernel_of(const Validation& validation, const ProbeReport& probe);
// Null if the probe has no cost, or lost hits: one that is dropped looks cheap.
const Metric* trusted_cost_per_hit(const ProbeReport& probe);
// Unset for a probe that never got to count.
std::optional<std::uint64_t> counted_hits(const ProbeReport& probe);

// Its samples, and then what it reads, what it lost and which modules it needed.
Strings sample_lines(const ProbeReport& probe);

// Entries that do not apply are "-".
struct ProbeFigures {
  std::string status = "-";  // with a "*" if the failure was expected
  std::string hits = "-";
  std::string cost = "-";
  Colour colour = Colour::plain;  // of the status
};

// `probe` may be null.
ProbeFigures figures_of(const Validation& validation, const ProbeReport* probe);
// `names` has one for each row.
Table probe_table(const Validation& validation, const std::vector<ProbeRow>& rows, const Strings& names,
                  std::span<const KernelRun> kernels);
// The unit of the costs and the meaning of "*", as far as the matrix has them.
std::string matrix_legend(const Validation& validation);
// "instructions", "ns" or "emulated ns".
std::string hit_cost_unit(const Validation& validation, const ProbeReport& probe);

// "12 probes on 2 kernels: 3 rejected, 21 ok".
std::string verdict_summary(const Validation& validation);

}  // namespace tracegate
