#include "device/cpu/machine_limits.h"

#include <algorithm>
#include <atomic>

#include "base/stopwatch.h"
#include "device/cpu/memory.h"

namespace fovea::cpu {
namespace {

/// `work` does one thread's share and returns how much that was.
template <typename Work>
double best_rate(ThreadPool& pool, const Work& work) {
  double best = 0;
  for (const Stopwatch all_trials; all_trials.seconds() < 0.5;) {
    std::atomic<double> done = 0;
    const Stopwatch trial;
    pool.run(pool.threads(), [&](int thread) { done += work(thread); });
    best = std::max(best, done / trial.seconds());
  }
  return best;
}

}  // namespace

MachineLimits measure_limits(const Kernels& kernels, ThreadPool& pool) {
  MachineLimits limits;
  const auto operations_per_second = [&](IntFormat format) {
    return 2 * best_rate(pool, [&](int) { return kernels.multiply_in_registers(format, 4'000'000); });
  };
  limits.int16_operations_per_second = operations_per_second(IntFormat::int16);
  limits.int8_operations_per_second = operations_per_second(IntFormat::int8);

  // Larger than a last-level cache.
  constexpr std::size_t kValues = (std::size_t{512} << 20) / sizeof(float);
  const Memory memory = map_memory(kValues * sizeof(float));
  const std::size_t share = kValues / pool.threads() / kQuantBlock * kQuantBlock;
  pool.run(pool.threads(), [&](int thread) { std::fill_n(as<float>(memory) + thread * share, share, 1.0F); });
  limits.memory_bytes_per_second = best_rate(pool, [&](int thread) {
    kernels.sum(as<float>(memory) + thread * share, share);
    return static_cast<double>(share * sizeof(float));
  });
  return limits;
}

}  // namespace fovea::cpu
