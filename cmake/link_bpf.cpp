// A step of the build: passes a BPF object through libbpf's linker, which drops the DWARF and keeps the BTF,
// and writes the result's bytes as the list of an initializer.

#include <bpf/libbpf.h>

#include <fstream>
#include <iostream>
#include <memory>

int main(int argc, char** argv) {
  if (argc != 4) {
    std::cerr << "usage: link_bpf OBJECT LINKED LIST\n";
    return 2;
  }
  const std::unique_ptr<bpf_linker, decltype(&bpf_linker__free)> linker(bpf_linker__new(argv[2], nullptr),
                                                                        bpf_linker__free);
  if (!linker || bpf_linker__add_file(linker.get(), argv[1], nullptr) != 0 ||
      bpf_linker__finalize(linker.get()) != 0) {
    std::cerr << "cannot link " << argv[1] << "\n";
    return 1;
  }
  std::ifstream linked(argv[2], std::ios::binary);
  std::ofstream list(argv[3]);
  for (int byte = linked.get(); linked; byte = linked.get()) list << byte << ",\n";
  if (linked.eof() && list.flush()) return 0;
  std::cerr << "cannot write " << argv[3] << "\n";
  return 1;
}
