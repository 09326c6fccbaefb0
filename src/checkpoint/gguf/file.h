#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <variant>
#include <vector>

#include "base/output_file.h"
#include "base/thread_pool.h"
#include "checkpoint/weights.h"
#include "fovea/types/error.h"

namespace fovea::gguf {

/// A value is written with the GGUF type that matches its alternative. Reading gives the narrowest that holds
/// it.
using Value = std::variant<bool, std::uint32_t, std::int32_t, std::int64_t, float, double, std::string,
                           std::vector<bool>, std::vector<std::int32_t>, std::vector<std::int64_t>,
                           std::vector<float>, std::vector<std::string>>;

/// A file's keys. Errors name the file and the key.
class Metadata {
 public:
  explicit Metadata(std::string file = "") : file_(std::move(file)) {}

  const std::string& file() const { return file_; }
  const std::map<std::string, Value>& values() const { return values_; }
  bool has(const std::string& key) const { return values_.contains(key); }
  void set(const std::string& key, Value value) { values_.insert_or_assign(key, std::move(value)); }

  /// T is bool, int, double, std::string, or a std::vector of bool, int, float or std::string.
  /// Any numeric type is accepted for a number, and a lone value for a vector.
  template <typename T>
  T get(const std::string& key) const;

  template <typename T>
  T get(const std::string& key, T fallback) const {
    return has(key) ? get<T>(key) : std::move(fallback);
  }

  /// Throws "FILE: KEY PROBLEM".
  [[noreturn]] void reject(const std::string& key, std::string_view problem) const;

 private:
  std::string file_;
  std::map<std::string, Value> values_;
};

struct File {
  Metadata metadata;
  std::shared_ptr<const Weights> tensors;  ///< by their GGUF names; shapes are outermost first, as in PyTorch
};

/// The file is sound, but a tensor has a type that fovea does not read.
class UnsupportedType : public Error {
 public:
  using Error::Error;
};

/// Whether a regular file begins as GGUF does.
bool is_gguf(const std::filesystem::path& path);

/// Opens a file of version 2 or 3, with the other parts of a split one, and validates them whole.
File open(const std::filesystem::path& path, const FileStore& files = {});

struct OutputTensor {
  std::string name;
  Shape shape;    ///< outermost first; blocks run along the last dimension
  DataType type;  ///< one that encode_values writes

  /// Called just before the tensor is written. Gives its values in row-major order, in any type and shape.
  std::function<TensorView()> values;
};

struct WriteOptions {
  ThreadPool* pool = nullptr;
  std::function<void(std::uint64_t done_bytes, std::uint64_t total_bytes)> on_progress;
  std::stop_token stop;
};

/// Writes version 3, a few rows at a time, and syncs. The caller publishes the file.
void write(OutputFile& file, const Metadata& metadata, const std::vector<OutputTensor>& tensors,
           const WriteOptions& options);

}  // namespace fovea::gguf
