#include "hub/snapshot_download.h"

#include <algorithm>

#include "base/error.h"
#include "base/files.h"

namespace fovea {

SnapshotDownload::SnapshotDownload(const HubName& name, const HubCache& cache, const DownloadOptions& options)
    : model_(name.text()), cache_(cache), options_(options), hub_(name, options), listing_(hub_.list()) {}

bool SnapshotDownload::is_listed(const std::string& file) const {
  return std::ranges::count(listing_.files, file) > 0;
}

void SnapshotDownload::fetch_if_listed(const std::string& file) {
  if (is_listed(file)) return fetch(file);
  cache_.mark_absent(listing_.commit, file);
}

void SnapshotDownload::fetch(const std::string& file) {
  if (is_file(snapshot() / file)) return;
  const RemoteFile remote = hub_.describe(listing_.commit, file);
  // While another process fetches the same blob, report its progress.
  const OutputFile lock = lock_cache_file(cache_.lock(remote.checksum), options_.stop, [&] {
    if (const auto done = size_on_disk(cache_.partial_blob(remote.checksum))) {
      report_partial_progress(options_, remote, *done);
    }
  });
  cache_.prepare(listing_.commit);
  const bool is_new =
      !is_file(snapshot() / file) && size_on_disk(cache_.blob(remote.checksum)) != remote.size;
  if (is_new) download_blob(remote);
  cache_.link(listing_.commit, file, remote.checksum, is_new);
  if (options_.on_progress) options_.on_progress({file, remote.size, remote.size});
}

bool SnapshotDownload::has(const std::filesystem::path& path) const {
  return is_file(path) || is_listed(path.lexically_relative(snapshot()).string());
}

StoredFile SnapshotDownload::open(const std::filesystem::path& path) const {
  if (is_file(path)) return FileStore::open(path);
  const std::string file = path.lexically_relative(snapshot()).string();
  constexpr std::uint64_t kFirstBytes = 1 << 16;
  constexpr std::uint64_t kGrowth = 4;  // a GGUF header does not say how long it is
  const RemoteFile remote = hub_.describe(listing_.commit, file);
  const auto start = [this, remote, bytes = std::make_shared<std::string>()](std::uint64_t count) {
    if (count > bytes->size())
      hub_.read_start(remote, std::min(remote.size, std::max({count, kFirstBytes, kGrowth * bytes->size()})),
                      *bytes);
    return std::string_view(*bytes);
  };
  return {fmt::format("{} of {}", file, model_), remote.size, start};
}

void SnapshotDownload::finish() const {
  cache_.prepare(listing_.commit);
  cache_.set_listing(listing_.commit, listing_.files, options_.stop);
  cache_.set_commit(listing_.commit, options_.stop);
}

void SnapshotDownload::download_blob(const RemoteFile& remote) {
  PartialBlob blob(open_cache_file(cache_.partial_blob(remote.checksum), cache_.blob(remote.checksum)),
                   remote, options_);
  // The first mismatch may come from what an earlier run left; the second download starts afresh.
  for (int attempt = 0; attempt < 2; ++attempt) {
    hub_.download(blob);
    if (blob.finish()) return;
  }
  fail("{} of {} arrived twice with the wrong checksum; check HF_ENDPOINT and any proxy, or try again later",
       remote.name, model_);
}

}  // namespace fovea
