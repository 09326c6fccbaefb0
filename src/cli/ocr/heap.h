#pragma once

// glibc keeps what each thread has freed, and a long run has many threads that each held a whole page.

#include <cstdlib>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace fovea::cli {

/// From now on, the memory of a picture goes back to the system when it is freed.
inline void map_large_blocks() {
#ifdef __GLIBC__
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
#endif
}

/// Returns the free space between smaller allocations to the system.
inline void release_free_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace fovea::cli
