#pragma once

#include <string>
#include <string_view>

#include "base/files.h"
#include "model/baseline.h"
#include "model/checkup.h"
#include "model/result.h"
#include "model/selfcheck.h"
#include "model/validation.h"

namespace tracegate {

inline constexpr unsigned result_version = 2;

// Throws an InputError if the file cannot be read, or is too large to be a document.
std::string read_document_file(const fs::path& file);

// The JSON of the files that users keep. Parsing throws an InputError that starts with `source` if the
// text is damaged, is another kind of file, or comes from a newer format.

std::string result_to_json(const Result& result);
Result result_from_json(std::string_view text, std::string_view source);

std::string baseline_to_json(const Baseline& baseline);
Baseline baseline_from_json(std::string_view text, std::string_view source);

// By its start alone.
bool is_validation_json(std::string_view text);
std::string validation_to_json(const Validation& validation);
Validation validation_from_json(std::string_view text, std::string_view source);

std::string checkup_to_json(const Checkup& checkup);
std::string selfcheck_to_json(const Selfcheck& selfcheck);

}  // namespace tracegate
