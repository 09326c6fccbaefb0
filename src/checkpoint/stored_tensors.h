#pragma once

// What the safetensors and GGUF readers share once they have parsed a header.

#include <map>
#include <optional>

#include "checkpoint/weights.h"

namespace fovea {

enum class WeightsFormat : std::uint8_t { safetensors, gguf };

struct StoredTensor {
  std::optional<DataType> type;  ///< empty if unsupported, which is an error only if the tensor is used
  std::string type_name;         ///< for that error
  Shape shape;                   ///< outermost first
  std::uint64_t begin = 0;       ///< both are counted from the start of the file's data, and are below 2^63
  std::uint64_t end = 0;
  const std::byte* data = nullptr;  ///< null, as is `file`, if only the header was read
  std::shared_ptr<const MappedFile> file;
};

using StoredTensors = std::map<std::string, StoredTensor>;

[[noreturn]] void fail_cut_off(const StoredFile& file, std::uint64_t needed_bytes);

/// Sets each tensor's `data` and `file`. Fails if tensors overlap or lie outside the file, or if a
/// safetensors file has bytes that belong to no tensor.
void locate_tensors(StoredTensors& tensors, const StoredFile& file, std::uint64_t data_start,
                    WeightsFormat format);

/// The tensors that open_safetensors opens.
StoredTensors read_safetensors(const std::filesystem::path& folder, const FileStore& files);

/// `source` names the checkpoint in messages. The views of tensors without data hold placeholder values.
std::unique_ptr<Weights> make_weights(std::string source, StoredTensors tensors, WeightsFormat format);

}  // namespace fovea
