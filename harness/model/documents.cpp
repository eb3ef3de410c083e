#include "model/documents.h"

#include "model/document_fields.h"
#include "model/migration.h"
#include "model/soundness.h"

namespace tracegate {
namespace {

constexpr std::size_t largest_document = std::size_t{1} << 30;

struct Format {
  std::string name;
  unsigned version;
};

template <typename Document>
std::string write_document(const Document& document, const Format& format) {
  json::Json object = {{"format", format.name}, {"version", format.version}};
  json::FieldWriter writer(object);
  json::list_fields(document, writer);
  return json::dump(object, 2) + "\n";
}

template <typename Document>
Document read_document(std::string_view text, std::string_view source, const Format& format) {
  try {
    const json::Json object = json::parse(text);
    json::expect(object.is_object(), "an object", object);
    Format found{};
    json::FieldReader header(object);
    header("format", found.name);
    if (found.name != format.name) throw Error(fmt::format("its format is '{}'", found.name));
    header("version", found.version);
    if (found.version == 0) throw Error("there is no version 0");
    if (found.version > format.version) {
      throw Error(fmt::format("version {} is newer than this tracegate reads ({}); upgrade tracegate",
                              found.version, format.version));
    }
    Document document;
    json::read(object, document);
    check_soundness(document);
    if constexpr (std::is_same_v<Document, Result>) migrate(document, found.version);
    return document;
  } catch (const Error& error) {
    throw InputError(fmt::format("{}: cannot be read as a {}: {}", source, format.name, error.what()));
  }
}

const Format result_format{"tracegate-result", result_version};
const Format baseline_format{"tracegate-baseline", 2};
const Format validation_format{"tracegate-validation", 2};

}  // namespace

std::string read_document_file(const fs::path& file) {
  try {
    return read_file(file, largest_document);
  } catch (const Error& error) {
    throw InputError(error.what());
  }
}

std::string result_to_json(const Result& result) {
  return write_document(result, result_format);
}

Result result_from_json(std::string_view text, std::string_view source) {
  return read_document<Result>(text, source, result_format);
}

bool is_validation_json(std::string_view text) {
  return contains(text.substr(0, 200), '"' + validation_format.name + '"');
}

std::string validation_to_json(const Validation& validation) {
  return write_document(validation, validation_format);
}

Validation validation_from_json(std::string_view text, std::string_view source) {
  return read_document<Validation>(text, source, validation_format);
}

std::string checkup_to_json(const Checkup& checkup) {
  return write_document(checkup, {"tracegate-doctor", 1});
}

std::string selfcheck_to_json(const Selfcheck& selfcheck) {
  return write_document(selfcheck, {"tracegate-selfcheck", 1});
}

std::string baseline_to_json(const Baseline& baseline) {
  return write_document(baseline, baseline_format);
}

Baseline baseline_from_json(std::string_view text, std::string_view source) {
  return read_document<Baseline>(text, source, baseline_format);
}

}  // namespace tracegate
