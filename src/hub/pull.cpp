#include "hub/pull.h"

#include "base/error.h"
#include "checkpoint/weight_files.h"
#include "hub/environment.h"
#include "hub/needed_files.h"
#include "hub/snapshot_download.h"

namespace fovea {
namespace {

namespace fs = std::filesystem;

void fetch_weights(SnapshotDownload& download, const std::string& model, const DownloadCheck& check) {
  ShardIndex shards;
  if (!download.is_listed(kWeightsFile)) {
    download.fetch(kShardIndexFile);
    shards = read_shard_index(download.snapshot());
  }
  for (const auto& [shard, tensors] : shards) {
    if (!download.is_listed(shard)) fail("{} lacks {}, which its {} lists", model, shard, kShardIndexFile);
  }
  if (check) check(download.snapshot(), {}, SnapshotHeaders(download));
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
  for (const std::string& file : small_files(files, listed_files)) download.fetch_if_listed(file);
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
