#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <set>

#include "base/error.h"
#include "base/numbers.h"
#include "checkpoint/gguf/format.h"
#include "quant/block_encoding.h"

namespace fovea::gguf {
namespace {

constexpr std::uint32_t kVersion = 3;
constexpr std::size_t kMaxTensorNameBytes = 63;  // ggml refuses longer ones

/// A file under a temporary name, which is removed unless it is finished.
class PendingFile {
 public:
  explicit PendingFile(const std::filesystem::path& path)
      : path_(path.string()), temporary_(fmt::format("{}.{}.partial", path_, getpid())) {
    std::error_code ignored;
    if (const auto status = std::filesystem::status(path, ignored);
        exists(status) && !is_regular_file(status)) {
      fail("cannot write {}: it is there already and is not a regular file", path_);
    }
    file_ = std::fopen(temporary_.c_str(), "wbe");
    check(file_ != nullptr);
  }
  ~PendingFile() {
    std::fclose(file_);
    std::remove(temporary_.c_str());
  }
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;

  void append(const void* data, std::size_t count) {
    check(std::fwrite(data, 1, count, file_) == count);
    size_ += count;
  }

  void pad_to(std::uint64_t multiple) {
    const std::string zeros(round_up(size_, multiple) - size_, '\0');
    append(zeros.data(), zeros.size());
  }

  /// Syncs first, so that a power cut cannot leave a short file under the final name.
  void finish() {
    check(std::fflush(file_) == 0 && fsync(fileno(file_)) == 0);
    check(std::rename(temporary_.c_str(), path_.c_str()) == 0);
  }

 private:
  void check(bool succeeded) const {
    const int code = errno;
    if (succeeded) return;
    fail("cannot write {}: {}{}", path_, std::generic_category().message(code),
         code == ENOSPC || code == EDQUOT ? "; free some space, or write to another disk" : "");
  }

  std::string path_;
  std::string temporary_;
  std::FILE* file_ = nullptr;
  std::uint64_t size_ = 0;
};

template <typename T>
constexpr ValueType value_type_of() {
  if (std::is_same_v<T, bool>) return ValueType::boolean;
  if (std::is_same_v<T, std::uint32_t>) return ValueType::u32;
  if (std::is_same_v<T, std::int32_t>) return ValueType::i32;
  if (std::is_same_v<T, std::int64_t>) return ValueType::i64;
  if (std::is_same_v<T, float>) return ValueType::f32;
  if (std::is_same_v<T, double>) return ValueType::f64;
  return kIsList<T> ? ValueType::array : ValueType::string;
}

template <typename T>
void put(PendingFile& file, const T& value) {
  if constexpr (kIsList<T>) {
    put(file, value_type_of<typename T::value_type>());
    put<std::uint64_t>(file, value.size());
    for (const auto& item : value) put<typename T::value_type>(file, item);
  } else if constexpr (std::is_same_v<T, std::string>) {
    put<std::uint64_t>(file, value.size());
    file.append(value.data(), value.size());
  } else {
    file.append(&value, sizeof(value));
  }
}

/// The size of each tensor's data.
std::vector<std::uint64_t> checked_sizes(const std::vector<OutputTensor>& tensors, const std::string& file) {
  std::vector<std::uint64_t> sizes;
  std::set<std::string_view> names;
  for (const OutputTensor& tensor : tensors) {
    if (!names.insert(tensor.name).second) fail("{}: tensor {} appears twice", file, tensor.name);
    if (tensor.name.size() > kMaxTensorNameBytes || tensor.shape.size() > kMaxRank) {
      fail("{}: tensor {} exceeds GGUF's limits of {} bytes in a name and {} dimensions", file, tensor.name,
           kMaxTensorNameBytes, kMaxRank);
    }
    sizes.push_back(tensor_bytes(tensor.shape, tensor.type, file, tensor.name));
  }
  return sizes;
}

void put_header(PendingFile& file, const Metadata& metadata, const std::vector<OutputTensor>& tensors,
                const std::vector<std::uint64_t>& sizes, std::uint64_t alignment) {
  file.append(kMagic.data(), kMagic.size());
  put(file, kVersion);
  put<std::uint64_t>(file, tensors.size());
  put<std::uint64_t>(file, metadata.values().size());
  for (const auto& [key, value] : metadata.values()) {
    put(file, key);
    std::visit(
        [&]<typename T>(const T& stored) {
          put(file, value_type_of<T>());
          put(file, stored);
        },
        value);
  }
  std::uint64_t offset = 0;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const OutputTensor& tensor = tensors[i];
    put(file, tensor.name);
    put<std::uint32_t>(file, tensor.shape.size());
    for (auto side = tensor.shape.rbegin(); side != tensor.shape.rend(); ++side) put(file, *side);
    put(file, info_of(tensor.type).gguf_number);
    put(file, offset);
    offset += round_up(sizes[i], alignment);
  }
  file.pad_to(alignment);
}

}  // namespace

void write(const std::filesystem::path& path, const Metadata& metadata,
           const std::vector<OutputTensor>& tensors, const WriteOptions& options) {
  const std::uint64_t alignment = alignment_of(metadata);
  const std::vector<std::uint64_t> sizes = checked_sizes(tensors, path.string());
  std::uint64_t total_bytes = 0;
  for (const std::uint64_t size : sizes) total_bytes += size;

  PendingFile file(path);
  put_header(file, metadata, tensors, sizes, alignment);
  std::uint64_t done_bytes = 0;
  std::vector<std::byte> piece;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const OutputTensor& tensor = tensors[i];
    const std::size_t count = sizes[i] / info_of(tensor.type).block_bytes * info_of(tensor.type).block_values;
    const TensorView values = tensor.values();
    if (std::size_t{1} * values.rows * values.columns != count) {
      fail("{}: tensor {} needs {} values, not {} by {}", path.string(), tensor.name, count, values.rows,
           values.columns);
    }
    for (std::size_t first = 0; first < count; first += kPieceValues) {
      throw_if_stopped(options.stop);
      piece.resize(stored_bytes(tensor.type, std::min(kPieceValues, count - first)));
      try {
        encode_piece(values, first, tensor.type, piece.data(), options.pool);
      } catch (const Cancelled&) {
        throw;
      } catch (const Error& error) {
        fail("{}: tensor {}: {}", path.string(), tensor.name, error.what());
      }
      file.append(piece.data(), piece.size());
      done_bytes += piece.size();
      if (options.on_progress) options.on_progress(done_bytes, total_bytes);
    }
    file.pad_to(alignment);
  }
  throw_if_stopped(options.stop);
  file.finish();
}

}  // namespace fovea::gguf
