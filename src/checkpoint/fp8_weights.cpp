#include "checkpoint/fp8_weights.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "base/numbers.h"
#include "checkpoint/stacked_experts.h"
#include "checkpoint/stored_tensors.h"
#include "quant/fp8_matrix.h"

namespace fovea {
namespace {

constexpr std::string_view kFp8TypeName = "F8_E4M3";

/// How many of `size` values share each of `scales` scales, or 0 if those do not fit. The last block of the
/// `stated` size may be partial.
int values_per_scale(std::int64_t size, std::int64_t scales, std::int64_t stated) {
  if (stated > 0 && divide_up(size, stated) == scales) return static_cast<int>(std::min(stated, size));
  return scales > 0 && size % scales == 0 ? static_cast<int>(size / scales) : 0;
}

/// A matrix counts as a stack of one.
Shape as_stack(Shape shape) {
  if (shape.size() == 2) shape.insert(shape.begin(), 1);
  return shape;
}

class Fp8Weights final : public Weights {
 public:
  Fp8Weights(const std::string& source, StoredTensors tensors, Fp8Format format)
      : source_(source), format_(format) {
    std::set<std::string> hidden;
    for (const auto& [name, tensor] : tensors) {
      // Despite its name, the first also multiplies the codes.
      const std::string scales = name + (tensors.contains(name + "_scale_inv") ? "_scale_inv" : "_scale");
      if (tensor.type_name == kFp8TypeName || tensors.contains(scales)) {
        scaled_[name] = {tensor, scales};
        hidden.insert(scales);
      }
      if (name.ends_with("activation_scale") || name.ends_with(".input_scale")) hidden.insert(name);
    }
    stored_ = make_weights(source, std::move(tensors), WeightsFormat::safetensors);
    names_ = stored_->names();
    std::erase_if(names_, [&](const std::string& name) { return hidden.contains(name); });
  }

  bool has(const std::string& name) const override { return std::ranges::binary_search(names_, name); }
  std::vector<std::string> names() const override { return names_; }
  Shape shape(const std::string& name) const override { return stored_->shape(name); }
  void require_unchanged() const override { stored_->require_unchanged(); }
  DataType type(const std::string& name) const override {
    return scaled_.contains(name) ? DataType::f32 : stored_->type(name);
  }

  TensorView get(const std::string& name, const Shape& expected) const override {
    if (!scaled_.contains(name)) return stored_->get(name, expected);
    const std::vector<TensorView> parts = matrices(name, expected);
    if (expected.size() == 2) return parts.front();
    if (parts.front().fp8) return joined_stack(name, parts, expected);
    return TensorView::placeholder(DataType::f32, static_cast<int>(expected[0]),
                                   static_cast<int>(expected[1] * expected[2]));
  }

  std::vector<TensorView> get_stack(const std::string& name, const Shape& expected) const override {
    return scaled_.contains(name) ? matrices(name, expected) : stored_->get_stack(name, expected);
  }

 private:
  struct Scaled {
    StoredTensor codes;
    std::string scales;
  };

  /// Checked only when a tensor is asked for, so that one that no family loads is no error.
  void check(const std::string& name, const Shape& expected) const {
    const auto& [codes, scales] = scaled_.at(name);
    if (codes.type_name != kFp8TypeName) {
      fail("{}: tensor {} has scales, so its type must be {}, not {}", source_, name, kFp8TypeName,
           printable(codes.type_name));
    }
    if (!stored_->has(scales))
      fail("{0}: tensor {1} is FP8, but has neither {1}_scale_inv nor {1}_scale", source_, name);
    if (codes.shape != expected) {
      fail("{}: tensor {} has shape [{}], but the configuration implies [{}]", source_, name,
           fmt::join(codes.shape, ", "), fmt::join(expected, ", "));
    }
    const Shape stack = as_stack(expected);
    // The header's shapes have been checked against the file's size, so the product cannot overflow.
    if (stack.size() != 3 || std::ranges::min(stack) < 1 || stack[0] > 1 << 16 ||
        stack[1] * stack[2] > INT_MAX)
      fail("{}: tensor {} is FP8, which is supported only for matrices and stacks of them", source_, name);
  }

  /// The shape of the tensor's scales, as a stack. A vector has one for each row, or for each matrix of a
  /// stack.
  Shape scale_grid(const std::string& name, const Shape& shape) const {
    Shape grid = stored_->shape(scaled_.at(name).scales);
    if (grid.size() <= 1 || std::ranges::count(grid, 1) == std::ssize(grid)) grid.resize(shape.size(), 1);
    return grid.size() == shape.size() ? as_stack(grid) : Shape{0, 0, 0};
  }

  /// A view of each matrix.
  std::vector<TensorView> matrices(const std::string& name, const Shape& expected) const {
    check(name, expected);
    const auto& [codes, scales_name] = scaled_.at(name);
    const Shape stack = as_stack(expected);
    const Shape grid = scale_grid(name, expected);
    const Shape stored_grid = stored_->shape(scales_name);
    const Fp8Matrix::Sides size{static_cast<int>(stack[1]), static_cast<int>(stack[2])};
    const Fp8Matrix::Sides block{values_per_scale(size.rows, grid[1], format_.block_rows),
                                 values_per_scale(size.columns, grid[2], format_.block_columns)};
    if ((grid[0] != 1 && grid[0] != stack[0]) || block.rows == 0 || block.columns == 0) {
      fail("{}: tensor {} has shape [{}], which does not fit the [{}] of its weights", source_, scales_name,
           fmt::join(stored_grid, ", "), fmt::join(expected, ", "));
    }
    const TensorView stored_scales = stored_->get(scales_name, stored_grid);
    if (!codes.file)
      return std::vector(stack[0], TensorView::placeholder(DataType::f32, size.rows, size.columns));

    const std::vector<float> scales = stored_scales.to_floats();
    stored_scales.release_pages();
    const std::int64_t scales_each = grid[1] * grid[2];
    std::vector<TensorView> parts;
    for (std::int64_t i = 0; i < stack[0]; ++i) {
      const auto own = scales.begin() + i % grid[0] * scales_each;
      parts.push_back(TensorView::of_fp8(Fp8Matrix(codes.data + i * stack[1] * stack[2], size,
                                                   std::vector(own, own + scales_each), block, codes.file)));
    }
    return parts;
  }

  std::string source_;
  Fp8Format format_;
  std::unique_ptr<Weights> stored_;
  std::vector<std::string> names_;  ///< sorted
  std::map<std::string, Scaled> scaled_;
};

}  // namespace

std::unique_ptr<Weights> open_fp8_safetensors(const std::filesystem::path& folder, Fp8Format format,
                                              const FileStore& files) {
  return std::make_unique<Fp8Weights>(folder.string(), read_safetensors(folder, files), format);
}

}  // namespace fovea
