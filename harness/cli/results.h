#pragma once

#include <string>

#include "cli/options.h"
#include "model/result.h"

namespace tracegate {

// A result file, or the folder that holds one. Any failure is an InputError.
Result load_result(const fs::path& path);

// Writes the reports into `out`, unless that is empty, and prints the chosen format.
void publish(const Result& result, const std::string& format, const fs::path& out);

// Saves the figures that are fit to be baselines, tells what it did, and returns how many there were.
std::size_t save_baselines(const Result& result, const Options& options);

int exit_code_of(Verdict verdict);

}  // namespace tracegate
