#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>

namespace fovea {

inline constexpr std::size_t kHugePage = std::size_t{2} << 20;

/// Reserves room in a string or a vector of bytes. Filling many megabytes of new memory is mostly page
/// faults, so it asks for huge pages.
template <typename Bytes>
void reserve_in_huge_pages(Bytes& bytes, std::size_t size) {
  bytes.reserve(size);
#ifdef MADV_HUGEPAGE
  void* start = bytes.data();
  if (std::align(kHugePage, kHugePage, start, size) != nullptr)
    madvise(start, size / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
}

}  // namespace fovea
