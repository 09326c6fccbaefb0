#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <span>

#include "base/numbers.h"

namespace fovea::test {

/// Zeroed values that end at an inaccessible page, so that a kernel which overruns them crashes the test.
template <typename T>
class Guarded : public std::span<T> {
 public:
  explicit Guarded(std::size_t count) {
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    bytes_ = round_up(count * sizeof(T), page) + page;
    mapping_ =
        static_cast<char*>(mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    char* guard = mapping_ + bytes_ - page;
    mprotect(guard, page, PROT_NONE);
    std::span<T>::operator=({reinterpret_cast<T*>(guard) - count, count});
  }
  explicit Guarded(std::span<const T> values) : Guarded(values.size()) {
    std::ranges::copy(values, this->begin());
  }
  ~Guarded() { munmap(mapping_, bytes_); }
  Guarded(const Guarded&) = delete;
  Guarded& operator=(const Guarded&) = delete;

 private:
  char* mapping_;
  std::size_t bytes_;
};

}  // namespace fovea::test
