#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "checkpoint/weights.h"

namespace fovea {

/// Weights that lie in mapped files. A `Stored` has a `shape`, its `data` and its `file`.
/// Where only a header was read, the last two are null, and views hold placeholder values.
template <typename Stored>
class MappedWeights : public Weights {
 public:
  /// `source` names the checkpoint in messages.
  MappedWeights(std::string source, std::map<std::string, Stored> tensors)
      : source_(std::move(source)), tensors_(std::move(tensors)) {}

  bool has(const std::string& name) const final { return tensors_.contains(name); }

  std::vector<std::string> names() const final {
    std::vector<std::string> all;
    for (const auto& [name, tensor] : tensors_) all.push_back(name);
    return all;
  }

  Shape shape(const std::string& name) const final { return find(name).shape; }

  void require_unchanged() const final {
    std::set<const MappedFile*> checked{nullptr};
    for (const auto& [name, tensor] : tensors_) {
      if (checked.insert(tensor.file.get()).second) tensor.file->require_unchanged();
    }
  }

 protected:
  const Stored& find(const std::string& name) const {
    const auto entry = tensors_.find(name);
    if (entry == tensors_.end()) fail("{}: tensor {} is missing", source_, name);
    return entry->second;
  }

  /// The caller checks that the tensor fits the type and the shape.
  TensorView view_as(const std::string& name, DataType type, const Shape& shape) const {
    const Stored& tensor = find(name);
    TensorView view{.data = tensor.data, .type = type, .rows = 1, .columns = 1, .file = tensor.file};
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      int& side = axis == 0 && shape.size() > 1 ? view.rows : view.columns;
      if (__builtin_mul_overflow(side, shape[axis], &side)) fail("{}: tensor {} is too large", source_, name);
    }
    view.row_bytes = stored_bytes(type, view.columns);
    if (tensor.file) return view;
    // One row serves for all. In every type, these bytes are small positive numbers.
    view.bytes =
        std::make_shared<const std::vector<std::byte>>(std::exchange(view.row_bytes, 0), std::byte{0x3C});
    view.data = view.bytes->data();
    return view;
  }

  const std::string source_;

 private:
  std::map<std::string, Stored> tensors_;
};

}  // namespace fovea
