#include "device/ggml/heap.h"

#include <algorithm>

#include "base/numbers.h"

namespace fovea::ggml {
namespace {

// Small tensors share slabs; one of a quarter of this or more gets its own.
constexpr std::size_t kSharedSlabBytes = std::size_t{16} << 20;

}  // namespace

Stored Heap::take(ggml_type type, std::int64_t rows, std::int64_t columns) {
  return backend_->guarded([&] {
    ggml_backend_buffer_type_t buffer_type = backend_->buffer_type();
    auto tensor =
        std::make_unique<ggml_tensor>(*ggml_new_tensor_2d(make_context(1).get(), type, columns, rows));
    const std::size_t bytes =
        round_up(std::max<std::size_t>(1, ggml_backend_buft_get_alloc_size(buffer_type, tensor.get())),
                 ggml_backend_buft_get_alignment(buffer_type));
    const auto [slab, offset] = place(bytes);
    Stored stored(tensor.release(),
                  [heap = shared_from_this(), &home = *slab, at = offset, bytes](ggml_tensor* released) {
                    const std::unique_ptr<ggml_tensor> owned(released);
                    heap->give_back(home, at, bytes);
                  });
    char* base = static_cast<char*>(ggml_backend_buffer_get_base(slab->buffer.get()));
    if (ggml_backend_tensor_alloc(slab->buffer.get(), stored.get(), base + offset) != GGML_STATUS_SUCCESS)
      backend_->fail_out_of_memory();
    return stored;
  });
}

void Heap::reserve(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  backend_->guarded([&] {
    for (Slab& slab : slabs_) slab.is_kept = false;
    drop_empty_slabs();
    const std::size_t largest = ggml_backend_buft_get_max_size(backend_->buffer_type());
    for (std::size_t missing = most_used_ - used_ + bytes; missing > 0; missing -= std::min(missing, largest))
      add_slab(std::min(missing, largest)).is_kept = true;
  });
}

void Heap::trim() {
  const std::lock_guard lock(mutex_);
  backend_->guarded([&] { drop_empty_slabs(); });
}

std::size_t Heap::bytes() const {
  const std::lock_guard lock(mutex_);
  return held_;
}

Heap::Slab& Heap::add_slab(std::size_t bytes) {
  ggml_backend_buffer_ptr buffer(ggml_backend_buft_alloc_buffer(backend_->buffer_type(), bytes));
  if (!buffer) backend_->fail_out_of_memory();
  ggml_backend_buffer_set_usage(buffer.get(), usage_);
  bytes = ggml_backend_buffer_get_size(buffer.get());
  held_ += bytes;
  return slabs_.emplace_back(Slab{std::move(buffer), {{0, bytes}}});
}

void Heap::drop_empty_slabs() {
  slabs_.remove_if([&](const Slab& slab) {
    const std::size_t bytes = ggml_backend_buffer_get_size(slab.buffer.get());
    if (slab.is_kept || slab.gaps.empty() || slab.gaps.begin()->second < bytes) return false;
    held_ -= bytes;
    return true;
  });
}

std::pair<Heap::Slab*, std::size_t> Heap::place(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  const auto fits = [&](const auto& gap) { return gap.second >= bytes; };
  const auto found =
      std::ranges::find_if(slabs_, [&](const Slab& slab) { return std::ranges::any_of(slab.gaps, fits); });
  Slab* slab = found != slabs_.end() ? &*found : nullptr;
  if (slab == nullptr) {
    drop_empty_slabs();
    slab = &add_slab(bytes < kSharedSlabBytes / 4 ? kSharedSlabBytes : bytes);
  }
  const auto [offset, size] = *std::ranges::find_if(slab->gaps, fits);
  if (size > bytes) slab->gaps.emplace(offset + bytes, size - bytes);
  slab->gaps.erase(offset);
  most_used_ = std::max(most_used_, used_ += bytes);
  return {slab, offset};
}

void Heap::give_back(Slab& slab, std::size_t offset, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  used_ -= bytes;
  if (const auto after = slab.gaps.extract(offset + bytes)) bytes += after.mapped();
  const auto next = slab.gaps.lower_bound(offset);
  if (next != slab.gaps.begin() && std::prev(next)->first + std::prev(next)->second == offset) {
    std::prev(next)->second += bytes;
  } else {
    slab.gaps.emplace(offset, bytes);
  }
}

}  // namespace fovea::ggml
