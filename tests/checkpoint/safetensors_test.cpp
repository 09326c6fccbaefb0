#include <fmt/core.h>

#include "checkpoint/weights.h"
#include "support/helpers.h"

namespace fovea {
namespace {

using test::fails_with;
using testing::ElementsAre;

template <typename T>
std::string bytes_of(std::initializer_list<T> values) {
  return {reinterpret_cast<const char*>(values.begin()), sizeof(T) * values.size()};
}

std::string entry(std::string_view name, std::string_view type, std::string_view shape,
                  std::string_view offsets) {
  return fmt::format(R"("{}": {{"dtype": "{}", "shape": [{}], "data_offsets": [{}]}})", name, type, shape,
                     offsets);
}

std::string file_of(const std::string& entries, const std::string& data) {
  const std::string header = R"({"__metadata__": {"format": "pt"}, )" + entries + "}";
  return bytes_of<std::uint64_t>({header.size()}) + header + data;
}

std::string one_float(std::string_view name, float value) {
  return file_of(entry(name, "F32", "1", "0, 4"), bytes_of({value}));
}

class Safetensors : public testing::Test {
 protected:
  std::unique_ptr<Weights> open() const { return open_safetensors(folder_.path()); }

  std::unique_ptr<Weights> open(const std::string& contents) const {
    folder_.write("model.safetensors", contents);
    return open();
  }

  void write_index(const std::string& entries) const {
    folder_.write("model.safetensors.index.json", R"({"weight_map": {)" + entries + "}}");
  }

