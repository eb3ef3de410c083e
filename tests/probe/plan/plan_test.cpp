// From a recipe to the steps that try it or attach it.

#include <gmock/gmock.h>

#include "probe/attachment.h"
#include "probe/plan/trial_plan.h"

namespace tracegate {
namespace {

using testing::ElementsAre;

// One word for each step: the file's name and what is written, or what else happens.
Strings steps_of(const std::string& recipe, bool is_shared = false) {
  const KernelFacts facts(Strings(KernelFacts::files_needed("").size()));
  const Probe probe = load_probes({}, {"cd /sys/kernel/tracing\n" + recipe}).at(0);
  Strings steps;
  for (const Step& step : plan_trial(probe, {facts}, {"own", is_shared}).request.steps) {
    if (step.kind == Step::Kind::stimulate) steps.emplace_back("STIMULUS");
    if (!step.file.empty()) steps.push_back(step.file + "=" + step.text);
  }
  return steps;
}

// The names of what is in place once the whole recipe has run.
Strings sinks_after(const std::string& recipe) {
  const Probe probe = load_probes({}, {"cd /sys/kernel/tracing\n" + recipe}).at(0);
  TracingState state;
  for (const Action& action : probe.actions) state.apply(action);
  Strings names;
  for (const Sink& sink : sinks_of(state)) {
    if (sink.trigger) names.push_back(sink.trigger->line.text());
    for (const SourcedText& function : sink.functions) names.push_back(function.text());
  }
  return names;
}

TEST(TrialPlan, EnablesWhatIsOnlyDefinedAndLeavesItAsFound) {
  EXPECT_THAT(steps_of("echo 'p:a f' >> kprobe_events; echo -:a >> kprobe_events"),
              ElementsAre("kprobe_events=p:a f", "events/kprobes/a/enable=1", "STIMULUS",
                          "events/kprobes/a/enable=0", "kprobe_events=-:a"));
}

TEST(TrialPlan, StimulatesEachPartOfARecipeThatLooksTwice) {
  EXPECT_THAT(steps_of("echo a:b > set_event; cat trace; echo > set_event; echo c:d > set_event; sleep 1"),
              ElementsAre("set_event=a:b", "STIMULUS", "set_event=", "set_event=c:d", "STIMULUS"));
}

TEST(TrialPlan, OnASharedKernelUsesOwnNamesAndAnOwnInstance) {
  EXPECT_THAT(steps_of("echo 'p:a f' >> kprobe_events; echo 1 > events/kprobes/enable", true),
              ElementsAre("instances/own=", "kprobe_events=p:own_kprobes/a f",
                          "instances/own/events/own_kprobes/enable=1", "STIMULUS"));
  for (const char* recipe :
       {"echo 0 > tracing_on", "echo 1 > events/sched/enable", "mkdir instances/x", "echo > kprobe_events"}) {
    EXPECT_THROW(steps_of(recipe, true), ProbeRefused) << recipe;
  }
}

TEST(TracingState, AVariableIsNotTakenForAFlag) {
  EXPECT_THAT(sinks_after("echo hist:keys=a >> events/s/e/trigger\n"
                          "echo hist:keys=a:contended=b >> events/s/e/trigger"),
              ElementsAre("hist:keys=a", "hist:keys=a:contended=b"));
  EXPECT_FALSE(parse_trigger(SourcedText::at("hist:keys=a:paused_at=b", {1, 1})).has_flag("pause"));
}

TEST(TracingState, AContinuedHistogramKeepsItsPlace) {
  EXPECT_THAT(sinks_after("echo hist:keys=a:pause >> events/s/e/trigger\n"
                          "echo hist:keys=b >> events/s/e/trigger\n"
                          "echo hist:keys=a:cont >> events/s/e/trigger"),
              ElementsAre("hist:keys=a:cont", "hist:keys=b"));
}

TEST(TracingState, RemovesOnlyTheFunctionsThatAreNamed) {
  EXPECT_THAT(sinks_after("echo vfs_read vfs_readv tcp_close > set_ftrace_filter\n"
                          "echo '!vfs_readv' '!tcp_*' >> set_ftrace_filter\n"
                          "echo function > current_tracer"),
              ElementsAre("vfs_read"));
}

Strings written(const std::vector<Step>& steps) {
  Strings all;
  for (const Step& step : steps) all.push_back(step.file + "=" + step.text);
  return all;
}

class Attachments : public testing::Test {
 protected:
  ProbeAttachment planned(const std::string& text, bool is_guest = true) const {
    write_file_atomically(folder_.path() / "probe", text);
    return plan_attachment("probe", folder_.path(), {is_guest});
  }

 private:
  TempFolder folder_;
};

TEST_F(Attachments, TakeAllLinesOfAFileTogether) {
  const ProbeAttachment plan = planned("p:a f\nr:b g\n");
  EXPECT_THAT(written(plan.request.steps),
              ElementsAre("dynamic_events=p:a f", "dynamic_events=r:b g", "events/kprobes/a/enable=1",
                          "events/kprobes/b/enable=1"));
  EXPECT_THAT(plan.counting_steps, testing::IsEmpty());
  EXPECT_THAT(plan.kprobes, ElementsAre("a", "b"));
  EXPECT_THAT(plan.lossy_buffers, ElementsAre(""));
}

TEST_F(Attachments, OnALiveKernelLeaveTheirNameToTheAgent) {
  const ProbeAttachment plan = planned("p:a f\n", false);
  EXPECT_EQ(plan.sources.at(0).buffer, std::string("instances/") + unique_tracing_name);
  EXPECT_THAT(written(plan.request.steps), testing::Each(testing::HasSubstr(unique_tracing_name)));
}

TEST_F(Attachments, CountATriggerOnlyOnceItsCostIsKnown) {
  const ProbeAttachment plan = planned("cd /sys/kernel/tracing\necho traceoff > events/s/e/trigger\n");
  EXPECT_THAT(written(plan.request.steps), ElementsAre("events/s/e/trigger=traceoff"));
  EXPECT_THAT(written(plan.counting_steps),
              testing::Contains(plan.sources.at(0).buffer + "/events/s/e/enable=1"));
}

TEST_F(Attachments, RefuseARecipeThatSetsUpTwice) {
  EXPECT_THROW(planned("cd /sys/kernel/tracing\necho a:b > set_event\ncat trace\necho c:d > set_event\n"),
               Error);
}

}  // namespace
}  // namespace tracegate
