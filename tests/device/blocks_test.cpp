#include <cmath>

#include "device/devices.h"
#include "device/levels.h"
#include "device/random_blocks.h"
#include "device/reference.h"
#include "support/helpers.h"

namespace fovea::test {
namespace {

// Inputs that bytes hold exactly leave only float32's rounding, over sums in which the minimums cancel.
constexpr double kFloatError = 1e-5;
// A normal block's peak is about three deviations, so a step is 3 / 127 of one, and rounding is 0.29 of a
// step.
constexpr double kByteError = 2 * 0.29 * 3 / 127;

/// Those with a kernel of their own, or else those that are widened.
std::vector<DataType> quantized_types(bool with_codebook = false) {
  std::vector<DataType> types;
  for (const TypeInfo& info : kTypes) {
    if (is_quantized(info.type) && has_codebook(info.type) == with_codebook) types.push_back(info.type);
  }
  return types;
}

Rows decoded(std::span<const TensorView> parts) {
  Rows rows{parts.front().columns};
  for (const TensorView& part : parts) std::ranges::copy(part.to_floats(), std::back_inserter(rows.values));
  return rows;
}

class QuantizedLinear : public AtEachLevel {
 protected:
  /// Whole numbers, with 127 in every run.
  Rows exact_rows(int rows, int columns) {
    Rows x = random_rows(rows, columns, 50);
    for (std::size_t i = 0; i < x.values.size(); ++i) {
      x.values[i] = i % 32 == 7 ? 127 : std::clamp(std::round(x.values[i]), -127.0F, 127.0F);
    }
    return x;
  }

  Rows matmul(const Rows& x, std::span<const TensorView> parts) {
    return device_->read(device_->linear(device_->upload(view_of(x)), {device_->pack(parts)}, {}));
  }

  double error(const Rows& x, std::span<const TensorView> parts) {
    return worst_row_error(matmul(x, parts), plain_linear(x, decoded(parts), {}));
  }

  /// The weights that the kernels see.
  Rows held(std::span<const TensorView> parts) {
    const int inputs = parts.front().columns;
    Rows identity{inputs, std::vector<float>(static_cast<std::size_t>(inputs) * inputs)};
    for (int i = 0; i < inputs; ++i) identity.values[i * inputs + i] = 1;
    const Rows columns = matmul(identity, parts);
    Rows rows{inputs};
    for (int output = 0; output < columns.width; ++output) {
      for (int i = 0; i < inputs; ++i) rows.values.push_back(columns.row(i)[output]);
    }
    return rows;
  }

