#include "target/python.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "base/error.h"
#include "base/fd.h"
#include "sys/process.h"

namespace tracegate {
namespace {

using namespace std::chrono_literals;

bool is_needless(const std::string& name) {
  static const Strings folders{"test",    "tests",     "site-packages", "dist-packages", "idlelib",
                               "tkinter", "ensurepip", "turtledemo",    "lib2to3",       "pydoc_data"};
  return is_one_of(name, folders) || name.starts_with("config-") || contains(name, ".opt-") ||
         name.starts_with("_tkinter") || name.starts_with("_test");
}

}  // namespace

bool is_named_like_python(const std::string& name) {
  return name.starts_with("python") && name.find_first_not_of("0123456789.", 6) == std::string::npos;
}

std::optional<PythonInstallation> find_python(const fs::path& program) {
  if (!is_named_like_python(program.filename()) || !fs::is_regular_file(program) ||
      access(program.c_str(), X_OK) != 0) {
    return std::nullopt;
  }
  Strings answer;
  try {
    const char* const question = "import os, sys; print(sys.executable); print(os.path.dirname(os.__file__))";
    answer =
        split(capture({.command = {fs::absolute(program), "-I", "-S", "-c", question}}, 60s).output, "\n");
  } catch (const Error&) {
    return std::nullopt;
  }
  if (answer.size() != 2 || !fs::exists(fs::path(answer[1]) / "os.py")) return std::nullopt;

  PythonInstallation python{answer[0]};
  const fs::path virtual_environment = python.executable.parent_path().parent_path() / "pyvenv.cfg";
  if (fs::exists(virtual_environment)) python.files.push_back(virtual_environment);
  for (fs::recursive_directory_iterator entry(answer[1], fs::directory_options::skip_permission_denied), end;
       entry != end; ++entry) {
    std::error_code dangling;
    if (is_needless(entry->path().filename())) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file(dangling) && access(entry->path().c_str(), R_OK) == 0) {
      python.files.push_back(entry->path());
    }
  }
  return python;
}

// The layout is PEP 552's.
std::string trusted_bytecode_header(const fs::path& file) {
  if (file.extension() != ".pyc" || file.parent_path().filename() != "__pycache__") return "";
  struct {
    std::uint32_t magic, flags, source_date, source_size;
  } header{};
  constexpr std::uint32_t unchecked_hash = 1;
  const fs::path source = file.parent_path().parent_path() / (file.stem().stem().string() + ".py");
  struct stat info {};
  if (read(Fd::open(file, O_RDONLY).get(), &header, sizeof header) != sizeof header || header.flags != 0 ||
      stat(source.c_str(), &info) != 0 || std::cmp_not_equal(header.source_date, info.st_mtime) ||
      std::cmp_not_equal(header.source_size, info.st_size)) {
    return "";
  }
  header.flags = unchecked_hash;
  return {reinterpret_cast<const char*>(&header), sizeof header};
}

}  // namespace tracegate
