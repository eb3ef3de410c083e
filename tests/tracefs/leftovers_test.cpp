// Undo steps, journals and the lock, on ordinary files. What they do to tracefs is tested in guests.

#include "tracefs/undo/leftovers.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/error.h"
#include "base/run_token.h"
#include "sys/machine_lock.h"
#include "sys/privileges.h"
#include "sys/process.h"
#include "sys/process_table.h"
#include "tracefs/tracing_users.h"

namespace tracegate {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Kind = UndoStep::Kind;

class Leftovers : public testing::Test {
 protected:
  ~Leftovers() override { journal_undo_steps(nullptr); }

  std::string file(const char* name, const char* contents) const {
    write_file_atomically(files.path() / name, contents);
    return files.path() / name;
  }

  fs::path dead_journal(const std::vector<UndoStep>& steps) const {
    Journal journal = Journal::create(journals.path(), {token});
    for (const UndoStep& step : steps) journal.record(step);
    return journal.path();
  }

  Cleanup recover(Sweep sweep = Sweep::remove) const {
    Cleanup cleanup;
    recover_dead_runs(sweep, cleanup, {journals.path()});
    return cleanup;
  }

  const TempFolder files;
  const TempFolder journals;
  const std::string token = journals.path().filename();
};

TEST_F(Leftovers, StepsRunNewestFirstAndOneThatFailsStaysInTheJournal) {
  const std::string list = file("list", "");
  const UndoStep fails{Kind::remove_folder, files.path()};
  Journal journal = Journal::create(journals.path(), {token});
  journal_undo_steps(&journal);
  {
    Undo undo;
    undo.push({Kind::append, list, "first"});
    undo.push(fails);
    undo.push({Kind::append, list, "last"});
  }
  EXPECT_EQ(read_file(list), "last\nfirst\n");
  EXPECT_THAT(journal.read().pending, ElementsAre(testing::Pair(2, fails)));
}

TEST_F(Leftovers, AStepIsWrittenBeforeItsChangeAndDroppedIfThatIsRefused) {
  const UndoStep step{Kind::append, file("list", ""), "a\tb\n100%", "%41"};
  Journal journal = Journal::create(journals.path(), {token});
  journal_undo_steps(&journal);
  {
    Undo undo;
    const auto refused = [&] {
      EXPECT_THAT(journal.read().pending, ElementsAre(testing::Pair(1, step)));
      throw SystemError("as the test intends", EINVAL);
    };
    EXPECT_THROW(undo.change(step, refused), SystemError);
    EXPECT_THAT(journal.read().pending, IsEmpty());
  }
  EXPECT_EQ(read_file(step.file), "");
}

TEST_F(Leftovers, WhatHasPassedToSomeoneElseIsLeftAlone) {
  const std::string ours = file("ours", "local [global]\n");
  const std::string theirs = file("theirs", "function\n");
  const std::string list = file("list", "vfs_read\ntcp_sendmsg\n");
  const std::string own_list = file("own", "vfs_read\nvfs_write [module]\n");
  const std::string log = file("log", "[1.0] trace_kprobe: error: Bad\n  Command: p:theirs nothing\n   ^\n");
  const fs::path journal = dead_journal({{Kind::write, ours, "local", "global"},
                                         {Kind::write, theirs, "nop", "function_graph"},
                                         {Kind::unlist, list, "vfs_*"},
                                         {Kind::unlist, own_list, "vfs_*"},
                                         {Kind::forget_errors, log},
                                         {Kind::unload_module, files.path() / "never loaded"},
                                         {Kind::remove_folder, files.path() / "never made"}});
  EXPECT_THAT(recover().problems, IsEmpty());
  EXPECT_EQ(read_file(ours), "local\n");
  EXPECT_EQ(read_file(theirs), "function\n");
  EXPECT_EQ(read_file(list), "vfs_read\ntcp_sendmsg\n!vfs_*\n");
  EXPECT_EQ(read_file(own_list), "");
  EXPECT_NE(read_file(log), "");
  EXPECT_FALSE(fs::exists(journal));
}

TEST_F(Leftovers, ALineThatWasCutShortIsNoStep) {
  const std::string value = file("value", "1\n");
  const fs::path journal = dead_journal({{Kind::write, value, "0", "1"}});
  fs::resize_file(journal, fs::file_size(journal) - 3);
  EXPECT_THAT(recover().done, IsEmpty());
  EXPECT_EQ(read_file(value), "1\n");
}

TEST_F(Leftovers, ALiveRunsJournalIsNotTouched) {
  Journal journal = Journal::create(journals.path(), {token});
  journal.record({Kind::clear, file("value", "1")});
  EXPECT_THAT(recover().done, IsEmpty());
  EXPECT_TRUE(fs::exists(journal.path()));
}

TEST_F(Leftovers, AJournalThatOthersCouldWriteIsNotReplayed) {
  const std::string value = file("value", "1");
  for (const fs::path& path : {dead_journal({{Kind::clear, value}}), journals.path()}) {
    fs::permissions(path, fs::perms::others_write, fs::perm_options::add);
    EXPECT_THAT(recover().problems, ElementsAre(HasSubstr("other users can write to it")));
    fs::permissions(path, fs::perms::others_write, fs::perm_options::remove);
  }
  EXPECT_EQ(read_file(value), "1");
}

TEST_F(Leftovers, OnlyADeadRunsProcessesAreEndedAndNotInADryRun) {
  const auto sleeper = [](const std::string& value) {
    return Launch{.command = {"sleep", "999"}, .variables = variables_with({run_variable + ("=" + value)})};
  };
  Process ours(sleeper(token));
  const Process theirs(sleeper(token + "0"));
  // The kernel shows the environment a moment after exec has succeeded.
  while (!has_variable(ours.pid(), run_variable + ("=" + token))) ASSERT_FALSE(ours.ended());
  dead_journal({});
  EXPECT_THAT(recover(Sweep::list).done, ElementsAre(HasSubstr("(sleep 999, user ")));
  EXPECT_FALSE(ours.ended());
  EXPECT_THAT(recover().problems, IsEmpty());
  EXPECT_FALSE(ours.wait().value().success());
  EXPECT_FALSE(theirs.ended());
}

TEST_F(Leftovers, ASecondRunWaitsForTheLock) {
  setenv("TRACEGATE_LOCK", files.path().c_str(), 1);
  std::optional<MachineLock> first(std::in_place, [](const std::string& said) { ADD_FAILURE() << said; });
  Strings said;
  const MachineLock second([&](const std::string& message) {
    said.push_back(message);
    first.reset();
  });
  unsetenv("TRACEGATE_LOCK");
  EXPECT_THAT(said, ElementsAre(HasSubstr("waiting for another run")));
}

TEST(TracingNames, AreOursOnlyInTheFormsThatWeMake) {
  for (const char* name : {"tracegate_81", "tracegate_81_2", "tracegate_81_marker", "tracegate_81_2_witness"})
    EXPECT_EQ(maker_of_instance(name), 81) << name;
  for (const char* name : {"tracegate", "tracegate_", "tracegate_notes", "tracegate_81_notes", "my_81",
                           "tracegate_81x", "tracegate_99999999999"})
    EXPECT_FALSE(maker_of_instance(name)) << name;
  for (const char* event : {"tracegate_81/x", "tracegate_81_2_kprobes/x", "kprobes/tracegate_81_ask",
                            "synthetic/tracegate_81_latency", "synthetic/took_tracegate_81_2"})
    EXPECT_EQ(maker_of_event(event), 81) << event;
  for (const char* event : {"theirs/tracegate_81", "kprobes/tracegate_mine", "kprobes/x_tracegate_81", "x"})
    EXPECT_FALSE(maker_of_event(event)) << event;
}

TEST(Privileges, NameOnlyWhatIsMissing) {
  EXPECT_THAT(Privileges{.bpf = true}.bpf_needs(), HasSubstr("needs CAP_PERFMON;"));
  EXPECT_THAT(Privileges{.sys_admin = true}.bpf_needs(), HasSubstr("seccomp"));
  EXPECT_THAT(Privileges{.perf_event_paranoid = 1}.perf_needs(true, true), HasSubstr("at 0 or less (now 1)"));
  EXPECT_THAT((Privileges{.perfmon = true, .perf_event_paranoid = 3}.perf_needs(false, false)),
              HasSubstr("CAP_SYS_ADMIN, or kernel.perf_event_paranoid at 2"));
}

}  // namespace
}  // namespace tracegate
