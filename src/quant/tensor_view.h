#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "quant/data_type.h"

namespace fovea {

class Fp8Matrix;
class MappedFile;

using RowReader = std::function<void(int row, float* out)>;

/// Stored numbers seen as a matrix, without copying them. `data` need not be aligned.
struct TensorView {
  const std::byte* data = nullptr;
  DataType type = DataType::f32;
  int rows = 0;
  int columns = 0;
  std::size_t row_bytes = 0;               ///< from one row to the next
  std::shared_ptr<const MappedFile> file;  ///< keeps `data` alive; null if `bytes` or the caller does
  std::shared_ptr<const std::vector<std::byte>> bytes;
  RowReader reader;  ///< in place of `data`, for values that a device holds; they can be read but not sliced
  /// In place of `data`, for F32 values that are dequantised as they are read. Call with_data() before row().
  std::shared_ptr<const Fp8Matrix> fp8;

  static TensorView of_floats(const float* values, int row_count, int column_count);

  static TensorView of_fp8(Fp8Matrix matrix);

  /// Keeps `values` alive.
  static TensorView owning(std::vector<std::byte> values, DataType value_type, int row_count,
                           int column_count);

  /// For a tensor of which only the header has been read.
  static TensorView placeholder(DataType value_type, int row_count, int column_count);

  const std::byte* row(int index) const { return data + static_cast<std::size_t>(index) * row_bytes; }

  /// Rows first, first + step, ...: one part of a fused matrix.
  TensorView slice_rows(int first, int count, int step = 1) const;

  /// The view itself, or if it is of FP8 values, a copy in F32.
  TensorView with_data() const;

  void read_row(int index, float* out) const;
  std::vector<float> to_floats() const;

  /// Lets the system drop the file pages behind this view. They are read again if touched.
  void release_pages() const;
};

}  // namespace fovea
