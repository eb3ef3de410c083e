#include "kernel/modules/module_index.h"

#include <algorithm>
#include <deque>
#include <future>
#include <thread>
#include <utility>

#include "base/error.h"
#include "kernel/packages/package.h"
#include "sys/waiting.h"

namespace tracegate {
namespace {

// A thread for each module would cost more than most modules do.
constexpr std::size_t batch_size = 1 << 20;

// Takes modules as they are stored, and finds their symbols on other threads.
class SymbolGatherer {
 public:
  explicit SymbolGatherer(unsigned threads) : threads_(threads) {}

  void add(const std::string& name, std::string stored) {
    size_ += stored.size();
    batch_.emplace(name, std::move(stored));
    if (size_ >= batch_size) start_batch();
  }

  ModuleTable finish() {
    start_batch();
    while (!running_.empty()) collect_oldest();
    return std::move(symbols_);
  }

 private:
  static ModuleTable symbols_in(ModuleTable batch) {
    for (auto& [name, text] : batch) {
      try {
        const auto module = ElfFile::from_memory(decompress(std::move(text)));
        text = module ? " " + join(probe_symbols(*module), " ") + " " : "";
      } catch (const Error&) {
        text = "";  // a damaged module is reported when it is wanted
      }
    }
    return batch;
  }

  void start_batch() {
    if (running_.size() > threads_) collect_oldest();
    running_.push_back(std::async(std::launch::async, symbols_in, std::exchange(batch_, {})));
    size_ = 0;
  }

  void collect_oldest() {
    // Copied, since each text still has the capacity of whatever it replaced.
    for (const auto& entry : running_.front().get()) symbols_.insert(entry);
    running_.pop_front();
  }

  unsigned threads_;
  ModuleTable batch_;
  std::size_t size_ = 0;
  std::deque<std::future<ModuleTable>> running_;
  ModuleTable symbols_;
};

}  // namespace

ModuleIndex index_modules(const ModuleSource& source, bool needs_symbols, bool is_package) {
  const unsigned threads = std::clamp(std::thread::hardware_concurrency(), 1U, 16U);
  ModuleIndex index;
  SymbolGatherer gatherer(threads);
  bool gathers = needs_symbols || is_package;
  source.scan(threads, [&](const StoredModule& module, const auto& contents) {
    if (interrupt_signal() != 0) throw Interrupted();
    index.places.emplace(module.name, module.place);
    if (module.is_compressed && !needs_symbols) gathers = false;
    if (gathers) gatherer.add(module.name, contents());
  });
  if (gathers) index.symbols = gatherer.finish();
  return index;
}

Strings probe_symbols(const ElfFile& module) {
  Strings names;
  for (ElfSymbol& symbol : module.symbols()) {
    // The padding before each function has a symbol too.
    const bool is_padding = symbol.name.starts_with("__pfx_") || symbol.name.starts_with("__cfi_");
    const bool is_wanted = symbol.is_function ? !is_padding : symbol.name.starts_with("__tracepoint_");
    if (is_wanted && symbol.name.find_first_of(" \n") == std::string::npos) {
      names.push_back(std::move(symbol.name));
    }
  }
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

}  // namespace tracegate
