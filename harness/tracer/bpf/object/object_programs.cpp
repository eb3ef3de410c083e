#include <bpf/libbpf.h>
#include <sys/utsname.h>

#include <deque>

#include "tracer/bpf/programs.h"

namespace tracegate {
namespace {

constexpr std::size_t statistics_log_size = 1 << 20;

std::string running_release() {
  utsname system{};
  uname(&system);
  return system.release;
}

// libbpf looks the target up in the kernel's BTF.
void set_target(const PreparedObject::Program& program) {
  const bpf_prog_type type = bpf_program__type(program.handle);
  if (program.places.empty() || (type != BPF_PROG_TYPE_TRACING && type != BPF_PROG_TYPE_LSM)) return;
  if (program.places.size() > 1)
    throw Error("attach_to: " + program.name + " is verified for one place, and can have no more");
  const std::string target = program.places[0].substr(program.places[0].find('/') + 1);
  if (bpf_program__set_attach_target(program.handle, 0, target.c_str()) != 0)
    throw BpfRefused({last_libbpf_refusal("load", program.name)});
}

// "libbpf: map 'stacks': failed to create: Invalid argument(-22)"
std::optional<Refusal> as_refusal_of_map(Refusal refusal) {
  for (const std::string& line : split(refusal.log, "\n")) {
    if (!line.starts_with("libbpf: map '") || !contains(line, "failed to create")) continue;
    refusal.program = split(line, "'").at(1);
    refusal.stage = "create";
    return refusal;
  }
  return std::nullopt;
}

// libbpf gives up at the first bad program, so each is tried alone.
std::vector<Refusal> refusals_one_by_one(const std::string& path, const ObjectSetup& setup,
                                         std::size_t count) {
  std::vector<Refusal> refusals;
  for (std::size_t index = 0; index < count; ++index) {
    const PreparedObject prepared(path, setup);
    const PreparedObject::Program& tried = prepared.programs[index];
    if (!tried.left_out.empty()) continue;
    for (const auto& program : prepared.programs)
      bpf_program__set_autoload(program.handle, &program == &tried);
    set_target(tried);
    if (bpf_object__load(prepared.object.get()) != 0)
      refusals.push_back(last_libbpf_refusal("load", tried.name));
  }
  return refusals;
}

class ObjectPrograms : public BpfPrograms {
 public:
  ObjectPrograms(const std::string& path, const ObjectSetup& setup, RingSize rings, Reach reach)
      : prepared_(path, setup), buffers_(buffers_of(*prepared_.object, rings)), attacher_(reach) {
    prepared_.require_native_registers();
    using Log = std::array<char, statistics_log_size>;
    std::deque<std::unique_ptr<Log>> logs;
    for (const auto& program : prepared_.programs) {
      set_target(program);
      // Its pages stay untouched, unless the verifier has much to say.
      logs.push_back(std::make_unique_for_overwrite<Log>());
      logs.back()->front() = '\0';
      bpf_program__set_log_buf(program.handle, logs.back()->data(), statistics_log_size);
      bpf_program__set_log_level(program.handle, verifier_statistics_only);
    }
    if (bpf_object__load(prepared_.object.get()) != 0) {
      const Refusal whole = last_libbpf_refusal("load");
      if (const auto of_map = as_refusal_of_map(whole)) throw BpfRefused({*of_map});
      const std::vector<Refusal> each = refusals_one_by_one(path, setup, logs.size());
      throw BpfRefused(each.empty() ? std::vector{whole} : each);
    }
    for (const auto& buffer : buffers_) buffer->open();
    std::vector<Refusal> refusals;
    for (const auto& program : prepared_.programs) {
      const char* const log = logs[programs_.size()]->data();
      BpfProgram& described =
          programs_.emplace_back(BpfProgram{.name = program.name, .left_out = program.left_out});
      if (!program.left_out.empty()) continue;
      described.verifier = verifier_work(bpf_program__fd(program.handle), log);
      try {
        attacher_.attach(program, described);
      } catch (const BpfRefused& refused) {
        append(refusals, refused.refusals);
      }
    }
    if (!refusals.empty()) throw BpfRefused(refusals);
  }

  const std::vector<BpfProgram>& programs() const override { return programs_; }

  std::vector<ProgramRuns> totals() const override {
    std::vector<ProgramRuns> all;
    all.reserve(prepared_.programs.size());
    for (const auto& program : prepared_.programs) {
      all.push_back(program.left_out.empty() ? bpf_runs(bpf_program__fd(program.handle), program.name)
                                             : ProgramRuns{program.name});
    }
    return all;
  }

  BpfBuffers buffers() const override { return buffers_; }

 private:
  PreparedObject prepared_;
  BpfBuffers buffers_;
  Attacher attacher_;
  std::vector<BpfProgram> programs_;
};

}  // namespace

ObjectSetup setup_here(const Settings& settings) {
  return ObjectSetup::on_kernel(settings, running_release());
}

std::unique_ptr<BpfPrograms> attach_object(const std::string& path, const Settings& settings, RingSize rings,
                                           Reach reach) {
  return std::make_unique<ObjectPrograms>(path, setup_here(settings), rings, reach);
}

}  // namespace tracegate
