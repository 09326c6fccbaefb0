#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/mapped_file.h"

namespace fovea {

/// A file of weights, on disk or yet to be downloaded.
struct StoredFile {
  std::string name;
  std::uint64_t size = 0;
  /// At least the first `count` bytes, as far as the file goes. They are valid until the next call.
  std::function<std::string_view(std::uint64_t count)> start;
  std::shared_ptr<const MappedFile> mapped;  ///< null if only the header is to be read
};

/// Opens weight files on disk. The Hub overrides it to read headers before a download.
class FileStore {
 public:
  virtual ~FileStore() = default;

  virtual bool has(const std::filesystem::path& path) const;
  virtual StoredFile open(const std::filesystem::path& path) const;
};

/// Called before any weights are downloaded, to refuse them by throwing. `model` is the folder or the GGUF
/// text file, and `projector` may be empty. `files` has the headers of what will be at those paths.
using DownloadCheck = std::function<void(const std::filesystem::path& model,
                                         const std::filesystem::path& projector, const FileStore& files)>;

}  // namespace fovea
