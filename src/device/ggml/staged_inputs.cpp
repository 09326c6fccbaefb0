#include "device/ggml/staged_inputs.h"

#include <algorithm>
#include <cstring>

#include "base/numbers.h"

namespace fovea::ggml {

Stored StagedInputs::add(Backend& backend, ggml_type type, int rows, int columns, const void* values) {
  constexpr std::size_t kLeastAlignment = 256;
  ggml_tensor& tensor =
      block_->tensors.emplace_back(*ggml_new_tensor_2d(make_context(1).get(), type, columns, rows));
  const std::size_t alignment =
      std::max(kLeastAlignment, ggml_backend_buft_get_alignment(backend.buffer_type()));
  const std::size_t offset = offsets_.emplace_back(bytes_.size());
  bytes_.resize(offset + round_up(ggml_nbytes(&tensor), alignment));
  std::memcpy(bytes_.data() + offset, values, ggml_nbytes(&tensor));
  return {block_, &tensor};
}

Stored StagedInputs::send(Backend& backend, Heap& heap) {
  if (block_->memory || bytes_.empty()) return block_->memory;
  const Stored memory = heap.take(GGML_TYPE_I8, 1, std::ssize(bytes_));
  backend.guarded([&] { ggml_backend_tensor_set(memory.get(), bytes_.data(), 0, bytes_.size()); });
  for (auto offset = offsets_.begin(); ggml_tensor & tensor : block_->tensors) {
    tensor.buffer = memory->buffer;
    tensor.data = static_cast<char*>(memory->data) + *offset++;
    tensor.extra = memory->extra;
  }
  return block_->memory = memory;
}

}  // namespace fovea::ggml