  std::unique_ptr<Device> device_ = make_device();
};

TEST_P(QuantizedLinear, GivesItsRowsBackExactlyOrNotAtAll) {
  for (const bool with_codebook : {false, true}) {
    for (const DataType type : quantized_types(with_codebook)) {
      const TensorView weight = random_blocks(type, 35, 512);
      const TensorView back{.rows = weight.rows,
                            .columns = weight.columns,
                            .reader = device_->row_reader(device_->pack({&weight, 1}), type)};
      const bool is_iq4 = type == DataType::iq4_nl || type == DataType::iq4_xs;
      ASSERT_EQ(back.reader == nullptr, with_codebook || is_iq4) << info_of(type).name;
      EXPECT_TRUE(!back.reader || back.to_floats() == weight.to_floats()) << info_of(type).name;
    }
  }
}

TEST_P(QuantizedLinear, MatchesThePlainProductOfTheDecodedWeights) {
  for (const DataType type : quantized_types()) {
    const int inputs = info_of(type).block_values == 32 ? 288 : 512;
    const TensorView weight = random_blocks(type, 83, inputs);
    for (const int rows : {1, 2, 15})
      EXPECT_LT(error(exact_rows(rows, inputs), {&weight, 1}), kFloatError) << info_of(type).name;
    EXPECT_LT(error(random_rows(3, inputs), {&weight, 1}), kByteError) << info_of(type).name;
  }
}

TEST_P(QuantizedLinear, TheLargestCodesAndInputsDoNotOverflow) {
  Rows x{256, std::vector<float>(3 * 256, 1)};
  std::fill_n(x.values.begin(), 256, -1.0F);
  for (const DataType type : quantized_types()) {
    for (const int fill : {0xFF, 0x80, 0x7F, 0x01}) {
      const TensorView weight = random_blocks(type, 16, 256, fill);
      EXPECT_LT(error(x, {&weight, 1}), kFloatError) << info_of(type).name << " " << fill;
    }
  }
}

TEST_P(QuantizedLinear, ARowsBitsDoNotDependOnTheBatch) {
  const Rows x = random_rows(27, 512);
  for (const DataType type : quantized_types()) {
    const TensorView weight = random_blocks(type, 40, 512);
    const Rows together = matmul(x, {&weight, 1});
    for (const int row : {0, 25, 26}) {
      const Rows alone{512, {x.row(row).begin(), x.row(row).end()}};
      EXPECT_THAT(matmul(alone, {&weight, 1}).values, testing::ElementsAreArray(together.row(row)))
          << info_of(type).name;
    }
  }
}

TEST_P(QuantizedLinear, PartsMayDifferInType) {
  const std::vector parts{random_blocks(DataType::q4_k, 40, 256), random_blocks(DataType::q4_k, 24, 256),
                          random_blocks(DataType::q4_0, 64, 256), random_blocks(DataType::q6_k, 5, 256)};
  EXPECT_LT(error(exact_rows(4, 256), parts), kFloatError);
  EXPECT_LT(device_->pack(parts).bytes, 0.65 * 133 * 256);
  // These change type within a group, so they are widened.
  EXPECT_LT(error(random_rows(4, 256), std::span(parts).subspan(1)), kByteError / 10);
}

TEST_P(QuantizedLinear, WideningKeepsTheWeights) {
  for (const DataType type : quantized_types(true)) {
    const TensorView weight = random_blocks(type, 19, type == DataType::mxfp4 ? 288 : 512);
    const Rows got = held({&weight, 1});
    const Rows expected = decoded({&weight, 1});
    const auto as_one_row = [](const Rows& rows) { return Rows{rows.count() * rows.width, rows.values}; };
    EXPECT_LT(worst_row_error(as_one_row(got), as_one_row(expected)), kFloatError) << info_of(type).name;
    const Rows x = exact_rows(1, weight.columns);
    EXPECT_LT(worst_row_error(matmul(x, {&weight, 1}), plain_linear(x, got, {})), kFloatError)
        << info_of(type).name;
  }
}

TEST_P(QuantizedLinear, WidenedPartsShareTheLayoutOfTheirNeighbours) {
  using enum DataType;
  const std::vector parts{random_blocks(iq3_s, 40, 256), random_blocks(q4_k, 24, 256),
                          random_blocks(iq1_s, 64, 256), random_blocks(mxfp4, 3, 256),
                          random_blocks(q5_0, 13, 256)};
  EXPECT_LT(error(exact_rows(4, 256), parts), kFloatError);
  EXPECT_EQ(device_->pack(parts).bytes, (64 * 4.625 + 64 * 3.125 + 16 * 5.5) * 256 / 8);
}

TEST_P(QuantizedLinear, WeightsTakeTheMemoryThatIsPlanned) {
  for (const bool with_codebook : {false, true}) {
    for (const DataType type : quantized_types(with_codebook)) {
      EXPECT_EQ(device_->pack(std::array{random_blocks(type, 16, 256)}).bytes,
                16 * 256 * cpu_bytes_per_weight(type))
          << info_of(type).name;
    }
  }
}

TEST_P(QuantizedLinear, ABlockWithADamagedScaleIsRefused) {
  for (const DataType type : quantized_types(true)) {
    const TensorView sound = random_blocks(type, 40, 256);
    std::vector<std::byte> bytes = *sound.bytes;
    std::fill(bytes.end() - info_of(type).block_bytes, bytes.end(), std::byte{0xFF});
    EXPECT_THAT([&] { device_->pack(std::array{TensorView::owning(bytes, type, 40, 256)}); },
                fails_with("damaged: a block of " + std::string(info_of(type).name)));
  }
}

TEST_P(QuantizedLinear, AnInputThatIsNotFiniteShowsInTheResult) {
  Rows x = random_rows(1, 256);
  x.values[40] = NAN;
  for (const DataType type : {DataType::q8_0, DataType::q4_k}) {
    const TensorView weight = random_blocks(type, 16, 256);
    EXPECT_THAT(matmul(x, {&weight, 1}).values, testing::Each(testing::IsNan()));
  }
}

FOVEA_AT_EACH_LEVEL(QuantizedLinear);

}  // namespace
}  // namespace fovea::test
