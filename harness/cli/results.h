#pragma once

#include <string>

#include "cli/options.h"
#include "model/history.h"
#include "model/result.h"
#include "model/validation.h"

namespace tracegate {

// A result file, or the folder that holds one. Any failure is an InputError.
Result load_result(const fs::path& path);

// Applies --machine and --rate to a stored result.
Result priced_as_asked(Result result, const Options& options);

// The path itself, or in a folder the newer of result.json and validation.json.
fs::path newest_document(const fs::path& path);

// Writes the reports into `out`, unless that is empty, and prints the chosen format.
void publish(const Result& result, const std::string& format, const fs::path& out);
void publish(const Validation& validation, const std::string& format, const fs::path& out);
void publish(const History& history, const std::string& format, const fs::path& out);

// A command that fails before it has written its reports must not leave an earlier run's in their place: a CI
// job would upload that verdict as its own. So this renames them, and publish() removes them. It goes by the
// words of the command line, since they may not parse. A report that is the command's input stays.
void set_earlier_reports_aside(const Strings& words);

// Throws an InputError unless files could be made in the folder, so that this is known before a long run.
void require_writable(const fs::path& folder);
std::string utc_now();

// Saves the figures that are fit to be baselines, tells what it did, and returns how many there were.
std::size_t save_baselines(const Result& result, const Options& options);

int exit_code_of(Verdict verdict);

// Says which tracegate made it, when, and by what command.
void sign(Result& result, const Options& options);

}  // namespace tracegate
