#pragma once

#include <cstring>
#include <utility>
#include <vector>

#include "device/cpu/packed_matrix.h"
#include "device/cpu/row_ops.h"

namespace fovea::cpu {

/// The rows that are rounded at a time. They stay in the first-level cache from one pass to the next.
constexpr int kRoundedRows = 8;

/// A matrix's input in the form that it wants, stored block after block.
class QuantizedInput {
 public:
  QuantizedInput(const CpuContext& context, int rows, const Matrix& reader)
      : kernels_(context.kernels), form_(packed(reader).form), rows_(rows), columns_(reader.inputs) {
    const auto take = [&](std::size_t bytes_each) {
      return context.buffers->take(bytes_each * rows * divide_up(columns_, kQuantBlock));
    };
    if (form_.has_block_scales) with_block_scales_ = take(sizeof(Int8Block));
    if (form_.has_run_scales) with_run_scales_ = take(sizeof(Int8Block));
    if (form_.is_for_segments()) return;
    values_ = take(block_bytes());
    scales_ = take(sizeof(float));
    if (form_.format == IntFormat::int16 && kernels_.winograd) starts_ = take(sizeof(std::int32_t));
  }

  int rows() const { return rows_; }
  int block_bytes() const {
    return form_.is_for_segments() ? sizeof(Int8Block) : left_size(form_.format) * kQuantBlock;
  }
  bool suits(const Matrix& reader) const { return packed(reader).form == form_; }

  std::byte* values(int row, int block) const { return values_.get() + index(row, block) * block_bytes(); }
  float* scales(int row, int block) const { return as<float>(scales_) + index(row, block); }
  /// Null unless the matmul can take Winograd's form.
  std::int32_t* starts(int row, int block) const {
    return starts_ ? as<std::int32_t>(starts_) + index(row, block) : nullptr;
  }

  const Int8Block* bytes(int row, int block, DataType weights) const {
    return as<Int8Block>(layout_of(weights).is_k() ? with_block_scales_ : with_run_scales_) +
           index(row, block);
  }

  /// What set() writes.
  PrefetchRegion region(int row, int block) const {
    const Memory& memory = values_ ? values_ : with_block_scales_ ? with_block_scales_ : with_run_scales_;
    return {memory.get() + index(row, block) * block_bytes(), block_bytes(),
            block_bytes() * kPanelColumns / kQuantBlock};
  }

  /// Rounds one block of at most kRoundedRows rows, which lie `stride` apart.
  void set(int row, int rows, int block, const float* first, std::ptrdiff_t stride) const {
    FloatRows in{first, std::min(kQuantBlock, columns_ - block * kQuantBlock), rows, stride};
    if (form_.is_for_segments()) return set_int8_blocks(row, block, in);

    alignas(64) float changed[kRoundedRows][kQuantBlock];
    if (!form_.scales.empty() || form_.uses_hadamard()) {
      const int count = form_.uses_hadamard() ? round_up(in.count, kInt8Chunk) : in.count;
      for (int r = 0; r < rows; ++r)
        scale_and_transform(first + r * stride, in.count, block, count, changed[r]);
      in = {changed[0], count, rows, kQuantBlock};
    }
    if (form_.format == IntFormat::int8)
      return kernels_.quantize_int8_inputs(in, values(row, block), scales(row, block));
    auto* shorts = reinterpret_cast<std::int16_t*>(values(row, block));
    kernels_.quantize(in, kInputLimits, shorts, scales(row, block));
    const int depth = pad_rows(shorts, rows, in.count);
    if (starts_) kernels_.winograd.start_rows(shorts, rows, depth, starts(row, block));
  }

  /// Copies a row that was quantised for the same matrix.
  void copy_row(int row, const QuantizedInput& source, int source_row) const {
    const auto copy = [&](Memory QuantizedInput::*part, std::size_t size) {
      if (!(this->*part)) return;
      for (int block = 0; block * kQuantBlock < columns_; ++block)
        std::memcpy((this->*part).get() + index(row, block) * size,
                    (source.*part).get() + source.index(source_row, block) * size, size);
    };
    copy(&QuantizedInput::values_, block_bytes());
    copy(&QuantizedInput::scales_, sizeof(float));
    copy(&QuantizedInput::starts_, sizeof(std::int32_t));
    copy(&QuantizedInput::with_block_scales_, sizeof(Int8Block));
    copy(&QuantizedInput::with_run_scales_, sizeof(Int8Block));
  }

