#include "checkpoint/fp8_weights.h"

#include <fmt/format.h>

#include <array>

#include "checkpoint/rewritten_weights.h"
#include "checkpoint/stacked_experts.h"
#include "quant/block_encoding.h"
#include "support/helpers.h"

namespace fovea {
namespace {

using test::fails_with;
using testing::ElementsAre;

constexpr char kFp8One = 0x38;
constexpr char kFp8Two = 0x40;

struct Fp8Entry {
  std::string name;
  std::string type;
  Shape shape;
  std::string bytes;
};

Fp8Entry codes_entry(std::string name, Shape shape, std::string codes) {
  return {std::move(name), "F8_E4M3", std::move(shape), std::move(codes)};
}

Fp8Entry floats_entry(std::string name, Shape shape, const std::vector<float>& values) {
  return {std::move(name),
          "F32",
          std::move(shape),
          {reinterpret_cast<const char*>(values.data()), sizeof(float) * values.size()}};
}

class Fp8 : public testing::Test {
 protected:
  std::shared_ptr<const Weights> open(const std::vector<Fp8Entry>& entries, Fp8Format format = {}) const {
    std::vector<std::string> fields;
    std::string data;
    for (const auto& [name, type, shape, bytes] : entries) {
      fields.push_back(fmt::format(R"("{}": {{"dtype": "{}", "shape": [{}], "data_offsets": [{}, {}]}})",
                                   name, type, fmt::join(shape, ", "), data.size(),
                                   data.size() + bytes.size()));
      data += bytes;
    }
    const std::string header = fmt::format("{{{}}}", fmt::join(fields, ", "));
    const std::uint64_t length = header.size();
    folder_.write("model.safetensors",
                  std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + data);
    return open_fp8_safetensors(folder_.path(), format);
  }

