#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "quant/data_type.h"

namespace fovea {

class Fp8Matrix;
class MappedFile;
struct WeightDelta;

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
  /// What adapters add to it. They follow its rows and columns through slices and reorderings.
  std::vector<WeightDelta> deltas;

  static TensorView of_floats(const float* values, int row_count, int column_count);

  static TensorView of_fp8(Fp8Matrix matrix);

  /// Keeps `values` alive.
  static TensorView owning(std::vector<std::byte> values, DataType value_type, int row_count,
                           int column_count);
  static TensorView copy_of(std::span<const float> values, int row_count);

  /// For a tensor of which only the header has been read.
  static TensorView placeholder(DataType value_type, int row_count, int column_count);

  const std::byte* row(int index) const { return data + static_cast<std::size_t>(index) * row_bytes; }

  /// Rows first, first + step, ...: one part of a fused matrix.
  TensorView slice_rows(int first, int count, int step = 1) const;

  /// The view itself, or if it is of FP8 values, a copy in F32.
  TensorView with_data() const;

  void read_row(int index, float* out) const;
  /// Fails if it has deltas, which would be lost.
  std::vector<float> to_floats() const;

  TensorView without_deltas() const;

  /// Lets the system drop the file pages behind this view. They are read again if touched.
  void release_pages() const;
};

/// How an adapter changes y = x * W^T + bias, where s is a row's scale for that adapter.
enum class DeltaKind : std::uint8_t {
  full_rank,  ///< y += s * x * up^T, for a matrix that was trained whole
  gain,       ///< y *= 1 + s * up, as in DoRA, before the bias is added
  low_rank,   ///< y += s * x * down^T * up^T, which is LoRA
  bias,       ///< y += s * up
};

/// One module of an adapter, and what a family's loader has done with the tensor that it changes.
struct AdapterModule {
  std::string name;
  std::string adapter;  ///< as messages call it
  bool is_read = false;
  bool is_packed = false;
  bool is_in_encoder = false;

  /// For a tensor that is used in another way than as the matrix of a matmul.
  [[noreturn]] void refuse() const;
};

struct WeightDelta {
  int adapter = 0;  ///< 0 is the checkpoint's own, and those that were loaded beside it count from 1
  DeltaKind kind = DeltaKind::low_rank;
  TensorView up;    ///< a row for each of the weight's
  TensorView down;  ///< [rank, the weight's columns], if it is of low rank
  std::shared_ptr<AdapterModule> module = std::make_shared<AdapterModule>();
};

}  // namespace fovea
