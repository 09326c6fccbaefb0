#include "faults/failing_heap.h"

#include <cxxabi.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <new>
#include <span>
#include <string_view>

#include "base/numbers.h"

namespace fovea::test {
namespace {

std::atomic<int> running_trial = 0;  // 0 for none
int trials = 0;
std::atomic<long> allocations_left = 0;
std::atomic<bool> is_lasting = false;
std::atomic<bool> has_failed = false;
std::array<void*, 24> failed_stack;
thread_local int starved_in_trial = 0;
thread_local int sparings = 0;

const char* symbol_at(void* address) {
  Dl_info info{};
  return dladdr(address, &info) != 0 && info.dli_sname != nullptr ? info.dli_sname : "?";
}

/// The destructor of a JSON tree makes a list of its children, and nothing can catch a failure of that.
/// The server's MemoryReserve is what keeps it from failing.
bool is_destroying_json() {
  std::array<void*, 10> stack{};
  return std::ranges::any_of(std::span(stack.data(), backtrace(stack.data(), stack.size())), [](void* frame) {
    return std::string_view(symbol_at(frame)).find("json_value7destroy") != std::string_view::npos;
  });
}

bool must_fail() {
  const int trial = running_trial;
  if (trial == 0 || sparings > 0) return false;
  if (starved_in_trial == trial) return !is_destroying_json();
  if (allocations_left-- != 0) return false;
  failed_stack = {};
  backtrace(failed_stack.data(), failed_stack.size());
  has_failed = true;
  if (is_lasting) starved_in_trial = trial;
  return !is_destroying_json();
}

}  // namespace

FailingHeap::FailingHeap(long allocation, Shortage shortage) {
  allocations_left = allocation;
  is_lasting = shortage == Shortage::lasting;
  has_failed = false;
  running_trial = ++trials;
}

FailingHeap::~FailingHeap() {
  running_trial = 0;
}

bool FailingHeap::has_struck() {
  return has_failed;
}

std::string FailingHeap::callers() {
  std::string names;
  for (void* frame : failed_stack) {
    char* name = abi::__cxa_demangle(symbol_at(frame), nullptr, nullptr, nullptr);
    if (name != nullptr) names.append(std::string_view(name).substr(0, 120)).append("\n");
    std::free(name);
  }
  return names;
}

Spared::Spared() {
  ++sparings;
}

Spared::~Spared() {
  --sparings;
}

void sweep(int stride, const std::function<void(long)>& attempt) {
  static std::atomic<long> current;
  std::set_terminate([] {
    running_trial = 0;
    std::fprintf(stderr, "terminated by allocation %ld, in\n%s", current.load(),
                 FailingHeap::callers().c_str());
    std::abort();
  });
  if (std::getenv("FOVEA_TEST_EVERY_ALLOCATION") != nullptr) stride = 1;
  for (current = 0; current == 0 || FailingHeap::has_struck(); current += stride) {
    attempt(current);
    ASSERT_FALSE(testing::Test::HasFailure()) << "allocation " << current << ", in\n"
                                              << FailingHeap::callers();
  }
  EXPECT_GT(current, stride) << "nothing was made to fail";
  std::printf("%ld allocations, in steps of %d\n", current - stride, stride);
}

}  // namespace fovea::test

// The library's operator delete calls free, and its other forms of operator new call these.
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  const auto multiple = static_cast<std::size_t>(alignment);
  void* block =
      fovea::test::must_fail() ? nullptr : std::aligned_alloc(multiple, fovea::round_up(bytes + 1, multiple));
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void* operator new(std::size_t bytes) {
  return operator new (bytes, std::align_val_t{alignof(std::max_align_t)});
}

extern "C" void* __real_mmap(void*, std::size_t, int, int, int, off_t);

extern "C" void* __wrap_mmap(void* address, std::size_t bytes, int access, int flags, int file,
                             off_t offset) {
  if ((flags & MAP_ANONYMOUS) == 0 || !fovea::test::must_fail())
    return __real_mmap(address, bytes, access, flags, file, offset);
  errno = ENOMEM;
  return MAP_FAILED;
}
