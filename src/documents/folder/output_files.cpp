#include "documents/folder/output_files.h"

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "base/hash.h"
#include "documents/folder/digest.h"

namespace fovea::documents {
namespace {

namespace fs = std::filesystem;

/// What stands under a name now.
struct FoundOutput {
  std::optional<std::string> digest;  ///< nothing if there is no such file
  Journal::Digests recorded;

  bool is_ours() const { return digest && std::ranges::count(recorded, *digest) > 0; }
};

FoundOutput find_output(const OutputFiles& files, const std::string& name) {
  FoundOutput found{.recorded = files.journal.output_digests(name)};
  std::error_code absent;
  if (fs::is_regular_file(files.folder / name, absent)) found.digest = file_digest(files.folder / name);
  return found;
}

std::string contents_digest(const Contents& contents) {
  Hasher digest;
  contents([&](std::string_view bytes) { digest.add(bytes); });
  return digest.finish();
}

/// Fails if the file must be written but may not be.
bool is_output_due(const OutputFiles& files, const std::string& name, const FoundOutput& found,
                   const std::string& wanted) {
  if (found.digest == wanted) return false;
  if (!found.digest || found.is_ours() || files.overwrites) return true;
  const bool is_corrected = found.recorded == Journal::Digests{wanted};
  if (is_corrected) return false;
  fail("{}: {} was edited or written from something else; move it away, or give --force", files.source,
       (files.folder / name).string());
}

}  // namespace

void OutputFiles::require_writable(const std::string& name, const Contents& contents) const {
  is_output_due(*this, name, find_output(*this, name), contents_digest(contents));
}

void OutputFiles::write(const std::string& name, const Contents& contents) const {
  const FoundOutput found = find_output(*this, name);
  const std::string wanted = contents_digest(contents);
  if (is_output_due(*this, name, found, wanted)) {
    // If the writing is broken off, either version may be left.
    if (!found.digest) journal.record_output(name, {wanted});
    if (found.digest && found.is_ours()) journal.record_output(name, {*found.digest, wanted});
    make_writable_folder((folder / name).parent_path());
    write_whole(folder / name, journal.temporary(), contents);
  }
  journal.record_output(name, {wanted});
}

void OutputFiles::remove(const std::string& name) const {
  const FoundOutput found = find_output(*this, name);
  if (found.is_ours()) remove_file(folder / name);
  if (found.is_ours() || (!found.digest && !found.recorded.empty())) journal.forget_output(name);
}

}  // namespace fovea::documents
