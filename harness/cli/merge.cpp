#include "judge/merge.h"

#include "cli/commands.h"
#include "cli/results.h"

namespace tracegate {

int merge_command(const Options& options) {
  std::vector<ShardFile> files;
  for (const std::string& file : options.arguments) files.push_back({file, load_result(file)});
  const Result result = merge_shards(std::move(files));
  publish(result, options.format, options.out_folder());
  return exit_code_of(result.verdict);
}

}  // namespace tracegate
