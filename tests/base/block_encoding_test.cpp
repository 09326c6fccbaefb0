#include "quant/block_encoding.h"

#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#include "base/thread_pool.h"
#include "quant/blocks.h"
#include "support/helpers.h"

// tests/checkpoint/gguf_test.cpp compares the bytes and errors with the gguf package's and ggml's.

namespace fovea {
namespace {

using enum DataType;
using test::fails_with;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr DataType kQuantized[] = {q8_0, q5_0, q5_1, q4_k, q5_k, q6_k};

std::vector<float> round_trip(DataType type, const std::vector<float>& values) {
  const TensorView row = TensorView::of_floats(values.data(), 1, static_cast<int>(values.size()));
  return converted(row, type, nullptr).to_floats();
}

TEST(BlockEncoding, RoundsToTheNearestHalfAndTiesToEven) {
  for (std::uint32_t bits = 0; bits < 0x7BFF; ++bits) {
    const float middle = (from_f16(bits) + from_f16(bits + 1)) / 2;
    ASSERT_EQ(to_f16(std::nextafter(middle, 0.0F)), bits);
    ASSERT_EQ(to_f16(-middle), 0x8000 + bits + bits % 2);
    ASSERT_EQ(to_f16(std::nextafter(middle, kInfinity)), bits + 1);
  }
}

TEST(BlockEncoding, FloatsKeepInfinityButDoNotOverflowToIt) {
  for (const DataType type : {f32, f16, bf16}) {
    EXPECT_THAT(round_trip(type, {-kInfinity, std::bit_cast<float>(0x7F800001)}),
                testing::ElementsAre(-kInfinity, testing::IsNan()));
  }
  EXPECT_EQ(round_trip(f16, {65519})[0], 65504);
  EXPECT_THAT([] { round_trip(f16, {1, -65520}); }, fails_with("F16 cannot hold the value -65520"));
  EXPECT_THAT([] { round_trip(bf16, {std::numeric_limits<float>::max()}); }, fails_with("BF16 cannot hold"));
}

TEST(BlockEncoding, RefusesWhatBlocksCannotHold) {
  for (const DataType type : kQuantized) {
    for (const float bad : {kInfinity, std::nanf(""), -1e9F}) {
      std::vector<float> values(256);
      values[200] = bad;
      EXPECT_THAT([&] { round_trip(type, values); },
                  fails_with(std::string(info_of(type).name) + " cannot hold"));
    }
  }
  EXPECT_THAT([] { round_trip(q4_k, std::vector<float>(576)); },
              fails_with("multiple of 256 values, not 576"));
  EXPECT_THAT([] { round_trip(q2_k, std::vector<float>(256)); }, fails_with("cannot write Q2_K"));
}

TEST(BlockEncoding, KeepsFlatAndLopsidedBlocks) {
  for (const DataType type : kQuantized) {
    for (const float value : {0.0F, 1e-42F, 1e-30F, 0.25F, -0.25F, 60000.0F, -60000.0F}) {
      for (const int count : {1, 32, 256}) {
        std::vector<float> values(256);
        std::fill_n(values.begin(), count, value);
        // Half a step of four bits, or the smallest scale that F16 holds.
        const float bound = std::max(std::abs(value) / 30, 0x1p-24F);
        EXPECT_THAT(round_trip(type, values), testing::Pointwise(testing::FloatNear(bound), values))
            << info_of(type).name << ": " << count << " of " << value;
      }
    }
  }
}

TEST(BlockEncoding, ConvertsLargeSlicesOnThePool) {
  constexpr int kColumns = 96 * 11;  // so that tasks and pieces end inside rows
  constexpr int kRows = kPieceValues / kColumns + 2;
  std::vector<float> values(std::size_t{2} * kRows * kColumns);
  std::iota(values.begin(), values.end(), 0.0F);
  const TensorView odd_rows =
      TensorView::of_floats(values.data(), 2 * kRows, kColumns).slice_rows(1, kRows, 2);
  ThreadPool pool(3);
  for (const DataType type : {f32, q8_0}) {
    const TensorView whole = converted(odd_rows, type, &pool);
    std::vector<std::byte> alone(whole.row_bytes);
    for (int row = 0; row < kRows; ++row) {
      encode_values(type, values.data() + (2 * row + 1) * kColumns, kColumns, alone.data());
      ASSERT_EQ(std::memcmp(whole.row(row), alone.data(), alone.size()), 0) << row;
    }
  }
}

}  // namespace
}  // namespace fovea
