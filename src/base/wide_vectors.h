#pragma once

namespace fovea {

#ifdef __x86_64__
template <typename Work>
[[gnu::target("avx2"), gnu::flatten]] auto run_with_avx2(const Work& work) {
  return work();
}
#endif

/// Calls `work`, as compiled for AVX2 if the processor has that. It is for plain loops that the compiler
/// vectorises, which gives the same bits at any width.
template <typename Work>
auto with_wide_vectors(const Work& work) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return run_with_avx2(work);
#endif
  return work();
}

}  // namespace fovea
