#include "device/levels.h"

#include "base/thread_pool.h"
#include "device/cpu/cpu_device.h"
#include "device/cpu/dispatch.h"
#include "device/cpu/kernels/matmul.h"
#include "device/cpu/kernels/plain_quads.h"
#include "device/cpu/kernels/quant_matmul.h"
#include "device/vnni_emulator.h"

namespace fovea::test {
namespace {

using SixteenInts = std::int32_t __attribute__((vector_size(64)));
using SixteenFloats = float __attribute__((vector_size(64)));

struct WideTiles : cpu::PlainPairs<SixteenInts>, cpu::PlainQuads<WideTiles, SixteenInts, SixteenFloats> {
  using Ints = SixteenInts;
  using Floats = SixteenFloats;
  static constexpr int kRows = 6;
  static constexpr int kPanels = 4;
  static constexpr int kWinogradRows = 2;
  static constexpr int kInt8Rows = 2;  // six, as on AVX-512, takes minutes to compile
  static constexpr int kInt8Panels = 2;

  static Ints add_crossed(Ints sum, Ints a0, Ints a1, Ints b0, Ints b1) {
    const auto add = [](Ints a, Ints b) {
      using Halves = cpu::VectorOf<std::uint16_t, Ints>;
      return reinterpret_cast<Ints>(reinterpret_cast<Halves>(a) + reinterpret_cast<Halves>(b));
    };
    return add_pairs(sum, add(a0, b1), add(a1, b0));
  }
};

}  // namespace

std::vector<const cpu::Kernels*> kernel_levels() {
  std::vector<const cpu::Kernels*> levels = cpu::supported_kernels();
  static cpu::Kernels wide = *levels.front();
  wide.name = "wide_tiles";
  wide.matmul = cpu::MatmulKernel<WideTiles>::run;
  wide.winograd = cpu::MatmulKernel<WideTiles>::winograd();
  wide.int8_sums = WideTiles::kInt8Sums;
  wide.quant_matmul = cpu::QuantMatmulKernel<WideTiles>::run;
  levels.push_back(&wide);
  if (std::getenv("FOVEA_TEST_EMULATE_VNNI") != nullptr) {
    if (const cpu::Kernels* emulated = emulate_avx_vnni()) levels.push_back(emulated);
  }
  return levels;
}

std::unique_ptr<Device> AtEachLevel::make_device(int threads) const {
  return cpu::make_device(kernels(), std::make_shared<ThreadPool>(threads), precision_, cache_bits_);
}

Rows AtEachLevel::random_rows(int rows, int columns, float deviation) {
  std::normal_distribution<float> normal(0, deviation);
  Rows result{columns, std::vector<float>(static_cast<std::size_t>(rows) * columns)};
  for (float& value : result.values) value = normal(random_);
  return result;
}

}  // namespace fovea::test
