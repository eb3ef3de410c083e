#include <fmt/format.h>

#include <atomic>
#include <map>
#include <mutex>

#include "kernel/modules/module_store.h"
#include "kernel/packages/package.h"
#include "model/parameters.h"
#include "plugin/records.h"
#include "sys/machine.h"
#include "target/guest/plugin_counts.h"
#include "target/guest/snapshot.h"
#include "target/guest/variables.h"
#include "target/reply_reader.h"
#include "target/target.h"

namespace tracegate {
namespace {

using mailbox::Call;

// Under -icount the CPUs take turns, and a turn lasts until any CPU's next timer.
std::string parameters_for_several_cpus(const KernelImage& image) {
  // Ticks that fall together give one CPU turns of a few instructions, which is unfair, and is when QEMU 7.2
  // corrupts the flags.
  std::string parameters = "skew_tick=1 ";
  // Our init then starts them.
  if (image.architecture->machine.hangs_starting_cpus(image.release)) parameters += "maxcpus=1 start_cpus=1 ";
  return parameters;
}

bool misses_a_file(const Request& request, const Reply& reply) {
  return request.measure && reply.outcome == Outcome::error && reply.under_workload.value_or(false) &&
         (contains(reply.problem, "No such file") || contains(reply.problem, "not found"));
}

PluginLoad open_plugin(int api_version, bool counts_stacks) {
  return {api_version, counts_stacks, Fd::open(helper_program("tracegate-plugin.so"), O_RDONLY),
          memory_file(""), memory_file(std::string(sizeof(plugin::Start), '\0'))};
}

// For ext4 on a loop device. A module that the kernel lacks may be built in; the agent finds out.
void add_disk_modules(const ModuleStore& store, Bundle& bundle) {
  Strings wanted{"crc32c_generic", "loop", "ext4"};
  std::erase_if(wanted, [&](const std::string& module) { return !store.has(module); });
  unsigned position = 0;
  for (const fs::path& file : store.load_order(wanted)) {
    bundle.add_program_as(file, fmt::format("{}/{}{:02}-{}", mailbox::folder, disk_module_prefix, position++,
                                            file.filename().native()));
  }
}

class Guest : public Target {
 public:
  Guest(const GuestOptions& options, Acceleration acceleration, Cache cache, Notify notify)
      : config_{options.image.architecture,
                find_qemu(*options.image.architecture),
                acceleration,
                options.image.file,
                kernel_command_line(*options.image.architecture, acceleration, options.parameters),
                make_initramfs(read_file(helper_program("tracegate-init", *options.image.architecture))),
                1,
                options.cpu_properties},
        options_(options),
        cache_(std::move(cache)),
        notify_(std::move(notify)) {
    snapshot_of(config_);
  }

