#include "guest/validate/fixture.h"
#include "sys/elf_file.h"

namespace tracegate {
namespace {

using enum ProbeStatus;
using testing::Contains;
using testing::HasSubstr;
using Forms = ValidateTest;

TEST_F(Forms, TheShippedLibraryPassesOnBothKernels) {
  const Validated run = validate({"--strict", SOURCE_DIR "/probes"}, both_kernels);
  EXPECT_EQ(run.status, 0);
  EXPECT_EQ(run.validation.probes.size(), 14);
  for (const ProbeReport& probe : run.validation.probes) {
    EXPECT_TRUE(is(probe, ok));
    EXPECT_THAT(probe.notes, testing::IsEmpty()) << words_of(probe);
  }
}

TEST_F(Forms, EachKindOfDefinitionLine) {
  write("lines", "# one probe a line\nf:a vfs_write\ne:b syscalls.sys_enter_getppid\n");
  const Validated run = validate(under_known_stimulus({"lines"}), both_kernels);
  EXPECT_TRUE(is(run[0], rejected, {"no fprobe", "debian-6.12 has it"}));
  for (std::size_t i = 1; i < 4; ++i) {
    EXPECT_TRUE(is(run[i], ok));
    EXPECT_EQ(run[i].hits, 100);
    EXPECT_EQ(run[i].finding.line, 2 + i / 2);
  }
}

TEST_F(Forms, ARecipeIsStimulatedBeforeItTakesThingsDown) {
  write("a.sh", R"($ cd /sys/kernel/debug/tracing
$ echo 0 > tracing_on
$ echo 'p:mine vfs_write' | sudo tee -a kprobe_events
$ echo $$ > set_event_pid
$ echo 1 > events/kprobes/mine/enable
$ echo 1 > tracing_on
$ cat trace
$ echo 0 > tracing_on
$ echo 0 > events/kprobes/mine/enable
$ echo '-:mine' >> kprobe_events
)");
  write("b.sh", "echo 'hrtimer_nanosleep:stacktrace' > /sys/kernel/tracing/set_ftrace_filter");
  write("c.sh",
        "echo 'traceoff if count == 1' > /sys/kernel/tracing/events/syscalls/sys_enter_write/trigger");
  write("d.sh", "echo 'p:a vfs_write' > /sys/kernel/tracing/kprobe_events");
  const Validated run = validate(under_known_stimulus({"a.sh", "b.sh", "c.sh", "d.sh"}));
  for (const ProbeReport& probe : run.validation.probes) {
    EXPECT_TRUE(is(probe, ok));
    EXPECT_EQ(probe.hits, 100) << probe.name;
  }
  EXPECT_THAT(words_of(run[3]), HasSubstr(">>"));
}

TEST_F(Forms, PerfSpecsAreResolvedThroughBtf) {
  const Validated run =
      validate_lines({"vfs_write count file->f_path.dentry->d_name.name:string",
                      "vfs_write%return $retval:s64", "__x64_sys_getp?id", "vfs_write cuont",
                      "vfs_write file->f_nothing", "vfs_write:3", "exc_[di][en][bt]*"},
                     under_known_stimulus(), {old_kernel});
  EXPECT_THAT(run[0].samples, Contains("count=1 name=\"stimulus.data\""));
  EXPECT_THAT(run[1].samples, Contains("arg1=1"));
  EXPECT_EQ(run[2].hits, 100);
  EXPECT_TRUE(is(run[3], rejected, {"did you mean 'count'", "loff_t *pos"}));
  EXPECT_TRUE(is(run[4], rejected, {"f_inode"}));
  EXPECT_EQ(run[4].finding.column, 17);
  EXPECT_TRUE(is(run[5], rejected, {"DWARF", "-dbg"}));
  EXPECT_TRUE(is(run[6], rejected, {"functions match, and the kernel refuses every one"}));
}

TEST_F(Forms, Uprobes) {
  bring("marked");
  const UsdtMarker marker = ElfFile::open(folder / "marked").value().usdt_markers().at(0);
  const std::string at_marker = fmt::format("p:a ./marked:{:#x}", marker.file_offset);
  const Validated run = validate_lines(
      {"-x ./marked triple number", "-x ./marked tripel", "p:a ./marked:triple", at_marker,
       fmt::format("{}({:#x})", at_marker, marker.semaphore_offset), "-x ./marked triple:2 tripled"},
      {"--stimulus", "./marked"});
  EXPECT_EQ(run[0].hits, 10);
  EXPECT_THAT(run[0].samples, Contains("number=2"));
  EXPECT_TRUE(is(run[1], rejected, {"did you mean 'triple'"}));
  EXPECT_TRUE(is(run[2], rejected, {"triple is at 0x"}));
  EXPECT_TRUE(is(run[3], silent, {"semaphore"}));
  EXPECT_EQ(run[4].hits, 10);
  EXPECT_THAT(run[5].samples, Contains("tripled=6"));
}

TEST_F(Forms, BpfObjects) {
  for (const char* object : {"access_time.bpf.o", "dead.bpf.o", "rejected.bpf.o"}) bring(object);
  const Validated run =
      validate(under_known_stimulus({"access_time.bpf.o", "dead.bpf.o", "rejected.bpf.o"}), both_kernels);
  EXPECT_TRUE(is(run[0], ok));
  ASSERT_EQ(run[0].parts.size(), 2);
  for (const ProbePart& part : run[0].parts) EXPECT_EQ(part.hits, 100) << part.name;
  EXPECT_TRUE(
      is(run[1], rejected, {"note_access_time", "inode.i_atime", "i_atime_sec", "debian-6.1 has it"}));
  EXPECT_THAT(words_of(run[1]), testing::Not(HasSubstr("count_getppid")));
  EXPECT_TRUE(is(run[3], silent, {"do_sys_openat2 fired 100 times"}));
  EXPECT_TRUE(is(run[5], rejected, {"the verifier says"}));
}

TEST_F(Forms, BpftraceScripts) {
  write("a.bt", "tracepoint:syscalls:sys_enter_getppid { @calls = count(); }\n");
  write("b.bt", "// a slip\nkprobe:vfs_raed { @ = count(); }\n");
  write("d.bt", "kprobe:vfs_write { @[str(((struct file *)arg0)->f_path.dentry->d_name.name)] = count(); }");
  write("c.bt", "kprobe:vfs_read {\n  @ = nothing;\n}\n");
  const Validated run = validate(under_known_stimulus({"a.bt", "b.bt", "c.bt", "d.bt"}));
  EXPECT_TRUE(is(run[0], ok));
  EXPECT_EQ(run[0].hits, 100);
  EXPECT_THAT(run[0].samples, Contains("@calls: 100"));
  EXPECT_TRUE(is(run[1], rejected, {"vfs_read"}));
  EXPECT_EQ(run[1].finding.line, 2);
  EXPECT_TRUE(is(run[2], rejected, {"nothing"}));
  EXPECT_EQ(run[2].finding.line, 2);
  EXPECT_EQ(run[2].finding.column, 7);
  EXPECT_THAT(run[3].samples, Contains("@[stimulus.data]: 100"));
}

TEST_F(Forms, ExpectationsOfAProbeFile) {
  const std::string probe =
      "definition = 'p:a vfs_write size=$arg3:u64'\n"
      "stimulus = 'dd if=/dev/zero of=/dev/null bs=1 count=2000 status=none'\n[expect]\n";
  write("a.toml",
        probe + "operations = 2000\nhits_per_op = 1\nmax_overhead = '5000 instructions'\nfields.size = 1");
  write("b.toml", probe + "operations = 2000\nhits_per_op = 2");
  write("c.toml", probe + "fields.size = 2");
  write("d.toml", probe + "max_overhead = '100 instructions'");
  write("e.toml", "definition = 'p:a kmem_cache_alloc'\nexpect.fails_on = ['6.12']");
  write("f.toml", "definition = 'p:a kmem_cache_alloc'\nexpect.fails_on = ['6.1']");
  const Validated run = validate({"."});
  EXPECT_TRUE(is(run[0], ok));
  EXPECT_TRUE(is(run[1], suspect, {"2,000 hits, not the 4,000"}));
  EXPECT_TRUE(is(run[2], suspect, {"size never is '2'"}));
  EXPECT_TRUE(is(run[3], over_budget));
  EXPECT_TRUE(run[4].expected);
  EXPECT_FALSE(run[5].expected);
  EXPECT_EQ(validate({"e.toml"}).status, 0);
}

TEST_F(Forms, AProbeFileIsATracerThatCostsWhatValidateSays) {
  write("probe", "p:a vfs_read size=$arg3:u64");
  scenario("read", "builtin = 'read'",
           {"type = 'probe', file = 'probe'",
            "name = 'library', type = 'probe', scope = 'system', file = 'probe'"});
  const Judged gated = run();
  EXPECT_TRUE(saw_exactly(gated.cell("read/probe"), 1));
  EXPECT_TRUE(saw_exactly(gated.cell("read/library"), 1));

  const Validated tried =
      validate({"probe", "--stimulus", "dd if=/dev/zero of=/dev/null bs=1 count=5000 status=none"});
  const double overhead = gated.figure("read/library", metric::overhead);
  EXPECT_NEAR(tried[0].cost_per_hit.value().value, overhead, overhead * 0.05);
}

TEST_F(Forms, OnTheHostOnlyOwnProbesAreAddedAndAllAreRemoved) {
  write("a.sh", R"(cd /sys/kernel/tracing
echo 'p:theirs vfs_write' >> kprobe_events
echo 'r:back vfs_write' >> kprobe_events
echo 'took u64 ns' >> synthetic_events
echo 'hist:keys=common_pid:t=common_timestamp' >> events/kprobes/theirs/trigger
echo 'hist:keys=common_pid:d=common_timestamp-$t:onmatch(kprobes.theirs).trace(took,$d)' >> events/kprobes/back/trigger
)");
  write("b.sh", "echo function > /sys/kernel/tracing/current_tracer");
  write("c.sh", "echo 'p:a vfs_read' > /sys/kernel/tracing/kprobe_events");
  write("d.sh", "echo '-:theirs' >> /sys/kernel/tracing/kprobe_events");
  bring("stimulus");
  const std::string state =
      "(cd /sys/kernel/tracing; ls instances; cat dynamic_events current_tracer set_event trace_clock)";
  const Ran ran =
      exec(with_helpers({"--kernel", new_kernel, "--carry", "."}),
           fmt::format("echo 'p:theirs vfs_read' >> /sys/kernel/tracing/kprobe_events; {0} > /tmp/before\n"
                       "{1} validate --format json --stimulus ./stimulus a.sh b.sh c.sh d.sh\n"
                       "{0} | diff /tmp/before - >&2",
                       state, tracegate_program));
  EXPECT_TRUE(exited(ran, 0));
  const Validated run = parsed(ran);
  EXPECT_TRUE(is(run[0], ok));
  EXPECT_EQ(run[0].hits, 100);
  for (std::size_t i = 1; i < 4; ++i) EXPECT_TRUE(is(run[i], error, {"refused"}));
}

}  // namespace
}  // namespace tracegate
