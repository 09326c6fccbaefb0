#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>
#include <system_error>

#include "base/file_descriptor.h"

namespace fovea {

/// An append-only file that is renamed to its destination once it is complete.
class OutputFile {
 public:
  /// Creates `path`, or keeps what it holds. `advice` is a constant that ends each error message.
  OutputFile(std::filesystem::path path, std::filesystem::path destination, std::string_view advice = {});

  const std::filesystem::path& path() const { return path_; }
  const std::filesystem::path& destination() const { return destination_; }
  int descriptor() const { return file_.get(); }
  std::uint64_t size() const { return size_; }

  void append(std::string_view bytes);
  void clear();
  void sync();

  /// Syncs before it renames, so that a power cut cannot leave a short file at the destination.
  void publish();

 private:
  void check(bool succeeded) const;

  std::filesystem::path path_;
  std::filesystem::path destination_;
  std::string_view advice_;
  FileDescriptor file_;
  std::uint64_t size_ = 0;
};

/// An OutputFile that starts empty beside its destination, and is deleted unless it is published.
class StagedFile : public OutputFile {
 public:
  explicit StagedFile(const std::filesystem::path& destination);
  StagedFile(StagedFile&&) = delete;
  ~StagedFile() { unlink(path().c_str()); }
};

[[noreturn]] void fail_to_write(const std::filesystem::path& path, std::error_code error,
                                std::string_view advice);

}  // namespace fovea
