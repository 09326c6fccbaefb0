#include "checkpoint/file_store.h"

#include "base/files.h"

namespace fovea {

bool FileStore::has(const std::filesystem::path& path) const {
  return is_file(path);
}

StoredFile FileStore::open(const std::filesystem::path& path) const {
  const auto mapped = std::make_shared<const MappedFile>(path);
  const std::string_view contents(reinterpret_cast<const char*>(mapped->bytes().data()),
                                  mapped->bytes().size());
  refuse_lfs_pointer(contents, path);
  return {path.string(), contents.size(), [contents](std::uint64_t) { return contents; }, mapped};
}

}  // namespace fovea
