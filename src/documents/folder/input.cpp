#include "documents/folder/input.h"

#include "base/error.h"
#include "documents/folder/digest.h"
#include "documents/folder/disk.h"

namespace fovea::documents {

std::shared_ptr<const Document> Input::open(const OpenOptions& options, const std::stop_token& stop) const {
  if (!problem.empty()) throw Error(problem);
  return bytes ? Document::from_bytes(*bytes, path, options, stop) : Document::open(path, options, stop);
}

std::string Input::digest(const std::stop_token& stop) const {
  if (!looks_like_document()) return "";
  return bytes ? digest_of(*bytes) : file_digest(path, stop);
}

std::vector<int> Input::chosen(const PageRanges& ranges, const Document& opened) const {
  try {
    return ranges.within(opened.pages());
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.what());
  }
}

bool Input::looks_like_document() const {
  constexpr std::size_t kHeadBytes = 2048;
  if (bytes) return true;
  if (!problem.empty()) return false;
  try {
    return is_document(DiskFile::to_read(path).read(0, kHeadBytes));
  } catch (const Error&) {
    return false;  // opening it will say why
  }
}

}  // namespace fovea::documents
