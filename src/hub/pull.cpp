#include "hub/pull.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/files.h"
#include "checkpoint/gguf_names.h"
#include "checkpoint/weight_files.h"
#include "hub/environment.h"
#include "hub/snapshot_download.h"

namespace fovea {
namespace {

namespace fs = std::filesystem;

// Each list ends with the file whose presence is taken to mean that the list is done.
constexpr std::array kConfigurationFiles = {kAdapterFile, "preprocessor_config.json", "processor_config.json",
                                            "video_preprocessor_config.json", "config.json"};
constexpr std::array kTextFiles = {"generation_config.json", "chat_template.json",      "chat_template.jinja",
                                   "tokenizer_config.json",  "special_tokens_map.json", "tokenizer.json"};
// Seldom read here, but transformers needs them to load the same snapshot.
constexpr std::array kFilesForPython = {"added_tokens.json"};
// Mistral's own tokenizer, which stands in for a missing tokenizer.json.
constexpr const char* kTekkenFile = "tekken.json";
// Qwen's tokenizer can be rebuilt from these.
constexpr std::array kVocabularyFiles = {"added_tokens.json", "merges.txt", "vocab.json"};

using gguf_names::Names;

Names files_to_read(ModelFiles files, const Names& listing) {
  Names names(kConfigurationFiles.begin(), kConfigurationFiles.end());
  if (files == ModelFiles::configuration) return names;
  names.insert(names.end(), kTextFiles.begin(), kTextFiles.end());
  if (std::ranges::count(listing, "tokenizer.json") > 0) return names;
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

/// With no list of the repository's files, the cached files must show whether the model has processor
/// settings.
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
      return is_file(cache.snapshot(commit) / file) || std::ranges::count(*listing, file) == 0;
    });
  }
  // With no list, a file that was skipped looks like one that does not exist. But transformers fetches the
  // model, the tokenizer and the processor separately, so one file of each shows that it is complete.
  return (files == ModelFiles::configuration || has_tokenizer(cache, commit)) &&
         has_processor_settings(cache, commit);
}

/// Whether the snapshot holds `files`, whichever program filled it and wherever that program stopped.
bool is_cached(const HubCache& cache, const std::string& commit, ModelFiles files) {
  const fs::path snapshot = cache.snapshot(commit);
  return is_file(snapshot / "config.json") && (files == ModelFiles::configuration || has_weights(snapshot)) &&
         has_small_files(cache, commit, files);
}

void fetch_weights(SnapshotDownload& download, const std::string& model, const DownloadCheck& check) {
  ShardIndex shards;
  if (!download.is_listed(kWeightsFile)) {
    download.fetch(kShardIndexFile);
    shards = read_shard_index(download.snapshot());
  }
  for (const auto& [shard, tensors] : shards) {
    if (!download.is_listed(shard)) fail("{} lacks {}, which its {} lists", model, shard, kShardIndexFile);
  }
  if (check) check(download.snapshot(), {}, download);
  download.fetch_if_listed(kWeightsFile);
  for (const auto& [shard, tensors] : shards) download.fetch(shard);
}

fs::path fetch_folder(SnapshotDownload& download, const std::string& model, ModelFiles files,
                      const DownloadCheck& check) {
  const std::vector<std::string>& listed_files = download.listing().files;
  if (!download.is_listed("config.json")) fail_without_config(model, listed_files);
  if (files == ModelFiles::all && !download.is_listed(kWeightsFile) && !download.is_listed(kShardIndexFile)) {
    fail_without_weights(model, listed_files);
  }
  Names names = files_to_read(files, listed_files);
  if (files == ModelFiles::all)
    names.insert(names.begin() + kConfigurationFiles.size(), kFilesForPython.begin(), kFilesForPython.end());
  for (const std::string& file : names) download.fetch_if_listed(file);
  // Last, so that a snapshot with all its weights is a complete one.
  if (files == ModelFiles::all) fetch_weights(download, model, check);
  download.finish();
  return download.snapshot();
}

}  // namespace

fs::path pull(const HubName& name, ModelFiles files, const DownloadOptions& options,
              const DownloadCheck& check) {
  const fs::path root = hub_environment::cache_folder();
  const HubCache cache(root, name);
  const std::optional<std::string> commit = cache.commit();
  if (commit && is_cached(cache, *commit, files)) return cache.snapshot(*commit);
  if (hub_environment::offline(options)) {
    fail("{} is {} the cache at {}, and offline mode (HF_HUB_OFFLINE) forbids downloading it", name.text(),
         commit && is_cached(cache, *commit, ModelFiles::configuration) ? "only partly in"
                                                                        : "neither a folder nor in",
         root.string());
  }
  SnapshotDownload download(name, cache, options);
  return fetch_folder(download, name.text(), files, check);
}

}  // namespace fovea
