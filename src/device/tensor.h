#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "fovea/types/pixels.h"
#include "quant/tensor_view.h"

namespace fovea {

/// Whatever a device keeps behind a handle.
class DeviceData {
 public:
  virtual ~DeviceData() = default;
};

/// A float matrix on a device, usually with a row for each token. It never changes, so copies share it.
struct Tensor {
  std::shared_ptr<const DeviceData> data;
  int rows = 0;
  int columns = 0;

  explicit operator bool() const { return data != nullptr; }
};

struct MatrixDelta;

/// A weight matrix, packed as its device wants it.
struct Matrix {
  std::shared_ptr<const DeviceData> data;
  int outputs = 0;
  int inputs = 0;
  double bytes = 0;                 ///< that a matmul reads
  std::vector<MatrixDelta> deltas;  ///< of adapters, in the order in which they act

  explicit operator bool() const { return data != nullptr; }
  double elements() const { return static_cast<double>(outputs) * inputs; }
};

/// A WeightDelta on a device.
struct MatrixDelta {
  int adapter = 0;
  DeltaKind kind = DeltaKind::low_rank;
  Matrix down;    ///< what multiplies the input: a LoRA's first matrix, or all of a delta of full rank
  Matrix up;      ///< a LoRA's second
  Tensor values;  ///< [1, outputs], for a gain or a bias
};

/// Pixels on their way to a device: RGB row by row, from 0 to 255, in `bytes` or else in `floats`.
struct Tile {
  Size size;
  std::vector<std::uint8_t> bytes;
  std::vector<float> floats;
  Size masked;     ///< columns and rows of patches, at the right and the bottom, that hold only padding
  int frames = 1;  ///< of a clip, each of `size`, one after another in `bytes`
};

/// Tokens in one block of the KV cache.
constexpr int kKvBlockSize = 256;
constexpr int kLargestHead = 512;

struct HeadShape {
  int query_heads = 0;
  int key_heads = 0;    ///< divides query_heads
  int value_heads = 0;  ///< divides key_heads
  int size = 0;         ///< even, and a multiple of 16 if it is over 256

  bool operator==(const HeadShape&) const = default;
};

/// A paged KV cache: the keys and values of some layers, in numbered blocks. A block takes memory once it is
/// written to.
struct KvCache {
  std::shared_ptr<DeviceData> data;
  HeadShape heads;
  std::size_t block_bytes = 0;
};

}  // namespace fovea
