#include "engine/state/block_pool.h"

#include <algorithm>
#include <bit>

#include "device/tensor.h"

namespace fovea {

int PagePool::first_needed_sheet(int group, int row) const {
  return windows_[group] == 0 ? 0 : std::max(0, row - windows_[group] + 1) / kKvBlockSize;
}

Page PagePool::take() {
  auto number = std::make_unique<int>();
  {
    const std::lock_guard lock(mutex_);
    if (returned_.empty()) {
      // Room for all, so that giving a page back cannot fail.
      returned_.reserve(std::bit_ceil(made_ + 1U));
      returned_.push_back(made_++);
    }
    std::ranges::pop_heap(returned_, std::greater());
    *number = returned_.back();
    returned_.pop_back();
  }
  return {number.release(), [pool = shared_from_this()](const int* released) {
            const std::unique_ptr<const int> owned(released);
            const std::lock_guard lock(pool->mutex_);
            pool->returned_.push_back(*owned);
            std::ranges::push_heap(pool->returned_, std::greater());
          }};
}

int PagePool::in_use() const {
  const std::lock_guard lock(mutex_);
  return made_ - static_cast<int>(returned_.size());
}

}  // namespace fovea