  Reply ask(const Request& request, const Bundle& files, TimeLimit limit) const override {
    Reply reply = ask_once(request, files, limit);
    // A command's output has been passed on, and would come twice.
    if (reply.outcome == Outcome::measured || !request.command.empty() ||
        config_.acceleration == Acceleration::kvm ||
        !config_.architecture->machine.blames_emulator(reply.problem))
      return reply;
    notify_(fmt::format("QEMU has corrupted the CPU flags of {}; the cell runs again", options_.label));
    // A run would repeat exactly, so the second has its memory laid out a little differently.
    Bundle padded = files;
    padded.add_text(std::string(mailbox::folder) + "/padding", std::string(100'000, ' '));
    return ask_once(request, padded, limit);
  }

 private:
  struct PluginSupport {
    std::optional<int> api_version;
    std::string refusal;
  };

  Reply ask_once(const Request& request, const Bundle& files, TimeLimit limit) const {
    const bool wants_plugin =
        request.measure && !request.measure->footprint && config_.acceleration == Acceleration::counting;
    std::optional<PluginLoad> plugin;
    if (wants_plugin && plugin_support().api_version)
      plugin = open_plugin(*plugin_support().api_version, request.measure->explain);
    GuestConfig config = config_;
    if (request.measure) config.cpus = request.measure->workload.cpus;
    if (config.cpus > 1 && config.acceleration == Acceleration::counting)
      config.command_line.insert(0, parameters_for_several_cpus(options_.image));

    Reply reply = run(config, payload_for(request, files, plugin.has_value()), limit,
                      plugin ? &*plugin : nullptr, request);
    if (reply.measurement) {
      if (plugin)
        add_plugin_counts(reply, *request.measure, *plugin,
                          {symbols_in(reply), {}, files, *config_.architecture});
      add_caveats(reply.measurement->warnings, wants_plugin && !plugin, request.measure->explain);
    }
    if (misses_a_file(request, reply)) {
      reply.problem += "\na guest has only the files that `files` in [workload], or --carry, takes there";
    }
    return reply;
  }

  Bundle payload_for(Request request, Bundle files, bool has_plugin) const {
    request.variables = guest_variables(files, request.folder);
    if (has_plugin) request.measure->explain = false;
    files.add_folder(request.folder);
    files.add_text(mailbox::request_file, request_to_json(request));
    if (request.measure && needs_disk(request.measure->workload))
      add_disk_modules({options_.image, cache_, notify_}, files);
    return files;
  }

  Reply run(const GuestConfig& config, const Bundle& payload, TimeLimit limit, PluginLoad* plugin,
            const Request& request) const {
    const Fd& snapshot = snapshot_of(config);
    ReplyReader reader;
    Reply reply;
    std::string qemu_version;
    try {
      Qemu qemu(config, Qemu::Start::from_snapshot, limit, plugin);
      qemu_version = qemu.version();
      qemu.load_from(snapshot);
      if (request.measure || request.trial) qemu.wake_at_limit();
      serve(qemu, PayloadStream(payload), reader, !request.command.empty(), plugin);
      reply = reader.reply();
    } catch (const GuestDied& error) {
      reply = reader.end_with(error.what(), true);
    } catch (const Error& error) {
      reply = reader.end_with(error.what(), false);
    }
    if (reply.environment) complete(*reply.environment, qemu_version);
    return reply;
  }

  void add_caveats(Strings& warnings, bool lacked_plugin, bool explains) const {
    if (lacked_plugin)
      warnings.push_back("there is no estimate of cycles, since QEMU cannot load our plugin: " +
                         plugin_support().refusal);
    if (lacked_plugin && explains) {
      warnings.push_back("the functions' figures are sampled, since QEMU cannot load our plugin: " +
                         plugin_support().refusal);
    }
  }

  // The latest table that the guest sent, or else the one from its boot, which an earlier cell has sent.
  std::string_view symbols_in(const Reply& reply) const {
    if (reply.fetched.empty()) return has_symbols_ ? std::string_view(boot_symbols_) : "";
    std::call_once(symbols_kept_, [&] {
      boot_symbols_ = reply.fetched.front();
      has_symbols_ = true;
    });
    return reply.fetched.back();
  }

  bool has_described_code(const ReplyReader& reader, const PluginLoad& plugin) const {
    const std::optional<CodeMap>& map = reader.reply().code_map;
    if (!map) return false;
    if (plugin.counts_stacks && !map->modules.empty()) return reader.attachments() == 2;
    return reader.attachments() > 0 || (has_symbols_ && reader.reply().fetched.empty());
  }

  // Each number of CPUs takes a boot of its own.
  const Fd& snapshot_of(const GuestConfig& config) const {
    const std::lock_guard lock(booting_);
    const std::string notice = fmt::format("booting {}{}; later runs start from its snapshot", options_.label,
                                           config.cpus > 1 ? fmt::format(" with {} CPUs", config.cpus) : "");
    Fd& snapshot = snapshots_[config.cpus];
    if (!snapshot)
      snapshot = open_snapshot(config, options_.image.hash, cache_, options_.boot_limit, notice, notify_);
    return snapshot;
  }

  // QEMU tells which versions it takes only by refusing to start.
  const PluginSupport& plugin_support() const {
    std::call_once(plugin_tried_, [&] {
      for (const int version : plugin::api_versions) {
        try {
          const PluginLoad plugin = open_plugin(version, false);
          Qemu(config_, Qemu::Start::from_snapshot, std::chrono::seconds(60), &plugin)
              .monitor()
              .executed_instructions();
          plugin_support_.api_version = version;
          return;
        } catch (const Error& error) {
          plugin_support_.refusal = split(error.what(), "\n").at(0);
        }
      }
    });
    return plugin_support_;
  }

  void serve(Qemu& qemu, PayloadStream payload, ReplyReader& reader, bool passes_output,
             PluginLoad* plugin) const {
    mailbox::Page& page = qemu.page();
    const Reply& reply = reader.reply();
    const auto is_done = [&] {
      return reader.complete() &&
             (plugin == nullptr || reply.outcome != Outcome::measured || has_described_code(reader, *plugin));
    };
    for (std::uint64_t answer = 0; !is_done();) {
      const Call call = qemu.run_to_next_call(answer);
      const std::uint64_t value = page.value;
      const std::string_view data = std::string_view(page.data.data(), page.data.size()).substr(0, value);
      if (call == Call::read_payload && reply.asks_for_lines) {
        answer =
            plugin == nullptr ? 0 : choose_lines_to_name(*plugin).copy(page.data.data(), page.data.size());
      } else if (call == Call::read_payload) {
        answer = payload.fill(page.data);
      } else if (call == Call::read_instructions) {
        answer = qemu.monitor().executed_instructions();
      } else if (call == Call::write_reply) {
        reader.feed(data);
        if (plugin != nullptr && reply.starts_plugin) start_plugin(*plugin, reply.timer_handler.value_or(0));
      } else if (passes_output && (call == Call::write_output || call == Call::write_errors)) {
        write_all(call == Call::write_output ? STDOUT_FILENO : STDERR_FILENO, data, "the command's output");
      } else if (call == Call::agent_ended) {
        throw Error(qemu.with_console("the agent " + ExitStatus{static_cast<int>(value)}.describe()));
      } else {
        throw Error(qemu.with_console("the guest broke the protocol"));
      }
    }
  }

  void complete(Environment& environment, const std::string& qemu_version) const {
    const bool is_kvm = config_.acceleration == Acceleration::kvm;
    environment.image_hash = options_.image.hash;
    environment.commit = options_.image.commit;
    // All cells of a kernel share this record. One with more CPUs has them in its set-up.
    environment.cpu_count = config_.cpus;
    const std::string added = parameters_for_several_cpus(options_.image);
    if (environment.command_line.starts_with(added)) environment.command_line.erase(0, added.size());
    // Newer QEMUs set these flags on a guest with several CPUs.
    Strings flags = split(environment.guest_cpu);
    std::erase_if(flags, [](const std::string& flag) { return flag == "ht" || flag == "cmp_legacy"; });
    environment.guest_cpu = join(flags, " ");
    environment.accelerator = is_kvm ? "kvm" : "tcg";
    // Under KVM the guest has reported the real model.
    if (!is_kvm)
      environment.cpu_model = cpu_model(*config_.architecture, config_.acceleration, config_.cpu_properties);
    environment.qemu = qemu_version;
  }

  GuestConfig config_;
  GuestOptions options_;
  Cache cache_;
  Notify notify_;
  mutable std::mutex booting_;
  mutable std::map<unsigned, Fd> snapshots_;  // by the number of CPUs
  mutable std::once_flag plugin_tried_;
  mutable PluginSupport plugin_support_;
  mutable std::once_flag symbols_kept_;
  mutable std::atomic<bool> has_symbols_ = false;
  mutable std::string boot_symbols_;
};

}  // namespace

std::unique_ptr<Target> open_guest(const GuestOptions& options, const Cache& cache, const Notify& notify) {
  if (options.clock == Clock::instructions) {
    return std::make_unique<Guest>(options, Acceleration::counting, cache, notify);
  }
  if (kvm_obstacle(*options.image.architecture).empty()) {
    try {
      GuestOptions with_kvm = options;
      with_kvm.boot_limit = std::min<std::chrono::milliseconds>(options.boot_limit, std::chrono::seconds(30));
      return std::make_unique<Guest>(with_kvm, Acceleration::kvm, cache, notify);
    } catch (const Error& error) {
      notify(fmt::format("{} did not boot under KVM, and will be emulated: {}", options.label,
                         split(error.what(), "\n").at(0)));
    }
  }
  return std::make_unique<Guest>(options, Acceleration::emulation, cache, notify);
}

}  // namespace tracegate
