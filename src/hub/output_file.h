#pragma once

#include <filesystem>
#include <string_view>
#include <system_error>

namespace fovea {

/// A file in the cache that grows at its end and then takes its final name at once.
class OutputFile {
 public:
  /// Keeps what the file holds already.
  explicit OutputFile(std::filesystem::path path);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  void append(std::string_view bytes);
  void clear();

  /// Flushes first, so that a power cut cannot leave a short file under the final name.
  void rename_to(const std::filesystem::path& destination);

 private:
  std::filesystem::path path_;
  int descriptor_;
};

/// A descriptor that appends. The file and its folders are created if need be.
int open_for_writing(const std::filesystem::path& path);

/// Fails with advice on where else to put the cache. The first form takes the cause from errno.
[[noreturn]] void fail_to_write(const std::filesystem::path& path);
[[noreturn]] void fail_to_write(const std::filesystem::path& path, std::error_code error);

}  // namespace fovea
