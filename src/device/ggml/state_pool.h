#pragma once

#include <mutex>
#include <vector>

#include "device/ggml/recorder.h"

namespace fovea::ggml {

/// The recurrent states of one layer. A state is a *slot*: the same row of each of a few matrices. Ops reach
/// it by an uploaded index, so a graph serves any states in any order.
class StatePool : public std::enable_shared_from_this<StatePool> {
 public:
  /// `widths` has the floats in each part of a state.
  StatePool(std::shared_ptr<Heap> heap, std::vector<int> widths)
      : heap_(std::move(heap)), widths_(std::move(widths)), parts_(widths_.size()) {}

  /// Grows to hold this many states, and keeps those that it has. It may compute what has been recorded.
  void reserve(GraphRecorder& recorder, int states);
  /// The same for this many more than are in use.
  void make_room(GraphRecorder& recorder, int states);

  /// A handle to a free slot, of which there must be one. Any thread may drop it.
  std::shared_ptr<const DeviceData> take();
  /// An absent state has the slot that holds zeros.
  int slot_of(const Tensor& state) const;

  /// A row for each of `slots`, which are indices on the device.
  Tensor read(GraphRecorder& recorder, int part, const Tensor& slots) const;
  void write(GraphRecorder& recorder, int part, const Tensor& slots, const Tensor& rows) const;

 private:
  struct Slot;

  std::shared_ptr<Heap> heap_;
  std::vector<int> widths_;
  std::vector<Tensor> parts_;
  int capacity_ = 0;  ///< slots count from 1
  std::mutex mutex_;
  std::vector<int> free_;  ///< it has room for all, so that freeing a slot cannot throw
};

}  // namespace fovea::ggml
