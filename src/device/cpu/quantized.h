#pragma once

#include <array>
#include <vector>

#include "device/cpu/packed_matrix.h"

namespace fovea::cpu {

/// A matrix's input in the form that it wants, stored block after block.
class Quantized {
 public:
  Quantized(const Context& context, int rows, const Matrix& reader)
      : kernels_(context.kernels), form_(packed(reader).form), rows_(rows), columns_(reader.inputs) {
    const auto take = [&](std::size_t bytes_each) {
      return context.buffers->take(bytes_each * rows * divide_up(columns_, kBlock));
    };
    if (form_.has_block_scales) with_block_scales_ = take(sizeof(ByteBlock));
    if (form_.has_run_scales) with_run_scales_ = take(sizeof(ByteBlock));
    if (form_.is_bytes()) return;
    values_ = take(sizeof(std::int16_t) * kBlock);
    scales_ = take(sizeof(float));
  }

  int rows() const { return rows_; }
  bool suits(const Matrix& reader) const { return packed(reader).form == form_; }

  std::int16_t* values(int row, int block) const {
    return as<std::int16_t>(values_) + index(row, block) * kBlock;
  }
  float* scales(int row, int block) const { return as<float>(scales_) + index(row, block); }

  const ByteBlock* bytes(int row, DataType weights) const {
    return as<ByteBlock>(layout_of(weights).is_k() ? with_block_scales_ : with_run_scales_) + row;
  }

  void set(int row, int block, const float* in) const {
    const int first = block * kBlock;
    const int count = std::min(kBlock, columns_ - first);
    if (with_block_scales_)
      kernels_.quantize_bytes(in, count, kBlock, as<ByteBlock>(with_block_scales_)[index(row, block)]);
    if (with_run_scales_)
      kernels_.quantize_bytes(in, count, kRunInputs, as<ByteBlock>(with_run_scales_)[index(row, block)]);
    if (form_.is_bytes()) return;

    std::array<float, kBlock> scaled;
    if (!form_.scales.empty()) {
      kernels_.epilogue({.sums = in, .factors = &form_.scales[first], .out = scaled.data(), .count = count});
      in = scaled.data();
    }
    *scales(row, block) = kernels_.quantize(in, count, kOperandLimits, values(row, block));
    std::fill(values(row, block) + count, values(row, block) + round_up(count, kDepthStep), 0);
  }

 private:
  std::ptrdiff_t index(int row, int block) const { return std::ptrdiff_t{block} * rows_ + row; }

  const Kernels& kernels_;
  const InputForm& form_;
  int rows_;
  int columns_;
  Memory values_;
  Memory scales_;
  Memory with_block_scales_;
  Memory with_run_scales_;
};

/// Rows that several matrices may read. They are quantised once for all that want the same form.
class Input {
 public:
  Input(Tensor x, int first_row, int rows) : x_(std::move(x)), first_row_(first_row), rows_(rows) {}
  /// Only for the matrices that `quantized` suits.
  explicit Input(Quantized quantized) : rows_(quantized.rows()), forms_{std::move(quantized)} {}

  int rows() const { return rows_; }

  Quantized read_by(const Context& context, const Matrix& reader) {
    for (const Quantized& form : forms_) {
      if (form.suits(reader)) return form;
    }
    const Quantized& form = forms_.emplace_back(context, rows_, reader);
    context.for_rows(rows_, x_.columns, [&](int row) {
      for (int column = 0; column < x_.columns; column += kBlock) {
        form.set(row, column / kBlock, floats(x_).row(first_row_ + row) + column);
      }
    });
    return form;
  }

 private:
  Tensor x_;
  int first_row_ = 0;
  int rows_;
  std::vector<Quantized> forms_;
};

}  // namespace fovea::cpu
