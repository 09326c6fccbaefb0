#include "device/ggml/heap.h"

#include <algorithm>

#include "base/numbers.h"

namespace fovea::ggml {
namespace {

// Small tensors share blocks; one of a quarter of this or more gets its own.
constexpr std::size_t kSharedBlockBytes = std::size_t{16} << 20;

}  // namespace

Stored Heap::take(ggml_type type, std::int64_t rows, std::int64_t columns) {
  return backend_->guarded([&] {
    ggml_backend_buffer_type_t buffer_type = backend_->buffer_type();
    auto tensor =
        std::make_unique<ggml_tensor>(*ggml_new_tensor_2d(make_context(1).get(), type, columns, rows));
    const std::size_t bytes =
        round_up(std::max<std::size_t>(1, ggml_backend_buft_get_alloc_size(buffer_type, tensor.get())),
                 ggml_backend_buft_get_alignment(buffer_type));
    const auto [block, offset] = place(bytes);
    Stored stored(tensor.release(),
                  [heap = shared_from_this(), &home = *block, at = offset, bytes](ggml_tensor* released) {
                    const std::unique_ptr<ggml_tensor> owned(released);
                    heap->give_back(home, at, bytes);
                  });
    char* base = static_cast<char*>(ggml_backend_buffer_get_base(block->buffer.get()));
    if (ggml_backend_tensor_alloc(block->buffer.get(), stored.get(), base + offset) != GGML_STATUS_SUCCESS)
      backend_->fail_out_of_memory();
    return stored;
  });
}

void Heap::reserve(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  backend_->guarded([&] {
    for (Block& block : blocks_) block.is_kept = false;
    drop_empty_blocks();
    const std::size_t largest = ggml_backend_buft_get_max_size(backend_->buffer_type());
    for (std::size_t missing = most_used_ - used_ + bytes; missing > 0; missing -= std::min(missing, largest))
      add_block(std::min(missing, largest)).is_kept = true;
  });
}

void Heap::trim() {
  const std::lock_guard lock(mutex_);
  backend_->guarded([&] { drop_empty_blocks(); });
}

std::size_t Heap::bytes() const {
  const std::lock_guard lock(mutex_);
  return held_;
}

Heap::Block& Heap::add_block(std::size_t bytes) {
  ggml_backend_buffer_ptr buffer(ggml_backend_buft_alloc_buffer(backend_->buffer_type(), bytes));
  if (!buffer) backend_->fail_out_of_memory();
  ggml_backend_buffer_set_usage(buffer.get(), usage_);
  bytes = ggml_backend_buffer_get_size(buffer.get());
  held_ += bytes;
  return blocks_.emplace_back(Block{std::move(buffer), {{0, bytes}}});
}

void Heap::drop_empty_blocks() {
  blocks_.remove_if([&](const Block& block) {
    const std::size_t bytes = ggml_backend_buffer_get_size(block.buffer.get());
    if (block.is_kept || block.gaps.empty() || block.gaps.begin()->second < bytes) return false;
    held_ -= bytes;
    return true;
  });
}

std::pair<Heap::Block*, std::size_t> Heap::place(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  const auto fits = [&](const auto& gap) { return gap.second >= bytes; };
  const auto found = std::ranges::find_if(
      blocks_, [&](const Block& block) { return std::ranges::any_of(block.gaps, fits); });
  Block* block = found != blocks_.end() ? &*found : nullptr;
  if (block == nullptr) {
    drop_empty_blocks();
    block = &add_block(bytes < kSharedBlockBytes / 4 ? kSharedBlockBytes : bytes);
  }
  const auto [offset, size] = *std::ranges::find_if(block->gaps, fits);
  if (size > bytes) block->gaps.emplace(offset + bytes, size - bytes);
  block->gaps.erase(offset);
  most_used_ = std::max(most_used_, used_ += bytes);
  return {block, offset};
}

void Heap::give_back(Block& block, std::size_t offset, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  used_ -= bytes;
  if (const auto after = block.gaps.extract(offset + bytes)) bytes += after.mapped();
  const auto next = block.gaps.lower_bound(offset);
  if (next != block.gaps.begin() && std::prev(next)->first + std::prev(next)->second == offset) {
    std::prev(next)->second += bytes;
  } else {
    block.gaps.emplace(offset, bytes);
  }
}

}  // namespace fovea::ggml
