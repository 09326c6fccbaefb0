#pragma once

#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "device/ggml/backend.h"

namespace fovea::ggml {

/// A tensor that has its memory on the device, until the last copy goes. Any thread may drop one.
using Stored = std::shared_ptr<ggml_tensor>;

/// Device memory for tensors that outlive a graph. The lowest free place is always taken, so a decode step
/// that repeats finds its tensors at the same addresses.
class Heap : public std::enable_shared_from_this<Heap> {
 public:
  Heap(std::shared_ptr<Backend> backend, ggml_backend_buffer_usage usage)
      : backend_(std::move(backend)), usage_(usage) {}

  /// Its values are undefined.
  Stored take(ggml_type type, std::int64_t rows, std::int64_t columns);

  /// Keeps room for the most that has been in use at once, and `bytes` more, in place of any earlier reserve.
  void reserve(std::size_t bytes);

  /// Gives the device back what is neither in use nor reserved.
  void trim();

  /// Taken from the device.
  std::size_t bytes() const;

 private:
  struct Slab {
    ggml_backend_buffer_ptr buffer;
    std::map<std::size_t, std::size_t> gaps;  ///< sizes by offset
    bool is_kept = false;
  };

  Slab& add_slab(std::size_t bytes);
  void drop_empty_slabs();
  std::pair<Slab*, std::size_t> place(std::size_t bytes);
  void give_back(Slab& slab, std::size_t offset, std::size_t bytes);

  std::shared_ptr<Backend> backend_;
  ggml_backend_buffer_usage usage_;
  mutable std::mutex mutex_;
  std::list<Slab> slabs_;
  std::size_t held_ = 0;
  std::size_t used_ = 0;
  std::size_t most_used_ = 0;
};

}  // namespace fovea::ggml
