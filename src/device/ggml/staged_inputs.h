#pragma once

#include <cstddef>
#include <deque>
#include <vector>

#include "device/ggml/heap.h"

namespace fovea::ggml {

/// Collects a step's inputs on the host, and sends them to the device as one upload.
class StagedInputs {
 public:
  /// The tensor has no address until send().
  Stored add(Backend& backend, ggml_type type, int rows, int columns, const void* values);
  /// Returns the memory that holds them all, or null if there are none. It does nothing a second time.
  Stored send(Backend& backend, Heap& heap);

  bool holds(const Stored& tensor) const {
    return !tensor.owner_before(block_) && !block_.owner_before(tensor);
  }

 private:
  struct Block {
    std::deque<ggml_tensor> tensors;
    Stored memory;
  };

  std::shared_ptr<Block> block_ = std::make_shared<Block>();
  std::vector<std::size_t> offsets_;
  std::vector<std::byte> bytes_;
};

}  // namespace fovea::ggml
