#include <fmt/format.h>
#include <gmock/gmock.h>

#include "scenario/fixture.h"

namespace tracegate {
namespace {

// A fault in an ASCII file: the text to be underlined, the message and the hint.
struct Case {
  std::string text;
  std::string marked;  // its last occurrence
  std::string message;
  std::string hint;
};

class ScenarioFaults : public ScenarioFixture {
 protected:
  std::string fault(std::string_view text) const {
    write_file_atomically("s.toml", text);
    return fault_in({"s.toml"});
  }

  // Compares the whole diagnostic for each case, whose text follows `prefix`.
  void expect_faults(const std::string& prefix, const std::vector<Case>& cases) const {
    for (const Case& each : cases) {
      const std::string text = prefix + each.text;
      const std::size_t at = text.rfind(each.marked);
      const std::string before = text.substr(0, at);
      const std::size_t start = before.rfind('\n') + 1;
      std::string expected = fmt::format(
          "s.toml:{}:{}: error: {}\n  {}\n  {}^{}", std::count(before.begin(), before.end(), '\n') + 1,
          at - start + 1, each.message, text.substr(start, text.find('\n', at) - start),
          std::string(at - start, ' '), std::string(each.marked.size() - 1, '~'));
      if (!each.hint.empty()) expected += "\nhint: " + each.hint;
      EXPECT_EQ(fault(text), expected);
    }
  }

