#include "hub/needed_files.h"

#include <algorithm>
#include <array>

#include "base/files.h"
#include "checkpoint/weight_files.h"
#include "fovea/types/error.h"

namespace fovea {
namespace {

namespace fs = std::filesystem;

// Each list ends with the file whose presence is taken to mean that the list is done.
constexpr std::array kConfigurationFiles = {kAdapterFile, "preprocessor_config.json", "processor_config.json",
                                            "config.json"};
constexpr std::array kTextFiles = {"generation_config.json", "chat_template.json",      "chat_template.jinja",
                                   "tokenizer_config.json",  "special_tokens_map.json", "tokenizer.json"};
// Seldom or never read here, but transformers needs them to load the same snapshot.
constexpr std::array kFilesForPython = {"added_tokens.json", "video_preprocessor_config.json"};
// Mistral's own tokenizer, which stands in for a missing tokenizer.json.
constexpr const char* kTekkenFile = "tekken.json";
// What Qwen's can be rebuilt from.
constexpr std::array kVocabularyFiles = {"added_tokens.json", "merges.txt", "vocab.json"};

using Names = std::vector<std::string>;

bool contains(const Names& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

Names files_to_read(ModelFiles files, const Names& listing) {
  Names names(kConfigurationFiles.begin(), kConfigurationFiles.end());
  if (files == ModelFiles::configuration) return names;
  names.insert(names.end(), kTextFiles.begin(), kTextFiles.end());
  if (contains(listing, "tokenizer.json")) return names;
  names.emplace_back(kTekkenFile);
  names.insert(names.end(), kVocabularyFiles.begin(), kVocabularyFiles.end());
  return names;
}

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

bool has_tokenizer(const HubCache& cache, const std::string& commit) {
  const fs::path snapshot = cache.snapshot(commit);
  return is_file(snapshot / "tokenizer.json") || is_file(snapshot / kTekkenFile) ||
         (cache.known_absent(commit, "tokenizer.json") && is_file(snapshot / "vocab.json") &&
          is_file(snapshot / "merges.txt"));
}

/// With no list of the repository's files, only the files at hand tell whether there are any to miss.
bool has_processor_settings(const HubCache& cache, const std::string& commit) {
  const fs::path snapshot = cache.snapshot(commit);
  if (is_file(snapshot / "preprocessor_config.json") || is_file(snapshot / "processor_config.json") ||
      cache.known_absent(commit, "preprocessor_config.json")) {
    return true;
  }
  // A repository with Mistral's tokenizer alone has no processor for transformers either.
  if (is_file(snapshot / kTekkenFile) && !is_file(snapshot / "tokenizer.json")) return true;
  const Config config = Config::from_file(snapshot / "config.json");
  return !config.has("vision_config") && !config.has("embd_layer");
}

bool has_small_files(const HubCache& cache, const std::string& commit, ModelFiles files) {
  if (const auto listing = cache.listing(commit)) {
    return std::ranges::all_of(files_to_read(files, *listing), [&](const std::string& file) {
      return is_file(cache.snapshot(commit) / file) || !contains(*listing, file);
    });
  }
  // With no list, a file that was skipped looks like one that does not exist. But transformers fetches the
  // model, the tokenizer and the processor separately, so one file can speak for each.
  return (files == ModelFiles::configuration || has_tokenizer(cache, commit)) &&
         has_processor_settings(cache, commit);
}

}  // namespace

std::vector<std::string> small_files(ModelFiles files, const std::vector<std::string>& listing) {
  Names names = files_to_read(files, listing);
  if (files == ModelFiles::all)
    names.insert(names.begin() + kConfigurationFiles.size(), kFilesForPython.begin(), kFilesForPython.end());
  return names;
}

bool is_cached(const HubCache& cache, const std::string& commit, ModelFiles files) {
  const fs::path snapshot = cache.snapshot(commit);
  return is_file(snapshot / "config.json") && (files == ModelFiles::configuration || has_weights(snapshot)) &&
         has_small_files(cache, commit, files);
}

}  // namespace fovea
