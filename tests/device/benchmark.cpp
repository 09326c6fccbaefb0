// Times the CPU device's heavy operations at the sizes of real models.

#include <benchmark/benchmark.h>

#include <numeric>
#include <random>

#include "base/machine.h"
#include "base/thread_pool.h"
#include "device/devices.h"
#include "random_blocks.h"

namespace fovea {
namespace {

Device& device(bool is_fast = false) {
  static const auto pool = std::make_shared<ThreadPool>(usable_cores());
  static const std::unique_ptr<Device> exact = open_cpu(pool);
  static const std::unique_ptr<Device> fast = open_cpu(pool, Precision::fast);
  return is_fast ? *fast : *exact;
}

Rows random_rows(std::int64_t rows, std::int64_t columns) {
  std::minstd_rand random(1);
  Rows result{static_cast<int>(columns), std::vector<float>(rows * columns)};
  for (float& value : result.values) value = std::uniform_real_distribution<float>(-1, 1)(random);
  return result;
}

void count_multiply_adds(benchmark::State& state, double each) {
  state.counters["op"] = {2 * each, benchmark::Counter::kIsIterationInvariantRate};
}

void linear(benchmark::State& state) {
  const Tensor x = device().upload(view_of(random_rows(state.range(0), state.range(2))));
  const Rows weight = random_rows(state.range(1), state.range(2));
  const TensorView view = view_of(weight);
  Device& cpu = device(state.range(3) != 0);
  const Linear layer{cpu.pack_with_tolerance({&view, 1}, Tolerance::high)};
  while (state.KeepRunning()) cpu.linear(x, layer, {});
  count_multiply_adds(state, x.rows * layer.weight.elements());
}

void quantized_linear(benchmark::State& state) {
  const TypeInfo& type = kTypes.at(state.range(0));
  const Tensor x = device().upload(view_of(random_rows(state.range(1), state.range(3))));
  const TensorView weight = test::random_blocks(type.type, static_cast<int>(state.range(2)), x.columns);
  const Linear layer{device().pack({&weight, 1})};
  while (state.KeepRunning()) device().linear(x, layer, {});
  count_multiply_adds(state, x.rows * layer.weight.elements());
  state.SetBytesProcessed(state.iterations() * static_cast<std::int64_t>(layer.weight.bytes));
  state.SetLabel(std::string(type.name));
}

void quantized_sizes(benchmark::internal::Benchmark* benchmark) {
  for (const TypeInfo& type : kTypes) {
    if (!is_quantized(type.type)) continue;
    for (const auto& [rows, outputs] : {std::pair(512, 6144), {8, 131072}, {4, 131072}, {1, 131072}}) {
      benchmark->Args({static_cast<int>(type.type), rows, outputs, 2048});
    }
  }
}

void attention(benchmark::State& state) {
  const AttentionSpan span{static_cast<int>(state.range(0)), static_cast<int>(state.range(0))};
  const auto count = static_cast<int>(state.range(1));
  const HeadShape heads{count, count, count, static_cast<int>(state.range(2))};
  const Tensor x = device().upload(view_of(random_rows(span.rows, std::int64_t{count} * heads.size)));
  while (state.KeepRunning()) device().attention(x, x, x, heads, {&span, 1});
  count_multiply_adds(state, 2.0 * span.rows * span.keys * x.columns);
}

/// One decode step over a full Falcon-OCR page, in every layer.
void cached_attention(benchmark::State& state) {
  constexpr int kLayers = 22;
  constexpr Visible kVisible{0, 6543};
  KvCache cache = device().make_cache(kLayers, {16, 16, 8, 64});
  std::vector<int> pages(kVisible.last / kKvBlockSize + 1);
  std::iota(pages.begin(), pages.end(), 0);
  const Tensor k = device().upload(view_of(random_rows(kVisible.last + 1, 1024)));
  const CacheWrite write{pages, 0, k.rows};
  for (int layer = 0; layer < kLayers; ++layer) {
    device().write_cache(cache, layer, k, device().columns(k, 0, 512), {&write, 1});
  }
  const Tensor q = device().upload(view_of(random_rows(1, 1024)));
  const CacheRead read{pages, {&kVisible, 1}};
  while (state.KeepRunning()) {
    for (int layer = 0; layer < kLayers; ++layer) device().cached_attention(cache, layer, q, {}, {&read, 1});
  }
  state.SetBytesProcessed(state.iterations() * kLayers * k.rows * (1024 + 512) * 2);
}

BENCHMARK(cached_attention)->Unit(benchmark::kMillisecond)->UseRealTime();
BENCHMARK(linear)
    ->ArgNames({"rows", "outputs", "inputs", "fast"})
    ->ArgsProduct({{1024}, {3072}, {768}, {0, 1}})
    ->ArgsProduct({{1024}, {768}, {3072}, {0, 1}})
    ->ArgsProduct({{512}, {9216}, {3072}, {0, 1}})
    ->ArgsProduct({{1}, {32064}, {3072}, {0, 1}})
    ->Unit(benchmark::kMillisecond)
    ->UseRealTime();
BENCHMARK(quantized_linear)
    ->ArgNames({"type", "rows", "outputs", "inputs"})
    ->Apply(quantized_sizes)
    ->Unit(benchmark::kMillisecond)
    ->UseRealTime();
BENCHMARK(attention)
    ->ArgNames({"rows", "heads", "size"})
    ->Args({1024, 12, 64})
    ->Args({4096, 4, 64})
    ->Args({1024, 16, 72})
    ->Unit(benchmark::kMillisecond)
    ->UseRealTime();

}  // namespace
}  // namespace fovea

BENCHMARK_MAIN();
