#include "target/guest/snapshot.h"

#include "base/hash.h"
#include "sys/machine.h"

namespace tracegate {
namespace {

constexpr std::size_t snapshots_kept = 48;

// Nothing of tracegate but its init goes in, and nothing of any scenario.
std::string key_of(const GuestConfig& config, const std::string& kernel_hash) {
  Strings parts =
      machine_arguments(*config.architecture, config.acceleration, config.cpus, config.cpu_properties);
  parts.insert(parts.end(),
               {kernel_hash, config.command_line, hash_text(config.initramfs), fs::canonical(config.qemu),
                std::to_string(fs::last_write_time(config.qemu).time_since_epoch().count())});
  if (config.acceleration == Acceleration::kvm) parts.push_back(cpu_model_name() + cpu_features());
  return hash_text(join(parts, "\n"));
}

void boot_and_save(const GuestConfig& config, std::chrono::milliseconds limit, const Fd& file) {
  Qemu qemu(config, Qemu::Start::boot, limit);
  const std::uint64_t settle_seconds = config.acceleration == Acceleration::counting ? 120 : 3;
  if (qemu.run_to_next_call() != mailbox::Call::booted ||
      qemu.run_to_next_call(settle_seconds) != mailbox::Call::ready) {
    throw Error(qemu.with_console("the guest's init broke the protocol"));
  }
  qemu.save_to(file);
}

void store_snapshot(const Fd& snapshot, const fs::path& state) {
  const TempFolder partial(state.parent_path());
  const Fd file = Fd::open(partial.path() / "state", O_WRONLY | O_CREAT);
  for (std::string part; !(part = read_some(snapshot.get(), "the snapshot")).empty();)
    write_all(file.get(), part, state.native());
  fs::rename(partial.path() / "state", state);
}

// Each build of a kernel under test leaves one, so the least recently used have to go.
void evict_old_snapshots(const Cache& cache) {
  for (const char* extension : {".state", ".checksum"}) {
    std::vector<fs::path> files = list_folder(cache.snapshots());
    std::erase_if(files, [&](const fs::path& file) { return file.extension() != extension; });
    keep_newest(files, snapshots_kept);
  }
}

}  // namespace

Fd open_snapshot(const GuestConfig& config, const std::string& kernel_hash, const Cache& cache,
                 std::chrono::milliseconds boot_limit, const std::string& boot_notice, const Notify& notify) {
  const std::string key = key_of(config, kernel_hash);
  const fs::path state = cache.mark_used(cache.snapshots() / (key + ".state"));
  const fs::path checksum = cache.mark_used(cache.snapshots() / (key + ".checksum"));
  const Fd lock = cache.lock("snapshot-" + key.substr(0, 2));

  // QEMU would restore a damaged snapshot without a word.
  if (fs::exists(state) && try_read_file(checksum) == hash_file(state)) {
    std::error_code read_only;
    for (const fs::path& file : {state, checksum})
      fs::last_write_time(file, fs::file_time_type::clock::now(), read_only);
    return Fd::open(state, O_RDONLY);
  }
  if (fs::exists(state) && fs::exists(checksum))
    notify("a snapshot in the cache is damaged, and will be replaced");
  notify(boot_notice);
  // In memory first, so that a full disk costs only the next run a boot.
  Fd in_memory = memory_file("");
  boot_and_save(config, boot_limit, in_memory);
  try {
    store_snapshot(Fd::open(in_memory.path(), O_RDONLY), state);
    write_file_atomically(checksum, hash_file(state));
    evict_old_snapshots(cache);
    return Fd::open(state, O_RDONLY);
  } catch (const std::runtime_error& error) {
    notify(std::string("warning: the snapshot is not kept: ") + error.what());
    return in_memory;
  }
}

}  // namespace tracegate
