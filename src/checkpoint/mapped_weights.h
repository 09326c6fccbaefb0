#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "checkpoint/weights.h"

namespace fovea {

/// Weights that lie in mapped files. A `Stored` has a `shape`, its `data` and its `file`.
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
    return view;
  }

  const std::string source_;

 private:
  std::map<std::string, Stored> tensors_;
};

}  // namespace fovea
