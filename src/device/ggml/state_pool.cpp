#include "device/ggml/state_pool.h"

#include <algorithm>

#include "base/error.h"
#include "base/numbers.h"
#include "device/ggml/row_ops.h"

namespace fovea::ggml {

struct StatePool::Slot final : DeviceData {
  ~Slot() override {
    if (!pool) return;
    const std::lock_guard lock(pool->mutex_);
    pool->free_.push_back(index);
  }

  std::shared_ptr<StatePool> pool;
  int index = 0;
};

void StatePool::reserve(GraphRecorder& recorder, int states) {
  if (states <= capacity_) return;
  std::vector<Tensor> grown;
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    const Stored stored = heap_->take(GGML_TYPE_F32, states + 1, widths_[i]);
    clear_rows(recorder.backend(), *stored, 0, 1);
    grown.push_back(GraphRecorder::wrap(stored));
    if (capacity_ == 0) continue;
    recorder.record({}, {parts_[i], slice_rows(recorder, grown[i], 0, capacity_ + 1)},
                    [](const OpInputs& op) { return ggml_cpy(op.context, op.in[0], op.in[1]); });
  }
  // At once, so that only one layer has two copies, and a failure loses nothing.
  if (capacity_ > 0) recorder.compute();
  const std::lock_guard lock(mutex_);
  free_.reserve(states);
  while (capacity_ < states) free_.push_back(++capacity_);
  parts_ = std::move(grown);
}

void StatePool::make_room(GraphRecorder& recorder, int states) {
  constexpr int kGrowthStep = 8;
  std::unique_lock lock(mutex_);
  const int missing = states - static_cast<int>(free_.size());
  lock.unlock();
  if (missing > 0) reserve(recorder, capacity_ + round_up(missing, kGrowthStep));
}

std::shared_ptr<const DeviceData> StatePool::take() {
  auto slot = std::make_shared<Slot>();
  const std::lock_guard lock(mutex_);
  // By taking the lowest, all layers choose alike, and share one upload of their indices.
  std::iter_swap(std::ranges::min_element(free_), free_.end() - 1);
  slot->index = free_.back();
  slot->pool = shared_from_this();
  free_.pop_back();
  return slot;
}

int StatePool::slot_of(const Tensor& state) const {
  if (!state) return 0;
  const auto* slot = dynamic_cast<const Slot*>(state.data.get());
  if (slot == nullptr || slot->pool.get() != this) fail("a recurrent state is not from this layer");
  return slot->index;
}

Tensor StatePool::read(GraphRecorder& recorder, int part, const Tensor& slots) const {
  return take_rows(recorder, parts_[part], slots);
}

void StatePool::write(GraphRecorder& recorder, int part, const Tensor& slots, const Tensor& rows) const {
  recorder.record({}, {parts_[part], rows, slots},
                  [](const OpInputs& op) { return ggml_set_rows(op.context, op.in[0], op.in[1], op.in[2]); });
}

}  // namespace fovea::ggml
