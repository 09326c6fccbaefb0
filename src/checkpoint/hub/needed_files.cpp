#include "checkpoint/hub/needed_files.h"

#include <algorithm>
#include <array>

#include "checkpoint/files.h"
#include "checkpoint/weight_files.h"
#include "fovea/types/error.h"

namespace fovea {
namespace {

namespace fs = std::filesystem;

// Each list ends with the file whose presence is taken to mean that the list is done.
constexpr std::array kConfigurationFiles = {"preprocessor_config.json", "processor_config.json",
                                            "config.json"};
constexpr std::array kTextFiles = {"generation_config.json", "chat_template.json",      "chat_template.jinja",
                                   "tokenizer_config.json",  "special_tokens_map.json", "tokenizer.json"};
// Never read here, but transformers needs them to load the same snapshot.
constexpr std::array kFilesForPython = {"added_tokens.json", "video_preprocessor_config.json"};

bool has_weights(const fs::path& snapshot) {
  if (is_file(snapshot / kWeightsFile)) return true;
  if (!is_file(snapshot / kShardIndexFile)) return false;
  try {
    return std::ranges::all_of(read_shard_index(snapshot),
                               [&](const auto& shard) { return is_file(snapshot / shard.first); });
  } catch (const Error&) {
    return false;  // the Hub may have a corrected index by now
  }
}

/// With no list of the repository's files, only config.json tells whether there are any to miss.
bool has_processor_settings(const HubCache& cache, const std::string& commit) {
  const fs::path snapshot = cache.snapshot(commit);
  if (is_file(snapshot / "preprocessor_config.json") || is_file(snapshot / "processor_config.json") ||
      cache.known_absent(commit, "preprocessor_config.json")) {
    return true;
  }
  const Config config = Config::from_file(snapshot / "config.json");
  return !config.has("vision_config") && !config.has("embd_layer");
}

bool has_small_files(const HubCache& cache, const std::string& commit) {
  const fs::path snapshot = cache.snapshot(commit);
  if (const auto listing = cache.listing(commit)) {
    const auto settled = [&](const char* file) {
      return is_file(snapshot / file) || std::ranges::find(*listing, file) == listing->end();
    };
    return std::ranges::all_of(kConfigurationFiles, settled) && std::ranges::all_of(kTextFiles, settled);
  }
  // With no list, a file that was skipped looks like one that does not exist. But transformers fetches the
  // model, the tokenizer and the processor separately, so one file can speak for each.
  return (is_file(snapshot / "tokenizer.json") || cache.known_absent(commit, "tokenizer.json")) &&
         has_processor_settings(cache, commit);
}

}  // namespace

std::vector<std::string> small_files(ModelFiles files) {
  std::vector<std::string> names(kConfigurationFiles.begin(), kConfigurationFiles.end());
  if (files == ModelFiles::all) {
    names.insert(names.end(), kFilesForPython.begin(), kFilesForPython.end());
    names.insert(names.end(), kTextFiles.begin(), kTextFiles.end());
  }
  return names;
}

bool is_cached(const HubCache& cache, const std::string& commit, ModelFiles files) {
  if (!is_file(cache.snapshot(commit) / "config.json")) return false;
  if (files == ModelFiles::configuration) return has_processor_settings(cache, commit);
  return has_weights(cache.snapshot(commit)) && has_small_files(cache, commit);
}

}  // namespace fovea