 private:
  void set_int8_blocks(int row, int block, const FloatRows& in) const {
    for (int r = 0; r < in.rows; ++r) {
      const auto set_in = [&](const Memory& blocks, int span) {
        if (blocks)
          kernels_.quantize_int8_block(in.first + r * in.stride, in.count, span,
                                       as<Int8Block>(blocks)[index(row + r, block)]);
      };
      set_in(with_block_scales_, kQuantBlock);
      set_in(with_run_scales_, kRunInputs);
    }
  }

  /// Does whichever of the two the form asks for, and pads with zeros to `padded` values.
  void scale_and_transform(const float* in, int count, int block, int padded, float* out) const {
    if (!form_.scales.empty() || padded > count) {
      const float* factors = form_.scales.empty() ? nullptr : &form_.scales[block * kQuantBlock];
      kernels_.epilogue({.sums = in, .factors = factors, .out = out, .count = count});
      std::fill(out + count, out + padded, 0.0F);
      in = out;
    }
    if (form_.uses_hadamard()) kernels_.hadamard(in, padded, out);
  }

  std::ptrdiff_t index(int row, int block) const { return std::ptrdiff_t{block} * rows_ + row; }

  const Kernels& kernels_;
  const InputForm& form_;
  int rows_;
  int columns_;
  Memory values_;
  Memory scales_;
  Memory starts_;
  Memory with_block_scales_;
  Memory with_run_scales_;
};

/// Rows that several matrices may read. They are quantised once for all that want the same form.
class MatmulInput {
 public:
  /// `norm`, which is optional, and then `bounds` are applied to each row on its way.
  MatmulInput(Tensor x, int first_row, int rows, const Norm* norm = nullptr, Bounds bounds = {})
      : x_(std::move(x)), first_row_(first_row), rows_(rows), norm_(norm), bounds_(bounds) {}
  /// Only for the matrices that `quantized` suits.
  explicit MatmulInput(QuantizedInput quantized) : rows_(quantized.rows()), forms_{std::move(quantized)} {}

  int rows() const { return rows_; }

  QuantizedInput read_by(const CpuContext& context, const Matrix& reader) {
    for (const QuantizedInput& form : forms_) {
      if (form.suits(reader)) return form;
    }
    const TaskLog::Operation operation("quantise");
    const QuantizedInput& form = forms_.emplace_back(context, rows_, reader);
    constexpr int kCost = 4;  // of a value, in copied values
    constexpr int kFewestColumns = 2048;
    const int threads = context.pool->threads();
    const int step = std::clamp(rows_ / (2 * threads), 1, kRoundedRows);
    // With fewer rows than threads, long rows are cut too, unless a norm needs them whole.
    const int cuts = rows_ < threads && norm_ == nullptr ? std::max(1, x_.columns / kFewestColumns) : 1;
    const int width = round_up(divide_up(x_.columns, cuts), kQuantBlock);
    const int parts = divide_up(x_.columns, width);
    context.for_rows(divide_up(rows_, step) * parts, kCost * step * width, [&](int task) {
      const int row = task / parts * step;
      const int column = task % parts * width;
      fill(context.kernels, form, row, std::min(step, rows_ - row), column,
           std::min(width, x_.columns - column));
    });
    return form;
  }

 private:
  /// Quantises whole blocks of at most kRoundedRows rows.
  void fill(const Kernels& kernels, const QuantizedInput& form, int row, int rows, int column,
            int columns) const {
    const float* in = floats(x_).row(first_row_ + row) + column;
    std::ptrdiff_t stride = floats(x_).stride;
    if (norm_ != nullptr || bounds_) {
      std::vector<float>& normalised = thread_scratch<std::vector<float>>();
      if (std::ssize(normalised) < kRoundedRows * columns) normalised.resize(kRoundedRows * columns);
      for (int r = 0; r < rows; ++r) {
        const float* values = in + r * stride;
        float* out = &normalised[r * columns];
        if (norm_ != nullptr) norm_row(kernels, *norm_, std::exchange(values, out), columns, out);
        if (bounds_) kernels.epilogue({.sums = values, .out = out, .count = columns, .sum_bounds = bounds_});
      }
      in = normalised.data();
      stride = columns;
    }
    for (int at = 0; at < columns; at += kQuantBlock)
      form.set(row, rows, (column + at) / kQuantBlock, in + at, stride);
  }

  Tensor x_;
  int first_row_ = 0;
  int rows_;
  const Norm* norm_ = nullptr;
  Bounds bounds_;
  std::vector<QuantizedInput> forms_;
};

}  // namespace fovea::cpu
