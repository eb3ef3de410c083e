#include "tracer/bpf/counting_object.h"

#include <bpf/libbpf.h>
#include <gtest/gtest.h>

#include "sys/elf_file.h"

namespace tracegate {
namespace {

// Every object of the build is compiled by the same command, so this one stands for all.
TEST(CountingObject, KeepsToTheFirstInstructionSet) {
  const CountingObject object;
  int atomics = 0;
  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, object.get()) {
    SCOPED_TRACE(bpf_program__name(program));
    for (const bpf_insn& instruction :
         std::span(bpf_program__insns(program), bpf_program__insn_cnt(program))) {
      const int kind = BPF_CLASS(instruction.code);
      EXPECT_NE(kind, BPF_JMP32);
      EXPECT_NE(kind, BPF_ALU);
      if (kind != BPF_STX || BPF_MODE(instruction.code) != BPF_ATOMIC) continue;
      EXPECT_EQ(instruction.imm, BPF_ADD) << "Linux before 5.12 has no other atomic";
      ++atomics;
    }
  }
  EXPECT_GT(atomics, 0);
}

TEST(CountingObject, HasBtfAndNoDwarf) {
  const auto bytes = CountingObject::bytes();
  const ElfFile file = ElfFile::from_memory({bytes.begin(), bytes.end()}).value();
  EXPECT_NE(file.section(".BTF"), "");
  EXPECT_FALSE(file.has_dwarf());
}

}  // namespace
}  // namespace tracegate
