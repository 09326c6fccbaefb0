#include "checkpoint/stored_tensors.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/files.h"

namespace fovea {
namespace {

/// ggml drops leading dimensions of 1, and converters add trailing ones to biases.
Shape without_outer_ones(std::span<const std::int64_t> shape) {
  while (!shape.empty() && shape.front() == 1) shape = shape.subspan(1);
  while (!shape.empty() && shape.back() == 1) shape = shape.first(shape.size() - 1);
  return {shape.begin(), shape.end()};
}

class MappedWeights final : public Weights {
 public:
  MappedWeights(std::string source, StoredTensors tensors, WeightsFormat format)
      : source_(std::move(source)), tensors_(std::move(tensors)), is_gguf_(format == WeightsFormat::gguf) {}

  bool has(const std::string& name) const override { return tensors_.contains(name); }
  Shape shape(const std::string& name) const override { return find(name).shape; }
  DataType type(const std::string& name) const override { return find(name).type.value_or(DataType::f16); }

  std::vector<std::string> names() const override {
    std::vector<std::string> all;
    for (const auto& [name, tensor] : tensors_) all.push_back(name);
    return all;
  }

  TensorView get(const std::string& name, const Shape& expected) const override {
    const StoredTensor& tensor = find(name);
    if (!tensor.type) {
      fail("{}: tensor {} has type {}; only F32, F16 and BF16 are supported", source_, name,
           printable(tensor.type_name));
    }
    if (is_gguf_ ? without_outer_ones(tensor.shape) != without_outer_ones(expected)
                 : tensor.shape != expected)
      reject_shape(name, expected);
    TensorView view{.data = tensor.data, .type = *tensor.type, .rows = 1, .columns = 1, .file = tensor.file};
    for (std::size_t axis = 0; axis < expected.size(); ++axis) {
      int& side = axis == 0 && expected.size() > 1 ? view.rows : view.columns;
      if (__builtin_mul_overflow(side, expected[axis], &side))
        fail("{}: tensor {} is too large", source_, name);
    }
    if (view.columns % info_of(view.type).block_values != 0) reject_shape(name, expected);
    view.row_bytes = stored_bytes(view.type, view.columns);
    return tensor.file ? view : TensorView::placeholder(view.type, view.rows, view.columns);
  }

  void require_unchanged() const override {
    std::set<const MappedFile*> checked{nullptr};
    for (const auto& [name, tensor] : tensors_) {
      if (checked.insert(tensor.file.get()).second) tensor.file->require_unchanged();
    }
  }

 private:
  const StoredTensor& find(const std::string& name) const {
    const auto entry = tensors_.find(name);
    if (entry == tensors_.end()) fail("{}: tensor {} is missing", source_, name);
    return entry->second;
  }

  [[noreturn]] void reject_shape(const std::string& name, const Shape& expected) const {
    fail("{}: tensor {} has shape [{}], but the {} implies [{}]", source_, name,
         fmt::join(find(name).shape, ", "), is_gguf_ ? "metadata" : "configuration",
         fmt::join(expected, ", "));
  }

  std::string source_;
  StoredTensors tensors_;
  bool is_gguf_;
};

}  // namespace

std::vector<TensorView> Weights::get_stack(const std::string& name, const Shape& expected) const {
  TensorView view = get(name, expected);
  view.columns = static_cast<int>(expected.at(2));
  if (view.columns % info_of(view.type).block_values != 0 ||
      __builtin_mul_overflow(expected[0], expected[1], &view.rows))
    fail("tensor {} has a wrong shape", name);
  if (view.row_bytes > 0) view.row_bytes = stored_bytes(view.type, view.columns);
  return {view};
}

void fail_cut_off(const StoredFile& file, std::uint64_t needed_bytes) {
  fail("{} is cut off: it has {} bytes of at least {}; delete it and download it again", file.name, file.size,
       needed_bytes);
}

void locate_tensors(StoredTensors& tensors, const StoredFile& file, std::uint64_t data_start,
                    WeightsFormat format) {
  std::vector<std::tuple<std::uint64_t, std::uint64_t, std::string_view>> extents;
  for (const auto& [name, tensor] : tensors) extents.emplace_back(tensor.begin, tensor.end, name);
  std::ranges::sort(extents);
  const bool allows_gaps = format == WeightsFormat::gguf;
  std::uint64_t covered = 0;
  std::string_view previous;
  for (const auto& [begin, end, name] : extents) {
    if (begin < covered)
      fail("{} is damaged: tensor {} overlaps tensor {}", file.name, printable(name), printable(previous));
    if (begin > covered && !allows_gaps)
      fail("{} is damaged: tensor {} follows a gap", file.name, printable(name));
    covered = end;
    previous = name;
  }
  const std::uint64_t needed = data_start + covered;
  if (file.size < needed) fail_cut_off(file, needed);
  if (file.size > needed && !allows_gaps)
    fail("{} is damaged: {} bytes follow its last tensor", file.name, file.size - needed);
  if (!file.mapped) return;
  for (auto& [name, tensor] : tensors) {
    tensor.data = file.mapped->bytes().data() + data_start + tensor.begin;
    tensor.file = file.mapped;
  }
}

std::unique_ptr<Weights> make_weights(std::string source, StoredTensors tensors, WeightsFormat format) {
  return std::make_unique<MappedWeights>(std::move(source), std::move(tensors), format);
}

}  // namespace fovea
