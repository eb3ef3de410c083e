#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "probe/probe.h"

namespace tracegate {

// Runs each test in an empty folder, so that names and diagnostics hold short, fixed paths.
class InputFixture : public testing::Test {
 protected:
  void SetUp() override { fs::current_path(folder); }
  void TearDown() override { fs::current_path(previous_folder_); }

  static std::vector<Probe> load_all(std::string_view text, const fs::path& name = "probes") {
    write_file_atomically(name, text);
    return load_probes({name}, {});
  }

  static Probe load(std::string_view text, const fs::path& name = "probes") {
    const std::vector<Probe> probes = load_all(text, name);
    EXPECT_EQ(probes.size(), 1) << text;
    return probes.at(0);
  }

  static std::string fault_in(const std::vector<fs::path>& paths, const Strings& inline_lines = {}) {
    try {
      load_probes(paths, inline_lines);
    } catch (const InputError& error) {
      return error.what();
    }
    return "accepted";
  }

  // "LINE:COLUMN" of where `part` starts.
  static std::string place_of(const SourcedText& text, std::string_view part) {
    const SourcedText::Position position = text.position(text.text().find(part));
    return fmt::format("{}:{}", position.line, position.column);
  }

  // A line for each action and then for each remark, which is given by its place.
  static Strings outline(const Probe& probe) {
    const Strings kinds{">", ">>", "mkdir", "rmdir", "look", "perf"};
    Strings lines;
    for (const Action& action : probe.actions) {
      Strings parts{kinds.at(static_cast<std::size_t>(action.kind)), action.file, action.text.text(),
                    action.may_fail ? "(may fail)" : ""};
      std::erase(parts, "");
      lines.push_back(join(parts, " "));
    }
    const auto add = [&](std::string_view kind, const Remark& remark) {
      lines.push_back(fmt::format("{} {}:{}", kind, remark.span.line, remark.span.column));
    };
    for (const Remark& warning : probe.warnings) add("warning", warning);
    if (probe.rejection) add("rejection", *probe.rejection);
    if (probe.error) add("error", *probe.error);
    return lines;
  }

  static void expect_outlines(const std::vector<std::pair<std::string, Strings>>& cases) {
    for (const auto& [text, expected] : cases) EXPECT_EQ(outline(load(text)), expected) << text;
  }

  const TempFolder temp;
  const fs::path folder = fs::canonical(temp.path());

 private:
  const fs::path previous_folder_ = fs::current_path();
};

}  // namespace tracegate