  test::TemporaryFolder folder_;
};

TEST_F(Safetensors, ReadsEachFloatType) {
  const auto weights =
      open(file_of(entry("f32", "F32", "2", "8, 16") + "," + entry("f16", "F16", "2", "0, 4") + "," +
                       entry("bf16", "BF16", "2", "4, 8"),
                   bytes_of<std::uint16_t>({0x3C00, 0xC100, 0x3F80, 0xC020}) + bytes_of({1.0F, -2.5F})));
  for (const char* name : {"f32", "f16", "bf16"}) {
    EXPECT_THAT(weights->get(name, {2}).to_floats(), ElementsAre(1.0F, -2.5F)) << name;
  }
  EXPECT_FALSE(weights->has("__metadata__"));
}

TEST_F(Safetensors, SeesEveryTensorAsAMatrix) {
  const auto weights =
      open(file_of(entry("cube", "F16", "2, 3, 4", "0, 48") + "," + entry("empty", "F16", "0, 3", "48, 48") +
                       "," + entry("row", "F16", "5", "48, 58") + "," + entry("scalar", "F16", "", "58, 60"),
                   std::string(60, '\0')));
  const auto sides = [&](const std::string& name) {
    const TensorView view = weights->get(name, weights->shape(name));
    return std::tuple(view.rows, view.columns, static_cast<int>(view.row_bytes));
  };
  EXPECT_EQ(sides("cube"), std::tuple(2, 12, 24));
  EXPECT_EQ(sides("empty"), std::tuple(0, 3, 6));
  EXPECT_EQ(sides("row"), std::tuple(1, 5, 10));
  EXPECT_EQ(sides("scalar"), std::tuple(1, 1, 2));
}

TEST_F(Safetensors, AViewOutlivesItsCheckpoint) {
  const TensorView view = open(one_float("a", 3))->get("a", {1});
  EXPECT_THAT(view.to_floats(), ElementsAre(3.0F));
}

TEST_F(Safetensors, RefusesATensorOnlyWhenAskedForIt) {
  const auto weights = open(
      file_of(entry("ids", "I64", "1", "0, 8") + "," + entry("packed", "F4", "8", "8, 12") + "," +
                  entry("a", "F32", "1", "12, 16") + "," + entry("wide", "F32", "0, 4294967296", "16, 16"),
              std::string(16, '\0')));
  EXPECT_TRUE(weights->has("packed"));
  EXPECT_THAT([&] { weights->get("ids", {1}); }, fails_with("tensor ids has type I64"));
  EXPECT_THAT(
      [&] {
        weights->get("a", {1, 1});
      },
      fails_with("has shape [1], but the configuration implies [1, 1]"));
  EXPECT_THAT([&] { weights->get("wide", {0, 1LL << 32}); }, fails_with("tensor wide is too large"));
  EXPECT_THAT([&] { weights->shape("b"); }, fails_with("tensor b is missing"));
}

TEST_F(Safetensors, NoticesACutAtAnyByte) {
  const std::string whole = one_float("a", 1);
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THAT([&] { open(whole.substr(0, size)); }, fails_with("model.safetensors is cut off")) << size;
  }
}

TEST_F(Safetensors, RefusesAnInconsistentHeader) {
  const std::pair<std::string, std::string> cases[] = {
      {entry("a", "F32", "3", "0, 8"), "span 8 bytes, but the shape and type need 12"},
      {entry("a", "F32", "-1, -2", "0, 8"), "a.shape has a negative side"},
      {entry("a", "F32", "4611686018427387906", "0, 8"), "a.shape is too large"},  // wraps round to 8 bytes
      {entry("a", "F32", "2", "8, 0"), "a.data_offsets must be a start and an end"},
      {entry("a", "F32", "2", "-8, 0"), "a.data_offsets must be a start and an end"},
      {entry("a", "F32", "2", "8"), "a.data_offsets must be a start and an end"},
      {entry("a", "F4", "2", "0, 9223372036854775807"), "is cut off"},
      {entry("a", "F32", "1", "4, 8"), "tensor a follows a gap"},
      {entry("a", "F32", "1", "0, 4"), "4 bytes follow its last tensor"},
      {entry("a", "F32", "2", "0, 8") + "," + entry("b", "F32", "1", "4, 8"), "tensor b overlaps tensor a"},
      {R"("a": {"shape": [2], "data_offsets": [0, 8]})", "a.dtype is missing"},
      {R"("a": 1)", "a must be an object"},
      {"nonsense", "not valid JSON"},
  };
  for (const auto& [entries, message] : cases) {
    const std::string contents = file_of(entries, std::string(8, '\0'));
    EXPECT_THAT([&] { open(contents); }, fails_with(message));
  }
}

TEST_F(Safetensors, SaysWhatStandsInForTheWeights) {
  EXPECT_THAT([&] { open(); }, fails_with("has no weights"));
  folder_.write("pytorch_model.bin", "");
  EXPECT_THAT([&] { open(); }, fails_with("only PyTorch .bin weights"));
  EXPECT_THAT([&] { open("version https://git-lfs.github.com/spec/v1\n"); }, fails_with("git lfs pull"));
  EXPECT_THAT([&] { open("<!DOCTYPE html>"); }, fails_with("is not a safetensors file"));
  EXPECT_THAT([&] { open(std::string(8, '\xFF') + "{}"); }, fails_with("is not a safetensors file"));
}

TEST_F(Safetensors, JoinsShardsOnceTheyMatchTheIndex) {
  write_index(R"("a": "1.safetensors", "b": "2.safetensors")");
  folder_.write("1.safetensors", one_float("a", 1));
  EXPECT_THAT([&] { open(); }, fails_with("2.safetensors is missing"));
  folder_.write("2.safetensors", one_float("a", 2));
  EXPECT_THAT([&] { open(); }, fails_with("2.safetensors lacks tensor b"));
  folder_.write("2.safetensors", one_float("b", 2));
  EXPECT_THAT(open()->get("a", {1}).to_floats(), ElementsAre(1.0F));
  EXPECT_THAT(open()->get("b", {1}).to_floats(), ElementsAre(2.0F));
}

TEST_F(Safetensors, RefusesAnIndexThatPointsElsewhere) {
  const std::string absolute = folder_.write("inner/1.safetensors", one_float("a", 1));
  for (const std::string& shard :
       std::vector<std::string>{absolute, "../1.safetensors", "inner/1.safetensors", "1.bin"}) {
    write_index(fmt::format(R"("a": "{}")", shard));
    EXPECT_THAT([&] { open(); }, fails_with("weight_map.a must name a .safetensors file in the same folder"));
  }
  write_index("");
  EXPECT_THAT([&] { open(); }, fails_with("weight_map names no tensors"));
}

}  // namespace
}  // namespace fovea
