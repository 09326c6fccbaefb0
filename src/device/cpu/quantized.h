#pragma once

#include <array>
#include <cstring>

#include "base/recycling.h"
#include "device/cpu/packed_matrix.h"
#include "device/cpu/row_ops.h"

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
    if (form_.is_for_segments()) return;
    values_ = take(block_bytes());
    scales_ = take(sizeof(float));
  }

  int rows() const { return rows_; }
  bool suits(const Matrix& reader) const { return packed(reader).form == form_; }

  std::byte* values(int row, int block) const { return values_.get() + index(row, block) * block_bytes(); }
  float* scales(int row, int block) const { return as<float>(scales_) + index(row, block); }

  const ByteBlock* bytes(int row, DataType weights) const {
    return as<ByteBlock>(layout_of(weights).is_k() ? with_block_scales_ : with_run_scales_) + row;
  }

  void set(int row, int block, const float* in) const {
    const int first = block * kBlock;
    int count = std::min(kBlock, columns_ - first);
    if (with_block_scales_)
      kernels_.quantize_bytes(in, count, kBlock, as<ByteBlock>(with_block_scales_)[index(row, block)]);
    if (with_run_scales_)
      kernels_.quantize_bytes(in, count, kRunInputs, as<ByteBlock>(with_run_scales_)[index(row, block)]);
    if (form_.is_for_segments()) return;

    alignas(64) std::array<float, kBlock> scaled;
    if (!form_.scales.empty()) {
      kernels_.epilogue({.sums = in, .factors = &form_.scales[first], .out = scaled.data(), .count = count});
      in = scaled.data();
    }
    if (form_.is_rotated()) {
      if (const int padded = round_up(count, kStretch); padded > count) {
        std::memmove(scaled.data(), in, sizeof(float) * count);
        std::fill(scaled.begin() + count, scaled.begin() + padded, 0.0F);
        in = scaled.data();
        count = padded;
      }
      kernels_.rotate(in, count, scaled.data());
      in = scaled.data();
    }
    if (form_.format == Format::bytes) {
      *scales(row, block) = kernels_.round_byte_inputs(in, count, values(row, block));
      return;
    }
    auto* shorts = reinterpret_cast<std::int16_t*>(values(row, block));
    *scales(row, block) = kernels_.quantize(in, count, kOperandLimits, shorts);
    std::fill(shorts + count, shorts + round_up(count, kDepthStep), 0);
  }

 private:
  int block_bytes() const { return left_size(form_.format) * kBlock; }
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
  /// `norm` is optional, and applied to each row on its way.
  Input(Tensor x, int first_row, int rows, const Norm* norm = nullptr)
      : x_(std::move(x)), first_row_(first_row), rows_(rows), norm_(norm) {}
  /// Only for the matrices that `quantized` suits.
  explicit Input(Quantized quantized) : rows_(quantized.rows()), forms_{std::move(quantized)} {}

  int rows() const { return rows_; }

  Quantized read_by(const Context& context, const Matrix& reader) {
    for (const Quantized& form : forms_) {
      if (form.suits(reader)) return form;
    }
    const Quantized& form = forms_.emplace_back(context, rows_, reader);
    context.for_rows(rows_, x_.columns, [&](int row) {
      const float* in = floats(x_).row(first_row_ + row);
      if (norm_ != nullptr) {
        std::vector<float>& normalised = thread_scratch<std::vector<float>>();
        if (std::ssize(normalised) < x_.columns) normalised.resize(x_.columns);
        norm_row(context.kernels, *norm_, in, x_.columns, normalised.data());
        in = normalised.data();
      }
      for (int column = 0; column < x_.columns; column += kBlock) form.set(row, column / kBlock, in + column);
    });
    return form;
  }

 private:
  Tensor x_;
  int first_row_ = 0;
  int rows_;
  const Norm* norm_ = nullptr;
  ScratchVector<Quantized> forms_;
};

}  // namespace fovea::cpu
