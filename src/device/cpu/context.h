#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>

#include "base/numbers.h"
#include "base/task_log.h"
#include "base/thread_pool.h"
#include "device/cpu/kernels.h"
#include "device/cpu/memory.h"
#include "device/tensor.h"

namespace fovea::cpu {

/// What a Tensor is on the CPU: float rows, possibly part of wider ones.
struct Floats final : DeviceData {
  float* first = nullptr;
  std::ptrdiff_t stride = 0;
  std::shared_ptr<const void> owner;  ///< null if the values lie behind this struct, in its own allocation

  float* row(int index) const { return first + index * stride; }
};

inline const Floats& floats(const Tensor& tensor) {
  return static_cast<const Floats&>(*tensor.data);
}

inline Tensor tensor_in(std::shared_ptr<const void> owner, float* first, std::ptrdiff_t stride, int rows,
                        int columns) {
  auto data = std::make_shared<Floats>();
  data->first = first;
  data->stride = stride;
  data->owner = std::move(owner);
  return {std::move(data), rows, columns};
}

/// A view of the memory of `x`, from one of its values on.
inline Tensor view(const Tensor& x, int row, int column, std::ptrdiff_t stride, int rows, int columns) {
  return tensor_in(x.data, floats(x).row(row) + column, stride, rows, columns);
}

/// Null for an absent tensor.
inline const float* optional_at(const Tensor& tensor, int row, int column) {
  return tensor ? floats(tensor).row(row) + column : nullptr;
}

/// Pads the rows that Kernels::quantize wrote with zeros, and returns their depth.
inline int pad_rows(std::int16_t* first, int rows, int count, int multiple = kDepthStep) {
  const int depth = round_up(count, multiple);
  for (int r = 0; r < rows && depth > count; ++r)
    std::fill_n(first + r * kQuantBlock + count, depth - count, 0);
  return depth;
}

inline void prefetch_floats(const float* first, int count) {
  for (int i = 0; i < count; i += kLineBytes / sizeof(float)) __builtin_prefetch(first + i);
}

/// What every operation works with.
struct CpuContext {
  const Kernels& kernels;
  std::shared_ptr<ThreadPool> pool;
  std::shared_ptr<BufferPool> buffers = std::make_shared<BufferPool>();

  /// Recurrent states all have one size and may live long, so none takes a larger activation's buffer.
  std::shared_ptr<BufferPool> states = std::make_shared<BufferPool>();

  Tensor allocate(int rows, int columns) const { return allocate_from(*buffers, rows, columns); }

  static Tensor allocate_from(BufferPool& source, int rows, int columns) {
    // One allocation for both: a small model's decode step makes hundreds of tensors.
    static_assert(sizeof(Floats) <= kLineBytes);
    const Memory memory = source.take(kLineBytes + sizeof(float) * rows * columns);
    auto* data = new (memory.get()) Floats;
    data->first = reinterpret_cast<float*>(memory.get() + kLineBytes);
    data->stride = columns;
    return {{memory, data}, rows, columns};
  }

  /// Calls body(row) for each row, in a few tasks for each thread, but none too small to be worth a hand-off.
  /// `columns` is a row's cost, counted in values copied.
  template <typename Body>
  void for_rows(int rows, int columns, const Body& body) const {
    constexpr int kFewestValues = 8192;
    constexpr int kMostValues = 32768;
    const int step = std::clamp(rows / (4 * pool->threads()), divide_up(kFewestValues, columns),
                                divide_up(kMostValues, columns));
    pool->run(divide_up(rows, step), [&](int task) {
      for (int row = task * step; row < std::min(rows, (task + 1) * step); ++row) body(row);
    });
  }
};

/// This thread's own T, for use within one task. It is too large for a stack.
template <typename T>
T& thread_scratch() {
  thread_local const std::unique_ptr<T> scratch = std::make_unique<T>();
  return *scratch;
}

}  // namespace fovea::cpu