  const std::string probe = workload + "[[tracer]]\ntype = 'probe'\n";
  const std::string counters = workload + "[[tracer]]\ntype = 'count-all'\n";
};

TEST_F(ScenarioFaults, EachPartOfAFileIsReportedAtOnce) {
  EXPECT_EQ(fault("[workload]\n\tbultin = 'read'\n\n[[tracer]]\ntype = 'probe'\ntimd = true\ndept = 1\n"),
            R"(s.toml:2:2: error: unknown key 'bultin' in [workload]
   bultin = 'read'
   ^~~~~~
hint: did you mean 'builtin'?
s.toml:6:1: error: unknown key 'timd' in a tracer of type probe
  timd = true
  ^~~~
hint: did you mean 'timed'?
s.toml:7:1: error: unknown key 'dept' in a tracer of type probe
  dept = 1
  ^~~~
hint: did you mean 'depth'?)");
}

TEST_F(ScenarioFaults, ColumnsCountCharacters) {
  EXPECT_EQ(fault("\ufeffworkload = { command = ['sh', '日本é', 12] }\r\n"),
            R"(s.toml:1:38: error: each element of 'command' must be a string, not an integer
  workload = { command = ['sh', '日本é', 12] }
                                         ^~)");
}

TEST_F(ScenarioFaults, EachAlternativeMustNameOneFunction) {
  const std::string tracer = workload + "[[tracer]]\ntype = 'probe'\nfunction = ";
  EXPECT_EQ(fault(tracer + "'new_name | old_name'"), "accepted");
  EXPECT_THAT(fault(tracer + "'new_name|old_*'"),
              testing::HasSubstr("'old_*' does not name one kernel function"));
  EXPECT_THAT(fault(tracer + "'new_name|'"), testing::HasSubstr("'' does not name one kernel function"));
}

TEST_F(ScenarioFaults, AnEmptyFileHasNoWorkload) {
  EXPECT_EQ(fault(""), R"(s.toml:1:1: error: the scenario has no [workload]
hint: add one, with 'builtin' or 'command' under it)");
}

TEST_F(ScenarioFaults, BadSyntaxGetsAHint) {
  // The message itself is toml++'s.
  const auto expect_hint = [&](const std::string& text, const std::string& place, const std::string& hint) {
    const std::string message = fault(text);
    EXPECT_TRUE(message.starts_with("s.toml:" + place + ": error: invalid TOML")) << message;
    EXPECT_TRUE(message.ends_with("^\nhint: " + hint)) << message;
  };
  expect_hint("name = “a”", "1:8", "this line has curly quotes; write straight ones (\")");
  expect_hint("[gate]\ntolerance = 5%  # five", "2:14", R"(text needs quotes: "5%")");
  expect_hint("name\u00a0= 'a'", "1:5", "this line has a no-break space; write a plain one");
  expect_hint("name = 'a", "1:10", "the closing quote is missing");
  expect_hint("timed = True", "1:9", "write true");
  expect_hint("[tracer]\n[tracer]\n\n", "2:1", "start each tracer with [[tracer]], in double brackets");
}

TEST_F(ScenarioFaults, TopLevel) {
  expect_faults(
      "",
      {{"[worklaod]", "worklaod", "unknown key 'worklaod' at the top level", "did you mean 'workload'?"},
       {"builtin = 'read'", "builtin", "unknown key 'builtin' at the top level",
        "'builtin' belongs under [workload]"},
       {"zzz = 1", "zzz", "unknown key 'zzz' at the top level",
        "expected one of: name, description, workload, gate, tracer"},
       {"workload = 'read'", "'read'", "'workload' must be a table, not a string",
        R"(write [workload], and under it builtin = "read")"},
       {"[[workload]]", "[[workload]]", "'workload' must be a table, not an array",
        "write its header in single brackets"},
       {"name = 2026-01-31\n" + workload, "2026-01-31", "'name' must be a string, not a date or time"},
       {"name = 'a/b'\n" + workload, "'a/b'", "'a/b' is not a valid name",
        "a name has at most 200 bytes, no '/' or control character, no '.' first and no space at either end"},
       {workload + "[tracer]\ntype = 'probe'", "[tracer]", "'tracer' must be an array of tables, not a table",
        "start each tracer with [[tracer]], in double brackets"}});
}

TEST_F(ScenarioFaults, Workloads) {
  write_file_atomically("data/x", "");
  expect_faults("[workload]\n",
                {{"", "[workload]", "[workload] needs 'builtin', 'command' or 'benchmark'",
                  "the built-in workloads are: read, page-fault"},
                 {"builtin = 'Page_Fault'", "'Page_Fault'", "unknown built-in workload 'Page_Fault'",
                  "did you mean 'page-fault'?"},
                 {"benchmark = 'false'", "'false'", "'false --benchmark_list_tests' exited with status 1",
                  "is it a Google Benchmark program?"}});
  expect_faults(workload,
                {{"command = ['sh']", "command", "a workload has either 'builtin' or 'command', not both"},
                 {"operations = 5", "operations", "'operations' goes only with 'command'",
                  "remove it: a built-in workload counts its own operations"},
                 {"description = ''", "description", "unknown key 'description' in [workload]",
                  "'description' belongs at the top level, outside any table"},
                 {"files = ['data/x', 'dta/']", "'dta/'", "'dta/' does not exist", "did you mean 'data'?"},
                 {"files = ['other']", "'other'", "'other' does not exist",
                  "paths start at the scenario's folder, " + folder.string()}});
}

TEST_F(ScenarioFaults, Commands) {
  write_file_atomically("my-script", "");
  expect_faults(
      "[workload]\ncommand = ",
      {{"'ls -l'", "'ls -l'", "'command' must be an array of strings, not a string",
        R"(write command = ["ls", "-l"])"},
       {"'ls | wc'", "'ls | wc'", "'command' must be an array of strings, not a string",
        R"(write command = ["sh", "-c", "ls | wc"])"},
       {R"("ls\nwc")", R"("ls\nwc")", "'command' must be an array of strings, not a string",
        R"(write command = ["sh", "-c", "ls\nwc"])"},
       {"[]", "[]", "'command' must not be empty", R"(write command = ["program", "argument"])"},
       {"['ls -l']", "'ls -l'", "cannot find the program 'ls -l'", "give each argument as its own string"},
       {"['my-script']", "'my-script'", "cannot find the program 'my-script' on PATH",
        "did you mean './my-script'?"},
       {"['./my-scrip']", "'./my-scrip'", "'./my-scrip' does not exist", "did you mean './my-script'?"},
       {"['./my-script']", "'./my-script'", "'./my-script' is not an executable file",
        "run " + shell_words({"chmod", "+x", folder / "my-script"})},
       {R"(['sh', "a\u0000"])", R"("a\u0000")", "'command' must not hold a NUL character"},
       {"['sh']\noperations = 0", "0", "'operations' must be at least 1"},
       {"['sh']\noperations = 1.5", "1.5", "'operations' must be an integer, not a decimal number"}});
}

TEST_F(ScenarioFaults, Parameters) {
  expect_faults(workload, {{"sise = 1", "sise", "unknown key 'sise' in [workload]", "did you mean 'size'?"},
                           {"size = '4kB'", "'4kB'", "'4kB' is not a size",
                            R"(write a number of bytes, or a size such as "4KiB" or "1MiB")"},
                           {"size = [1, '2MiB']", "'2MiB'", "'size' must be from 1 to 1MiB"},
                           {"size = [1024, '1KiB']", "'1KiB'", "1KiB is in the list twice"},
                           {"cpus = []", "[]", "'cpus' must not be empty"},
                           {"user = 'invoker'", "user", "'user' goes only with 'command' or 'benchmark'"}});
  expect_faults("[workload]\n",
                {{"builtin = 'page-fault'\nsize = 1", "size",
                  "the built-in workload 'page-fault' has no 'size'", "those that have: read"}});
}

TEST_F(ScenarioFaults, Surroundings) {
  const std::string command = "[workload]\ncommand = ['sh']\n";
  expect_faults(command, {{"setup = 'ls -l'", "'ls -l'", "'setup' must be an array of strings, not a string",
                           R"(write setup = ["ls", "-l"])"},
                          {"teardown = [['sh'], ['nowhere']]", "'nowhere'",
                           "cannot find the program 'nowhere' on PATH"},
                          {"user = 'invoke'", "'invoke'", "unknown user 'invoke'", "did you mean 'invoker'?"},
                          {"ready = ['sh']", "ready", "'ready' goes only with 'server'"},
                          {"environment = {A = true}", "true", "'A' must be a string, not a boolean"}});
  expect_faults(command + "[workload.metrics.rate]\nunit = 'x'\n",
                {{"regexp = '(.)'", "regexp", "unknown key 'regexp' in a metric", "did you mean 'regex'?"},
                 {"regex = 'rate'", "'rate'", "cannot use this regex: it must have exactly one group",
                  "put the number in a group, as in '([0-9.]+) ops/s'; any other group is written (?:...)"},
                 {"pointer = 'a.b'", "'a.b'", "this is not a JSON pointer: it must start with '/'",
                  R"(write one such as "/jobs/0/read/iops")"},
                 {"pointer = '/a'\n[gate.metrics]\nrats = '1%'", "rats",
                  "nothing in this scenario reports the metric 'rats'", "did you mean 'rate'?"}});
}

TEST_F(ScenarioFaults, Percentages) {
  const std::string example = R"(write a percentage from 0 up, such as "5%" or "0.5%")";
  const std::string ambiguous = "'tolerance' is ambiguous without a % sign";
  expect_faults(workload + "[gate]\ntolerance = ",
                {{"5", "5", ambiguous, R"(write "5%")"},
                 {"'5'", "'5'", ambiguous, R"(write "5%")"},
                 {"0.07", "0.07", ambiguous, R"(write "0.07%", or "7%" if it is a fraction)"},
                 {"'1,5%'", "'1,5%'", "'1,5%' has a comma in its number", R"(write "1.5%")"},
                 {"'-1%'", "'-1%'", "'-1%' is not a percentage", example},
                 {"'5ns'", "'5ns'", "'5ns' is not a percentage", example},
                 {"true", "true", "'tolerance' must be a percentage, not a boolean", example}});
}

TEST_F(ScenarioFaults, Metrics) {
  expect_faults(
      workload + "[gate]\n",
      {{"cost = '1%'", "cost", "unknown key 'cost' in a gate",
        "'cost' belongs under [gate.metrics], or under [tracer.gate.metrics] for one tracer"},
       {"metrics.overhead = '1%'", "overhead", "nothing in this scenario reports the metric 'overhead'",
        "expected one of: cost, kernel_cost, user_cost, kernel_thread_cost, latency_p50, latency_p99, "
        "line_transfers, ipis, memory_allocated, memory_retained, cycles, estimated_time"}});
  expect_faults(
      counters + "events = ['cycles', 'branches']\n[gate.metrics]\n",
      {{"counter.cycels = '1%'", "cycels", "nothing in this scenario reports the metric 'counter.cycels'",
        "did you mean 'counter.cycles'?"},
       {"branches = '1%'", "branches", "nothing in this scenario reports the metric 'branches'",
        "did you mean 'counter.branches'?"},
       {"'counter.cycles' = '1%'\ncounter.cycles = '2%'", "cycles",
        "the metric 'counter.cycles' is given twice"}});
  expect_faults(probe,
                {{"gate.metrics.function_latency_p50 = '1%'", "function_latency_p50",
                  "the tracer 'probe' does not report the metric 'function_latency_p50'",
                  "expected one of: cost, overhead, slowdown, kernel_cost, user_cost, kernel_thread_cost, "
                  "events_per_op, latency_overhead, latency_p50, latency_p99, line_transfers, ipis, "
                  "memory_allocated, memory_retained, cycles, cycles_overhead, estimated_time, "
                  "estimated_time_overhead"},
                 {"[tracer.gate]\nmax_lost = '1%'", "max_lost", "unknown key 'max_lost' in a gate",
                  "'max_lost' belongs directly under a [[tracer]]"}});
}

TEST_F(ScenarioFaults, CgroupsSysctlsAndMounts) {
  const std::string sysctl = R"(write sysctl = { "vm.overcommit_memory" = 2 })";
  expect_faults(
      workload,
      {{"sysctl = { swappiness = 1 }", "swappiness", "'swappiness' cannot name a setting of 'sysctl'",
        sysctl},
       {"sysctl = { 'vm/../../x' = 1 }", "'vm/../../x'", "'vm/../../x' cannot name a setting of 'sysctl'",
        sysctl},
       {"cgroup = { 'cgroup.kill' = 1 }", "'cgroup.kill'", "'cgroup.kill' cannot name a setting of 'cgroup'",
        R"(write cgroup = { "memory.max" = "512M" })"},
       {"mounts = [{ type = 'tmpfs', at = 'work' }]", "'work'", "'at' must be an absolute path below /"},
       {"mounts = [{ type = 'tmpfs', at = '/mnt/..' }]", "'/mnt/..'",
        "'at' must be an absolute path below /"}});
  EXPECT_EQ(fault(workload + "sysctl.vm.swappiness = 1\ncgroup.memory.max = '1G'"), "accepted");
  EXPECT_THAT(fault(workload + "sysctl = { vm.swappiness = 1, 'vm.swappiness' = 2 }"),
              testing::HasSubstr("'vm.swappiness' is given twice"));
}

TEST_F(ScenarioFaults, CommandsThatRunForATime) {
  const std::string command = "[workload]\ncommand = ['true']\n";
  expect_faults(
      command,
      {{"speed_up = 100", "speed_up",
        "'speed_up' is for a command that runs for a time, and prints how much it did",
        R"(add operations = { regex = 'total: (\d+)' })"},
       {"operations.regex = '(1)'\nmetrics.rate = {regex = '(1)', unit = 'x'}\nspeed_up = 100", "speed_up",
        "'speed_up' does not go with 'metrics': the command's times and rates would be false"}});
  EXPECT_THAT(fault(command + "operations = { sum = true }"), testing::HasSubstr("needs a 'regex'"));
  EXPECT_THAT(fault(command + "operations.regex = 'total'"), testing::HasSubstr("put the number in a group"));
}

TEST_F(ScenarioFaults, TracerTypesAndNames) {
  const std::string reserved = "'none' is reserved for the untraced control";
  expect_faults(
      probe + "[[tracer]]\n",
      {{"", "[[tracer]]", "this tracer needs a 'type'", "the types are: count-all, probe"},
       {"tpye = 'probe'", "tpye", "unknown key 'tpye' in a tracer", "did you mean 'type'?"},
       {"type = 'COUNT_ALL'", "'COUNT_ALL'", "unknown tracer type 'COUNT_ALL'", "did you mean 'count-all'?"},
       {"type = 'none'", "'none'", reserved, "remove this tracer: every scenario has the control"},
       {"type = 'probe'\nname = 'none'", "'none'", reserved, "choose another name"},
       {"type = 'probe'", "[[tracer]]", "there is already a tracer named 'probe'",
        R"(a tracer is named after its type unless you add name = "...")"}});
}

TEST_F(ScenarioFaults, TracerSettings) {
  expect_faults(
      probe, {{"events = ['a']", "events", "unknown key 'events' in a tracer of type probe",
               "'events' belongs directly under a [[tracer]] of type count-all"},
              {"timed = 'true'", "'true'", "'timed' must be true or false, not a string",
               "write true, without quotes"},
              {"depth = '3'", "'3'", "'depth' must be an integer, not a string", "write 3, without quotes"},
              {"depth = 2147483648", "2147483648", "'depth' must be at most 2147483647"},
              {"function = ''", "''", "'function' must not be empty"},
              {"object = '.'", "'.'", "'.' is not a file"},
              {"function = 'main'", "'main'", "not in the kernel"},
              {"function = 'f'\nobject = 's.toml'", "[[tracer]]", "give only one"}});
  expect_faults(counters,
                {{"", "[[tracer]]", "a tracer of type count-all needs 'events'"},
                 {"events = 'a'", "'a'", "'events' must be an array of strings, not a string",
                  R"(write events = ["a"])"},
                 {"events = []", "[]", "'events' must not be empty"},
                 {"events = ['a', '']", "''", "each element of 'events' must not be empty"},
                 {"events = [\n  'bogus',\n  'a',\n]", "'bogus'", "no such event", "try 'cycles'"}});
}

TEST_F(ScenarioFaults, TracerRules) {
  expect_faults(probe,
                {{"scope = 'all'", "'all'", "unknown scope 'all'", "expected one of: workload, system"},
                 {"events_per_op = -1", "-1", "'events_per_op' must be a number from 0 up"},
                 {"events_per_op = nan", "nan", "'events_per_op' must be a number from 0 up"},
                 {"events_tolerance = '1%'", "events_tolerance",
                  "'events_tolerance' has no effect without 'events_per_op'",
                  "add the count to expect, such as events_per_op = 1"},
                 {"max_lost = '101%'", "'101%'", "'max_lost' must be at most 100%"}});
}

TEST_F(ScenarioFaults, Budgets) {
  const std::string examples = R"(write a limit such as "25%", "200ns" or "150 instructions")";
  expect_faults(
      probe + "max_overhead = ",
      {{"25", "25", "'max_overhead' needs a unit", R"(write "25%", "25ns" or "25 instructions")"},
       {"[]", "[]", "'max_overhead' must not be empty", examples},
       {"'5M'", "'5M'", "'5M' is not a limit", examples},
       {"'1,500ns'", "'1,500ns'", "'1,500ns' has a comma in its number", R"(write "1.500ns" or "1500ns")"},
       {"'5%, 9ns'", "'5%, 9ns'", "'5%, 9ns' is not a limit",
        R"(several limits go in an array: ["200ns", "150 instructions"])"},
       {"['200ns', '1us']", "'1us'", "'max_overhead' already has a limit in time", "keep only one"}});
}

}  // namespace
}  // namespace tracegate
