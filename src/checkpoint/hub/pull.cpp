#include "checkpoint/hub/pull.h"

#include <algorithm>

#include "base/error.h"
#include "checkpoint/files.h"
#include "checkpoint/hub/client.h"
#include "checkpoint/hub/environment.h"
#include "checkpoint/hub/file_lock.h"
#include "checkpoint/hub/needed_files.h"
#include "checkpoint/weight_files.h"

namespace fovea {
namespace {

namespace fs = std::filesystem;

std::optional<std::uint64_t> size_on_disk(const fs::path& path) {
  std::error_code error;
  const std::uint64_t size = fs::file_size(path, error);
  return error ? std::nullopt : std::optional(size);
}

/// Brings files of the commit that a name stands for now into the cache.
class SnapshotDownload {
 public:
  SnapshotDownload(const HubName& name, const HubCache& cache, const DownloadOptions& options)
      : model_(name.text()),
        cache_(cache),
        options_(options),
        hub_(name, options.stop),
        listing_(hub_.list()) {}

  fs::path run(ModelFiles files) {
    if (!is_listed("config.json")) fail_without_config(model_, listing_.files);
    if (files == ModelFiles::all && !is_listed(kWeightsFile) && !is_listed(kShardIndexFile)) {
      fail_without_weights(model_, listing_.files);
    }
    for (const std::string& file : small_files(files, listing_.files)) fetch_if_listed(file);
    // Last, so that a snapshot with all its weights is a complete one.
    if (files == ModelFiles::all) fetch_weights();
    // Until now, other programs have kept seeing the previous snapshot.
    cache_.set_commit(listing_.commit, options_.stop);
    return snapshot();
  }

 private:
  fs::path snapshot() const { return cache_.snapshot(listing_.commit); }

  bool is_listed(const std::string& file) const { return std::ranges::count(listing_.files, file) > 0; }

  void fetch_weights() {
    fetch_if_listed(kWeightsFile);
    if (is_listed(kWeightsFile)) return;
    fetch(kShardIndexFile);
    const ShardIndex shards = read_shard_index(snapshot());
    for (const auto& [shard, tensors] : shards) {
      if (!is_listed(shard)) fail("{} lacks {}, which its {} lists", model_, shard, kShardIndexFile);
    }
    for (const auto& [shard, tensors] : shards) fetch(shard);
  }

  void fetch_if_listed(const std::string& file) {
    if (is_listed(file)) return fetch(file);
    cache_.mark_absent(listing_.commit, file);
  }

  void fetch(const std::string& file) {
    if (is_file(snapshot() / file)) return;
    const RemoteFile remote = hub_.describe(listing_.commit, file);
    // While another process fetches the same blob, its progress is ours.
    const FileLock lock(cache_.lock(remote.checksum), options_.stop, [&] {
      if (const auto done = size_on_disk(cache_.partial_blob(remote.checksum))) {
        report_partial_progress(options_, remote, *done);
      }
    });
    if (size_on_disk(cache_.blob(remote.checksum)) != remote.size) download_blob(remote);
    cache_.link(listing_.commit, file, remote.checksum);
    if (options_.on_progress) options_.on_progress({file, remote.size, remote.size});
  }

  void download_blob(const RemoteFile& remote) {
    PartialBlob blob(cache_.partial_blob(remote.checksum), remote, options_);
    // The first mismatch may come from what an earlier run left; the second download starts afresh.
    for (int attempt = 0; attempt < 2; ++attempt) {
      hub_.download(blob);
      if (blob.finish(cache_.blob(remote.checksum))) return;
    }
    fail(
        "{} of {} arrived twice with the wrong checksum; check HF_ENDPOINT and any proxy, or try again later",
        remote.name, model_);
  }

  std::string model_;
  const HubCache& cache_;
  const DownloadOptions& options_;
  HubClient hub_;
  HubListing listing_;
};

}  // namespace

fs::path pull(const HubName& name, ModelFiles files, const DownloadOptions& options) {
  const fs::path root = hub_environment::cache_folder();
  const HubCache cache(root, name);
  const std::optional<std::string> commit = cache.commit();
  if (commit && is_cached(cache, *commit, files)) return cache.snapshot(*commit);
  if (hub_environment::offline()) {
    fail("{} is {} the cache at {}; unset HF_HUB_OFFLINE to download it", name.text(),
         commit && is_cached(cache, *commit, ModelFiles::configuration) ? "only partly in"
                                                                        : "neither a folder nor in",
         root.string());
  }
  return SnapshotDownload(name, cache, options).run(files);
}

}  // namespace fovea
