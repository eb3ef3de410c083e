#include "probe/input/fixture.h"

namespace tracegate {
namespace {

using testing::HasSubstr;
using Forms = InputFixture;

Strings names(const std::vector<Probe>& probes) {
  Strings all;
  for (const Probe& probe : probes) all.push_back(probe.name);
  return all;
}

TEST_F(Forms, EachPlainLineIsAProbe) {
  const auto probes =
      load_all("# echo 1 > tracing_on\n  p:a f # why\n\nr10 f $retval\nx:y z\nthis is the end\n");
  ASSERT_EQ(names(probes), (Strings{"probes:2", "probes:4", "probes:5", "probes:6"}));
  EXPECT_EQ(outline(probes[0]), Strings{">> dynamic_events p:a f"});
  EXPECT_EQ(place_of(probes[0].actions[0].text, "f"), "2:7");
  EXPECT_EQ(outline(probes[1]), Strings{">> dynamic_events r10 f $retval"});
  EXPECT_EQ(outline(probes[2]), Strings{">> dynamic_events x:y z"});
  EXPECT_EQ(outline(probes[3]), Strings{"error 6:1"});
}

TEST_F(Forms, ALineBringsTheEventThatItNeeds) {
  const auto probes = load_all("s:lat u64 us\np:g/a f\ne:b synthetic.lat\n-:a\ne:c other.a\n");
  ASSERT_EQ(probes.size(), 5);
  EXPECT_EQ(outline(probes[2]),
            (Strings{">> dynamic_events s:lat u64 us", ">> dynamic_events e:b synthetic.lat"}));
  EXPECT_EQ(outline(probes[3]), (Strings{">> dynamic_events p:g/a f", ">> dynamic_events -:a"}));
  EXPECT_EQ(probes[4].actions.size(), 1);
  // Under the name that the kernel gives it.
  EXPECT_EQ(load_all("p f+0x10\n-:p_f_16\n").at(1).actions.size(), 2);
  EXPECT_EQ(load_all("f g%return\ne:b fprobes.g__exit\n").at(1).actions.size(), 2);
}

TEST_F(Forms, EditorsMakeNoDifference) {
  for (const char* text :
       {"\ufeffecho 1 > \\\n tracing_on\n", "echo 1 > \\\r\n tracing_on\r\n", "echo 1 > tracing_on"}) {
    const Probe probe = load(text);
    ASSERT_EQ(outline(probe), Strings{"> tracing_on 1"});
    EXPECT_EQ(place_of(probe.actions[0].text, "1"), "1:6");
  }
}

TEST_F(Forms, PerfSpecs) {
  const auto probes = load_all(R"(vfs_read%return $retval
sudo perf probe -fv --add 'g:n=func+0x10 arg->member b'
perf probe -d 'probe:*'
perf probe -l
-x /bin/bash readline
perf probe --module=xfs xfs_*:12 var
fs/open.c:120
)");
  ASSERT_EQ(probes.size(), 5);
  const auto spec = [&](std::size_t i) { return probes[i].actions.at(0).perf; };
  EXPECT_TRUE(spec(0).on_return);
  EXPECT_EQ(spec(0).function.text(), "vfs_read");
  EXPECT_EQ(spec(0).arguments.at(0).text(), "$retval");
  EXPECT_EQ(spec(1).event, "g:n");
  EXPECT_EQ(spec(1).offset, 16);
  EXPECT_EQ(place_of(spec(1).function, "func"), "2:32");
  EXPECT_EQ(place_of(spec(1).arguments.at(0), "member"), "2:47");
  EXPECT_EQ(spec(2).binary.text(), "/bin/bash");
  EXPECT_EQ(spec(3).module.text(), "xfs");
  EXPECT_EQ(spec(3).whole.text(), "xfs_*:12 var");
  EXPECT_TRUE(spec(3).names_source);
  EXPECT_TRUE(spec(4).function.empty());
  expect_outlines({{"# perf probe specs\nn=f a->b", {"perf n=f a->b"}},
                   {"perf probe f%retrun", {"error 1:13"}},
                   {"perf probe --ad f", {"error 1:14"}},
                   {"perf probe -x", {"error 1:12"}},
                   {"hist:keys=pid", {"error 1:1"}}});
}

TEST_F(Forms, Bpftrace) {
  for (const std::string script : {"#!/usr/bin/env bpftrace\nx\n", "// c\nBEGIN { }\n",
                                   "kprobe:f { @ = count(); }\n", "t:sched:sched_switch\n{ }\n"}) {
    const Probe probe = load(script);
    EXPECT_EQ(probe.form, Probe::Form::bpftrace) << script;
    EXPECT_EQ(probe.script.text(), script);
  }
  EXPECT_EQ(load("x", "a.bt").form, Probe::Form::bpftrace);
  EXPECT_EQ(load("t:a sched_switch").form, Probe::Form::tracefs);
  for (const char* prompt : {"# ", "$ ", "  "}) {
    const Probe probe = load(std::string(prompt) + "sudo bpftrace -e 'k:f { $x = 1; }'");
    EXPECT_EQ(probe.script.text(), "k:f { $x = 1; }");
    EXPECT_EQ(place_of(probe.script, "k:f"), "1:21");
  }
}

TEST_F(Forms, InlineValues) {
  const auto probes = load_probes({}, {"p:a f", "p:a f", "echo 1 > tracing_on\nsleep 1", "vfs_read"});
  ASSERT_EQ(names(probes), (Strings{"p:a f", "p:a f (2)", "echo 1 > tracing_on", "vfs_read"}));
  EXPECT_EQ(probes[1].line, 2);
  EXPECT_EQ(probes[3].source->path, "-e");
  EXPECT_EQ(probes[3].source->line(probes[3].line), "vfs_read");
  EXPECT_THAT(fault_in({}, {" "}), HasSubstr("holds no probe"));
}

TEST_F(Forms, AnExtensionMayBeInCapitals) {
  EXPECT_EQ(load("description = 'Reads'\ndefinition = 'p:a f'\n", "READS.TOML").actions.size(),
            load("p:a f").actions.size());
}

TEST_F(Forms, Folders) {
  for (const char* name : {"b", "a.sh", ".hidden", "README", "x.md", "x.c", "x.json", "b~", "sub/c"}) {
    write_file_atomically(fs::path("d") / name, "p:a f");
  }
  write_file_atomically("d/x.o", std::string("\177ELF\0", 5));
  const auto probes = load_probes({"d", "d/b"}, {});
  ASSERT_EQ(names(probes), (Strings{"d/a.sh", "d/b", "d/x.o"}));
  EXPECT_EQ(probes[2].form, Probe::Form::bpf_object);
  EXPECT_EQ(probes[2].object, folder / "d/x.o");

  create_folder("none");
  write_file_atomically("empty", "# nothing\n");
  EXPECT_THAT(fault_in({"none"}), HasSubstr("the folder holds no probe"));
  EXPECT_THAT(fault_in({"empty"}), HasSubstr("the file holds no probe"));
  EXPECT_THAT(fault_in({"d/a"}), HasSubstr("did you mean 'd/a.sh'?"));
}

TEST_F(Forms, TomlExpectations) {
  write_file_atomically("d/data", "");
  const Probe probe = load(R"(description = "Opens"
definition = ["p:a f", 'r:b f']
stimulus = "./load"
files = ["data"]
[expect]
operations = 100
hits_per_op = 2
hits_tolerance = "5%"
max_overhead = ["1500 instructions", "200ns"]
fails_on = "6.1"
[expect.fields]
path = "/etc/*"
fd = -100
)",
                           "d/p.toml");
  EXPECT_EQ(outline(probe), (Strings{">> dynamic_events p:a f", ">> dynamic_events r:b f"}));
  EXPECT_EQ(probe.line, 2);
  EXPECT_EQ(probe.folder, folder / "d");
  const Expectations& expect = probe.expect;
  EXPECT_EQ(expect.stimulus, "./load");
  EXPECT_EQ(expect.files, Strings{"data"});
  EXPECT_EQ(expect.operations, 100);
  EXPECT_EQ(expect.hits_per_op, 2);
  EXPECT_EQ(expect.hits_tolerance, 0.05);
  EXPECT_EQ(expect.max_overhead.instructions, 1500);
  EXPECT_EQ(expect.max_overhead.nanoseconds, 200);
  EXPECT_EQ(expect.fails_on, Strings{"6.1"});
  ASSERT_EQ(expect.fields.size(), 2);
  EXPECT_EQ(expect.fields[1].pattern, "-100");
  EXPECT_EQ(expect.fields[1].span.line, 13);
}

TEST_F(Forms, PlacesInTomlStrings) {
  const std::vector<std::pair<std::string, std::string>> places{
      {R"(definition = "p:\u00e9\t\"é\" here")", "1:31"},
      {R"(definition = ['p:\n here'])", "1:21"},
      {"definition = \"\"\"\np:a \\\n\n    here\"\"\"", "4:5"},
      {"recipe = '''\n  cd /sys/kernel/tracing\n  echo \\\n here > x\n'''", "4:2"},
      {R"(recipe = "X=here\necho $X > set_event")", "1:13"},
      {R"(perf = "f here")", "1:11"},
  };
  for (const auto& [text, place] : places) {
    EXPECT_EQ(place_of(load(text, "p.toml").actions.at(0).text, "here"), place) << text;
  }
  EXPECT_EQ(place_of(load("bpftrace = '''k:f {\n here }'''", "p.toml").script, "here"), "2:2");
}

TEST_F(Forms, TomlFaults) {
  const std::vector<std::pair<std::string, std::string>> faults{
      {"definiton = 'p f'", "did you mean 'definition'?"},
      {"description = 'x'", "defines no probe"},
      {"perf = 'f'\nrecipe = 'x'", "p.toml:2:1: error: a probe file cannot have both"},
      {"definition = 1", "must be a string or an array of strings"},
      {"definition = []", "holds no probe"},
      {"object = 'p.toml'", "not a BPF object"},
      {"object = 'gone.o'", "the probe file's folder"},
      {"perf = 'f'\nhits_per_op = 1", "under [expect]"},
      {"perf = 'f'\n[expect]\nstimulus = 'x'", "before [expect]"},
      {"perf = 'f'\n[expect]\nmax_overhead = '5%'", "cannot be a percentage"},
      {"perf = 'f'\n[expect.fields]\na = true", "a string or an integer"},
      {"[workload]\nbuiltin = 'read'", "tracegate run"},
  };
  for (const auto& [text, message] : faults) {
    write_file_atomically("p.toml", text);
    EXPECT_THAT(fault_in({"p.toml"}), HasSubstr(message));
  }
}

}  // namespace
}  // namespace tracegate
