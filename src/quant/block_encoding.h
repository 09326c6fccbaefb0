#pragma once

// Quantisation to F32, F16, BF16, Q8_0, Q5_0, Q5_1, Q4_K, Q5_K and Q6_K. block_fitting.h chooses the scales
// of the K-quants, and blocks.h dequantises every type of data_type.h.

#include "quant/tensor_view.h"

namespace fovea {

class ThreadPool;

/// `count` is whole blocks. Fails on a value that the type cannot hold.
void encode_values(DataType type, const float* in, int count, std::byte* out);

/// A few megabytes, and whole blocks of every type.
inline constexpr std::size_t kPieceValues = std::size_t{1} << 21;

/// Counting row after row, encodes kPieceValues values from `first`, which is a multiple of that, or as many
/// as are left. Values that have the type already are copied. It releases their file pages. `pool` may be
/// null.
void encode_piece(const TensorView& values, std::size_t first, DataType type, std::byte* out,
                  ThreadPool* pool);

/// The same values in another type, in memory of their own. It releases the file pages behind `values`.
/// `pool` may be null.
TensorView converted(const TensorView& values, DataType type, ThreadPool* pool);

}  // namespace fovea
