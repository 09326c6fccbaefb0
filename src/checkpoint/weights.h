#pragma once

// This folder reads a checkpoint's files, and writes GGUF. `Weights` gives the tensors of safetensors and
// GGUF files alike, `Config` one JSON file of settings, and `ModelFolder` all of a model's settings.

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "checkpoint/file_store.h"
#include "quant/tensor_view.h"

namespace fovea {

using Shape = std::vector<std::int64_t>;

/// The named tensors of a checkpoint. Nothing is read until a view is used.
class Weights {
 public:
  virtual ~Weights() = default;

  virtual bool has(const std::string& name) const = 0;

  virtual std::vector<std::string> names() const = 0;

  /// Fails if the tensor is missing.
  virtual Shape shape(const std::string& name) const = 0;

  /// The type of the view that `get` would give. Fails if the tensor is missing.
  virtual DataType type(const std::string& name) const { return get(name, shape(name)).type; }

  /// Fails, naming the tensor, unless it is there with this shape and a supported type.
  /// The view's rows are the first dimension and its columns all the others; a 1-D tensor is one row.
  virtual TensorView get(const std::string& name, const Shape& expected) const = 0;

  /// A tensor of [matrices, outputs, inputs], as views whose rows are the outputs of one matrix after
  /// another.
  virtual std::vector<TensorView> get_stack(const std::string& name, const Shape& expected) const;

  /// Fails if another program has written to the files. Views are sound only if this passes after their use.
  virtual void require_unchanged() const {}
};

/// Opens model.safetensors, or the shards that model.safetensors.index.json lists, and validates them whole.
std::unique_ptr<Weights> open_safetensors(const std::filesystem::path& folder, const FileStore& files = {});
/// The same for one file of any name.
std::unique_ptr<Weights> open_safetensors_file(const std::filesystem::path& file);

}  // namespace fovea