  test::TemporaryFolder folder_;
};

/// The expected values are PyTorch's for float8_e4m3fn.
TEST_F(Fp8, CodesAreE4M3TimesTheScale) {
  const auto weights = open({codes_entry("w", {1, 9}, "\x01\x07\x08\x38\x3C\x77\x7E\xC4\x7F"),
                             floats_entry("w_scale_inv", {}, {2})});
  EXPECT_THAT(
      weights->get("w", {1, 9}).to_floats(),
      ElementsAre(2 * 0.001953125F, 2 * 0.013671875F, 2 * 0.015625F, 2, 3, 480, 896, -6, testing::IsNan()));
}

TEST_F(Fp8, ScalesAreHiddenAndOtherTensorsStay) {
  const auto weights =
      open({codes_entry("a.weight", {2, 1}, {kFp8One, kFp8Two}), floats_entry("a.weight_scale", {2}, {3, 5}),
            floats_entry("a.input_scale", {}, {7}), floats_entry("b.weight", {1}, {9})});
  EXPECT_THAT(weights->names(), ElementsAre("a.weight", "b.weight"));
  EXPECT_FALSE(weights->has("a.weight_scale"));
  EXPECT_EQ(weights->type("a.weight"), DataType::f32);
  EXPECT_THAT(weights->get("a.weight", {2, 1}).to_floats(), ElementsAre(3, 10));
  EXPECT_THAT(weights->get("b.weight", {1}).to_floats(), ElementsAre(9));
}

TEST_F(Fp8, TheLastBlocksMayBePartial) {
  const Shape shape{192, 300};
  const TensorView view = open({codes_entry("w", shape, std::string(std::size_t{192} * 300, kFp8One)),
                                floats_entry("w_scale_inv", {2, 3}, {1, 2, 3, 4, 5, 6})},
                               {128, 128})
                              ->get("w", shape);
  std::vector<float> expected;
  for (int row = 0; row < 192; ++row) {
    for (int column = 0; column < 300; ++column) {
      const int block = row / 128 * 3 + column / 128;
      expected.push_back(static_cast<float>(1 + block));
    }
  }
  EXPECT_EQ(view.to_floats(), expected);
  EXPECT_EQ(view.with_data().to_floats(), expected);
  // Tasks of a conversion start in the middle of rows.
  for (const DataType type : {DataType::f32, DataType::f16})
    EXPECT_EQ(converted(view, type, nullptr).to_floats(), expected);
}

TEST_F(Fp8, RowsAndColumnsMoveWithTheirScalesAndWithoutACopy) {
  const TensorView view =
      open({codes_entry("w", {3, 2}, {kFp8One, kFp8One, kFp8One, kFp8Two, kFp8Two, kFp8One}),
            floats_entry("w_scale_inv", {3, 2}, {1, 3, 5, 7, 9, 11})})
          ->get("w", {3, 2});
  EXPECT_THAT(view.slice_rows(0, 2, 2).to_floats(), ElementsAre(1, 3, 18, 11));
  const TensorView moved = reordered_columns(reordered_rows(view, std::array{2, 0, 1}), std::array{1, 0});
  EXPECT_THAT(moved.to_floats(), ElementsAre(11, 18, 3, 1, 14, 5));
  EXPECT_EQ(moved.bytes, nullptr);
}

TEST_F(Fp8, FusedExpertsHaveScalesOfTheirOwn) {
  // Two experts with a width of 3 and a hidden layer of 1, stored transposed.
  const auto weights = with_stacked_experts(open(
      {codes_entry("m.experts.gate_up_proj", {2, 3, 2}, std::string(12, kFp8One)),
       floats_entry("m.experts.gate_up_proj_scale_inv", {2, 3, 2}, {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}),
       codes_entry("m.experts.down_proj", {2, 1, 3}, std::string(6, kFp8Two)),
       floats_entry("m.experts.down_proj_scale_inv", {2}, {3, 5})}));
  EXPECT_THAT(weights->get_stack("m.experts.gate_proj", {2, 1, 3}).at(1).to_floats(), ElementsAre(7, 9, 11));
  EXPECT_THAT(weights->get("m.experts.up_proj", {2, 1, 3}).to_floats(), ElementsAre(2, 4, 6, 8, 10, 12));
  EXPECT_THAT(weights->get("m.experts.down_proj", {2, 3, 1}).to_floats(), ElementsAre(6, 6, 6, 10, 10, 10));
}

TEST_F(Fp8, ATensorThatCannotBeDequantisedIsNamed) {
  const Fp8Entry codes = codes_entry("w", {2, 2}, "aaaa");
  const auto reading = [&](const std::vector<Fp8Entry>& entries, const Shape& shape = {2, 2}) {
    return [=, this] { open(entries)->get("w", shape); };
  };
  EXPECT_THAT(reading({codes}), fails_with("neither w_scale_inv nor w_scale"));
  EXPECT_THAT(reading({codes, floats_entry("w_scale", {3, 1}, {1, 1, 1})}),
              fails_with("w_scale has shape [3, 1], which does not fit"));
  EXPECT_THAT(reading({codes, floats_entry("w_scale", {0}, {})}), fails_with("does not fit"));
  EXPECT_THAT(reading({codes, floats_entry("w_scale", {1, 2, 1}, {1, 1})}), fails_with("does not fit"));
  EXPECT_THAT(reading({codes, {"w_scale", "U8", {}, "a"}}), fails_with("w_scale has type U8"));
  EXPECT_THAT(reading({codes, floats_entry("w_scale", {}, {1})}, {4, 1}), fails_with("implies [4, 1]"));
  EXPECT_THAT(reading({codes_entry("w", {4}, "aaaa"), floats_entry("w_scale", {}, {1})}, {4}),
              fails_with("only for matrices"));
  EXPECT_THAT(reading({{"w", "F8_E5M2", {2, 2}, "aaaa"}, floats_entry("w_scale", {}, {1})}),
              fails_with("must be F8_E4M3, not F8_E5M2"));
}

std::optional<Fp8Format> format_from_json(const std::string& settings) {
  return read_fp8_format(Config::from_json(R"({"quantization_config": )" + settings + "}", "config.json"));
}

std::string compressed_tensors(const std::string& weights, const std::string& more = "") {
  return R"({"quant_method": "compressed-tensors", "format": "float-quantized", )" + more +
         R"("config_groups": {"group_0": {"weights": {)" + weights + "}}}}";
}

TEST(Fp8Settings, GiveTheBlocks) {
  EXPECT_EQ(format_from_json("null"), std::nullopt);
  EXPECT_EQ(format_from_json(R"({"quant_method": "fp8"})"), (Fp8Format{128, 128}));
  EXPECT_EQ(format_from_json(R"({"quant_method": "fp8", "weight_block_size": null})"), Fp8Format{});
  EXPECT_EQ(format_from_json(compressed_tensors(R"("type": "float", "strategy": "tensor")")), Fp8Format{});
  EXPECT_EQ(format_from_json(
                compressed_tensors(R"("type": "float", "strategy": "block", "block_structure": [64, 32])")),
            (Fp8Format{64, 32}));
}

TEST(Fp8Settings, OtherMethodsAreRefusedByName) {
  for (const auto& [settings, cause] : std::vector<std::pair<std::string, std::string>>{
           {R"({"quant_method": "awq"})", "(awq) is not supported"},
           {R"({"quant_method": "fp8", "fmt": "e5m2"})", "'e5m2' is not supported"},
           {R"({"quant_method": "fp8", "expert_dtype": "fp4"})", "'fp4' is not supported"},
           {R"({"quant_method": "fp8", "weight_block_size": [0, 128]})", "two numbers above 0"},
           {R"({"quant_method": "compressed-tensors", "format": "pack-quantized"})", "pack-quantized"},
           {compressed_tensors(R"("type": "int")"), "(compressed-tensors, int8)"},
           {compressed_tensors(R"("type": "float", "num_bits": 4)"), "(compressed-tensors, float4)"},
           {compressed_tensors(R"("type": "float", "symmetric": false)"), "symmetric must be true"},
           {compressed_tensors(R"("type": "float", "strategy": "group")"), "'group' is not supported"},
           {compressed_tensors("", R"("transform_config": {"config_groups": {}}, )"), "rotated"},
           {compressed_tensors("", R"("sparsity_config": {"format": "sparse-24-bitmask"}, )"),
            "sparse-24"}}) {
    EXPECT_THAT([&json = settings] { format_from_json(json); }, fails_with(cause));
  }
}

}  // namespace
}  // namespace fovea
