#pragma once

#include <atomic>
#include <boost/asio/post.hpp>
#include <cstddef>
#include <utility>

namespace fovea::server {

/// Calls the I/O thread from any other without allocating, so that a handler that has run out of memory can
/// still end. Rings that come before the answer count as one.
class Doorbell {
 public:
  /// `answer` must keep the doorbell alive.
  template <typename Answer>
  void ring(const auto& executor, Answer answer) {
    if (!is_ringing_.exchange(true)) boost::asio::post(executor, Call<Answer>{this, std::move(answer)});
  }

 private:
  static constexpr std::size_t kRoomBytes = 256;

  /// Asio allocates once for each call, and frees that before it makes the call.
  template <typename T>
  struct Allocator {
    using value_type = T;

    explicit Allocator(void* place) : room(place) {}
    template <typename Other>
    Allocator(const Allocator<Other>& other) : room(other.room) {}

    T* allocate(std::size_t) {
      static_assert(sizeof(T) <= kRoomBytes);
      return static_cast<T*>(room);
    }
    void deallocate(T*, std::size_t) {}
    bool operator==(const Allocator&) const = default;

    void* room;
  };

  template <typename Answer>
  struct Call {
    using allocator_type = Allocator<void>;

    allocator_type get_allocator() const noexcept { return allocator_type(bell->room_); }
    void operator()() {
      bell->is_ringing_ = false;
      answer();
    }

    Doorbell* bell;
    Answer answer;
  };

  std::atomic<bool> is_ringing_ = false;
  alignas(std::max_align_t) std::byte room_[kRoomBytes];
};

}  // namespace fovea::server
