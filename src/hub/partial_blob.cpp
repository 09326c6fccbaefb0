#include "hub/partial_blob.h"

#include <algorithm>

#include "base/error.h"
#include "base/mapped_file.h"
#include "hub/name.h"

namespace fovea {
namespace {

constexpr std::size_t kPieceBytes = 1 << 24;

void require_space(const std::filesystem::path& folder, const std::string& file, std::uint64_t bytes) {
  std::error_code error;
  const std::filesystem::space_info disk = std::filesystem::space(folder, error);
  // Some network file systems report zero for everything.
  if (error || disk.capacity == 0 || disk.available >= bytes) return;
  fail(
      "{} needs {:.1f} MB, but {} has {:.1f} MB; free some space and try again, or set HF_HOME to another "
      "disk",
      file, static_cast<double>(bytes) / 1e6, folder.string(), static_cast<double>(disk.available) / 1e6);
}

}  // namespace

PartialBlob::PartialBlob(OutputFile file, RemoteFile remote, const DownloadOptions& options)
    : remote_(std::move(remote)), options_(options), file_(std::move(file)) {
  if (size() > remote_.size) file_.clear();
  start_checksum();
  hash_earlier_bytes();
  require_space(file_.path().parent_path(), remote_.name, remote_.size - size());
  report_partial_progress(options_, remote_, size());
}

void PartialBlob::append(std::string_view bytes) {
  if (bytes.size() > remote_.size - size()) {
    restart();
    fail("the Hub sent more than the {} bytes it announced for {}; try again later", remote_.size,
         remote_.name);
  }
  file_.append(bytes);
  hasher_.add(bytes);
  report_partial_progress(options_, remote_, size());
}

void PartialBlob::restart() {
  file_.clear();
  start_checksum();
}

bool PartialBlob::finish() {
  if (hasher_.finish() != remote_.checksum) {
    restart();
    return false;
  }
  file_.publish();
  return true;
}

void PartialBlob::start_checksum() {
  const bool is_git_object = is_sha1(remote_.checksum);
  hasher_ = Hasher(is_git_object ? Hasher::Algorithm::sha1 : Hasher::Algorithm::sha256);
  if (is_git_object) hasher_.add(fmt::format("blob {}{}", remote_.size, '\0'));
}

void PartialBlob::hash_earlier_bytes() {
  const MappedFile earlier(file_.path());
  for (auto rest = earlier.bytes(); !rest.empty();) {
    throw_if_stopped(options_.stop);
    const auto piece = rest.first(std::min(rest.size(), kPieceBytes));
    hasher_.add(piece.data(), piece.size());
    earlier.release(piece);
    rest = rest.subspan(piece.size());
  }
}

void report_partial_progress(const DownloadOptions& options, const RemoteFile& remote,
                             std::uint64_t done_bytes) {
  if (options.on_progress && done_bytes < remote.size)
    options.on_progress({remote.name, done_bytes, remote.size});
}

}  // namespace fovea
