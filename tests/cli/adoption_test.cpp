// What a newcomer meets first: init, the manual, completions, and the steps for CI.

#include "model/documents.h"
#include "support/command.h"
#include "support/every_string.h"

namespace tracegate {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using Adoption = CommandTest;

TEST_F(Adoption, InitNeverOverwrites) {
  EXPECT_THAT(tracegate({"init"}).output, HasSubstr("tracegate run scenarios/starter.toml"));
  write("mine.toml", "precious");
  EXPECT_TRUE(exited(tracegate({"init", "mine.toml"}), 2, "is there already"));
  EXPECT_EQ(read_file(folder / "mine.toml"), "precious");
  EXPECT_TRUE(exited(tracegate({"init", "elsewhere"}), 0));
  EXPECT_EQ(read_file(folder / "elsewhere/starter.toml"), read_file(folder / "scenarios/starter.toml"));
}

TEST_F(Adoption, TheManualIsSoundAndHasEveryCommand) {
  const Ran page = shell("\"$0\" manual | groff -man -ww -Tascii -P-cbou");
  EXPECT_EQ(page.errors, "");
  EXPECT_THAT(page.output, AllOf(HasSubstr("kernel build SOURCE_DIR"), HasSubstr("--shard I/N"),
                                 HasSubstr("merge RESULT.json"), HasSubstr("--strict\n")));
}

TEST_F(Adoption, BashCompletesCommandsOptionsValuesAndFiles) {
  write("read.toml", "");
  const auto offers = [&](const std::string& line) {
    return shell("source <(\"$0\" completion bash); set +eu; COMP_LINE='tracegate " + line +
                 "'; COMP_POINT=${#COMP_LINE}; _tracegate; echo -n \"${COMPREPLY[*]}\"")
        .output;
  };
  EXPECT_EQ(offers("va"), "validate");
  EXPECT_EQ(offers("kernel f"), "fetch");
  EXPECT_EQ(offers("run --strict --save"), "--save-baseline");
  EXPECT_EQ(offers("run --clock "), "instructions wall");
  EXPECT_EQ(offers("run --kernel debian:6.12-r"), "6.12-rt");
  EXPECT_EQ(offers("run re"), "read.toml");
}

TEST_F(Adoption, ZshAndFishCompleteToo) {
  EXPECT_EQ(shell(R"sh("$0" completion zsh > _tracegate
zsh -fc 'compadd() { echo $@; }; words=(tracegate run --clock ""); CURRENT=4; f() { source ./_tracegate; }; f')sh")
                .output,
            "-- instructions wall\n");
  EXPECT_THAT(shell(R"sh("$0" completion fish > tracegate.fish
HOME=$PWD fish --no-config -c 'source tracegate.fish; complete -C "tracegate run --clock w"')sh")
                  .output,
              testing::StartsWith("wall\t"));
}

TEST_F(Adoption, AnnotationsKeepAnyTextOnTheirOwnLine) {
  const std::string text = "50%\n::error::forged";
  write("result.json", result_to_json(made_up::result_saying(text, "a,b:c")));
  write("validation.json", validation_to_json(made_up::validation_saying(text, "a,b:c")));
  for (const char* file : {"result.json", "validation.json"}) {
    const Ran ran = tracegate({"report", file, "--format", "github"});
    EXPECT_THAT(ran.output, HasSubstr("::50%25%0A")) << ran.errors;
    EXPECT_THAT(
        split(ran.output, "\n"),
        testing::Each(testing::MatchesRegex("::(error|warning|notice) title=[^:,]*(,[a-z]+=[^:,]*)*::.*")));
  }
}

TEST_F(Adoption, TheActionsStepReportsAndKeepsTheExitStatus) {
  write("my suite/broken.toml", "workload.command = ['false']\n");
  const auto step = [&](const std::string& arguments) {
    return shell(
        "TRACEGATE=$0 GATE_COMMAND=run GATE_OUT=out GITHUB_OUTPUT=outputs GITHUB_STEP_SUMMARY=summary "
        "GATE_ARGUMENTS=\"" +
        arguments + R"sh(" "$1/ci/github-step")sh");
  };
  const Ran ran = step("'my suite' --time-budget 0");
  EXPECT_TRUE(exited(ran, 3));
  EXPECT_THAT(ran.output, HasSubstr("\n::error title=ERROR host%3A "));
  EXPECT_EQ(read_file(folder / "summary"), read_file(folder / "out/summary.md"));
  const Ran refused = step("--no-such-option");
  EXPECT_TRUE(exited(refused, 2));
  EXPECT_THAT(refused.output, testing::Not(HasSubstr("::error")));
  EXPECT_THAT(list_folder(folder / "out"), testing::IsEmpty());
  EXPECT_TRUE(exited(step("'my suite"), 2));
  EXPECT_EQ(read_file(folder / "outputs"), "verdict=incomplete\nverdict=refused\nverdict=refused\n");
}

TEST_F(Adoption, CiTakesAnArchiveOnlyIfItsChecksumHolds) {
  write_program("packed/bin/tracegate", "#!/bin/sh\necho unpacked\n");
  const std::string sum =
      shell("tar -czf 'a b.tar.gz' packed; sha256sum < 'a b.tar.gz'").output.substr(0, 64);
  const std::string url = "file://$PWD/a%20b.tar.gz";
  const auto get = [&](const std::string& archive, const std::string& checksum) {
    return shell("program=$(TRACEGATE_ARCHIVE=" + archive + " TRACEGATE_ARCHIVE_SHA256=" + checksum +
                 R"sh( "$1/ci/get-tracegate" .); cd /; "$program")sh");
  };
  EXPECT_EQ(get("'a b.tar.gz'", "").output, "unpacked\n");
  EXPECT_EQ(get(url, sum).output, "unpacked\n");
  EXPECT_TRUE(exited(get(url, ""), 2, "needs its SHA-256"));
  EXPECT_TRUE(exited(get(url, std::string(64, '0')), 2, "SHA-256 is " + sum));
  EXPECT_TRUE(exited(get("'a b.tar.gz'", std::string(64, '0')), 2, "SHA-256 is " + sum));
  EXPECT_TRUE(exited(get(url, "abc"), 2, "64 hexadecimal digits"));
  EXPECT_TRUE(exited(get("", sum), 2, "no archive"));
  EXPECT_TRUE(exited(get("absent", ""), 2, "there is no file absent"));
  EXPECT_TRUE(exited(get("packed/bin/tracegate", ""), 2, "is not the archive"));
}

TEST_F(Adoption, TheGitLabJobsShardAndMerge) {
  for (const char* file : {"my suite/a.toml", "my suite/b.toml"})
    write(file, "workload.builtin = 'getppid'\n");
  const Ran ran =
      shell(R"sh(job() { /usr/bin/python3 -B "$source/tests/cli/gitlab_job.py" "$source/ci/gitlab.yml" "$@"; }
source=$1
mkdir -p tools packed/bin && ln -s "$source" tools/tracegate && ln -s "$0" packed/bin/tracegate
tar --create --file packed.tar packed
export TRACEGATE_ARCHIVE=packed.tar TMPDIR=$PWD
for i in 1 2; do
  job .tracegate-shard CI_JOB_ID=$i CI_NODE_INDEX=$i CI_NODE_TOTAL=2 "TRACEGATE_ARGUMENTS='my suite' --time-budget 0"
done
job .tracegate-merge CI_JOB_ID=3)sh");
  ASSERT_TRUE(exited(ran, 0));
  EXPECT_EQ(result_from_json(read_file(folder / "tracegate-merged/result.json"), "the result").cells.size(),
            2);
}

}  // namespace
}  // namespace tracegate
