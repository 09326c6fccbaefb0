#pragma once

#include <array>
#include <vector>

#include "device/cpu/packed_matrix.h"

namespace fovea::cpu {

/// A matrix's input as int16, with a scale for each row and block, stored block after block.
class Quantized {
 public:
  Quantized(const Context& context, int rows, const Matrix& reader)
      : kernels_(context.kernels),
        input_scales_(packed(reader).input_scales),
        rows_(rows),
        columns_(reader.inputs),
        values_(context.buffers->take(sizeof(std::int16_t) * rows * round_up(columns_, kBlock))),
        scales_(context.buffers->take(sizeof(float) * rows * divide_up(columns_, kBlock))) {}

  int rows() const { return rows_; }
  bool suits(const Matrix& reader) const { return packed(reader).input_scales == input_scales_; }

  std::int16_t* values(int row, int block) const {
    return as<std::int16_t>(values_) + index(row, block) * kBlock;
  }
  float* scales(int row, int block) const { return as<float>(scales_) + index(row, block); }

  void set(int row, int block, const float* in) const {
    const int first = block * kBlock;
    const int count = std::min(kBlock, columns_ - first);
    std::array<float, kBlock> scaled;
    if (!input_scales_.empty()) {
      kernels_.epilogue({.sums = in, .factors = &input_scales_[first], .out = scaled.data(), .count = count});
      in = scaled.data();
    }
    *scales(row, block) = kernels_.quantize(in, count, kOperandLimits, values(row, block));
    std::fill(values(row, block) + count, values(row, block) + round_up(count, kDepthStep), 0);
  }

 private:
  std::ptrdiff_t index(int row, int block) const { return std::ptrdiff_t{block} * rows_ + row; }

  const Kernels& kernels_;
  const std::vector<float>& input_scales_;
  int rows_;
  int columns_;
  Memory values_;
  Memory scales_;
};

/// Rows that several matrices may read. They are quantised once for all that have the same input scales.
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
