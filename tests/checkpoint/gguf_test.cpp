#include <fmt/core.h>
#include <sys/resource.h>

#include <cmath>
#include <csignal>

#include "base/files.h"
#include "base/hash.h"
#include "base/mapped_file.h"
#include "checkpoint/gguf/file.h"
#include "quant/block_encoding.h"
#include "quant/codebooks.h"
#include "support/helpers.h"

namespace fovea::gguf {
namespace {

using enum DataType;
using std::int64_t, std::uint32_t, std::uint64_t;
using test::fails_with;
using testing::ElementsAre;
using testing::IsEmpty;

File fixture(const std::string& name) {
  return open(test::data_path("gguf/" + name + ".gguf"));
}

TensorView tensor_of(const File& file, const std::string& name) {
  return file.tensors->get(name, file.tensors->shape(name));
}

std::string bytes_in(const TensorView& view) {
  return {reinterpret_cast<const char*>(view.data), view.rows * view.row_bytes};
}

TEST(GgufReference, DecodesEveryTypeAsThePackageDoes) {
  const File file = fixture("decoding");
  for (const TypeInfo& info : kTypes) {
    const std::string name(info.name);
    const TensorView blocks = file.tensors->get(name, {2, 256});
    EXPECT_EQ(blocks.type, info.type);
    EXPECT_EQ(blocks.to_floats(), tensor_of(file, name + ".values").to_floats()) << name;
  }
}

TEST(GgufReference, HasEveryEntryOfThePackagesCodebooks) {
  const Metadata keys = fixture("decoding").metadata;
  const auto digest = [](const auto& codebook) { return Hasher().add(&codebook, sizeof(codebook)).finish(); };
  EXPECT_EQ(digest(kIq1Codebook), keys.get<std::string>("IQ1_S.codebook"));
  EXPECT_EQ(digest(kIq2XxsCodebook), keys.get<std::string>("IQ2_XXS.codebook"));
  EXPECT_EQ(digest(kIq2XsCodebook), keys.get<std::string>("IQ2_XS.codebook"));
  EXPECT_EQ(digest(kIq2SCodebook), keys.get<std::string>("IQ2_S.codebook"));
  EXPECT_EQ(digest(kIq3XxsCodebook), keys.get<std::string>("IQ3_XXS.codebook"));
  EXPECT_EQ(digest(kIq3SCodebook), keys.get<std::string>("IQ3_S.codebook"));
}

TEST(GgufReference, EncodesTheSameBytesAsThePackage) {
  const File file = fixture("encoding");
  for (const DataType type : {f16, bf16, q8_0, q5_0, q5_1}) {
    const std::string name = fmt::format("awkward.{}", info_of(type).name);
    EXPECT_EQ(bytes_in(converted(tensor_of(file, "awkward"), type, nullptr)), bytes_in(tensor_of(file, name)))
        << name;
  }
}

TEST(GgufReference, FitsBlocksWithinTwoPercentOfGgml) {
  const File file = fixture("encoding");
  for (const std::string sample : {"normal", "heavy_tailed"}) {
    const std::vector<float> exact = tensor_of(file, sample).to_floats();
    for (const DataType type : {q4_k, q5_k, q6_k}) {
      const std::vector<float> fitted = converted(tensor_of(file, sample), type, nullptr).to_floats();
      double squares = 0;
      for (std::size_t i = 0; i < exact.size(); ++i) squares += std::pow(fitted[i] - exact[i], 2);
      const std::string key = fmt::format("{}.{}.rms_error", sample, info_of(type).name);
      EXPECT_LT(std::sqrt(squares / exact.size()), 1.02 * file.metadata.get<double>(key)) << key;
    }
  }
}

TEST(GgufReference, ReadsKeysOfEveryType) {
  const Metadata keys = fixture("decoding").metadata;
  const std::map<std::string, double> numbers = {
      {"UINT8", 200},  {"INT8", -100},     {"UINT16", 60'000}, {"INT16", -30'000}, {"UINT32", 4e9},
      {"INT32", -2e9}, {"UINT64", 0x1p40}, {"INT64", -0x1p40}, {"FLOAT32", 1.5},   {"FLOAT64", 0.1}};
  for (const auto& [key, number] : numbers) {
    EXPECT_EQ(keys.get<double>(key), number) << key;
    EXPECT_EQ(keys.get<std::vector<float>>(key + ".list"), std::vector(2, static_cast<float>(number))) << key;
  }
  EXPECT_TRUE(keys.get<bool>("BOOL"));
  EXPECT_EQ(keys.get<std::vector<bool>>("BOOL.list"), std::vector(2, true));
  EXPECT_EQ(keys.get<std::string>("STRING"), "café");
  EXPECT_THAT(keys.get<std::vector<std::string>>("STRING.list"), ElementsAre("café", "café"));
  EXPECT_THAT(keys.get<std::vector<int>>("INT8"), ElementsAre(-100));
  EXPECT_EQ(keys.get("absent", 7), 7);
  EXPECT_THAT([&] { keys.get<int>("absent"); }, fails_with("decoding.gguf: absent is missing"));
  for (const std::string key : {"UINT32", "INT64", "FLOAT32", "STRING", "INT8.list"}) {
    EXPECT_THAT([&] { keys.get<int>(key); }, fails_with(key + " must be a whole number"));
  }
  EXPECT_THAT([&] { keys.get<std::vector<int>>("UINT64.list"); }, fails_with("must be a list"));
}

template <typename T>
std::string bytes_of(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

std::string text(const std::string& value) {
  return bytes_of<uint64_t>(value.size()) + value;
}

std::string start(uint64_t tensors, uint64_t keys, uint32_t version = 3) {
  return "GGUF" + bytes_of(version) + bytes_of(tensors) + bytes_of(keys);
}

std::string number_key(const std::string& name, uint32_t value) {
  return text(name) + bytes_of<uint32_t>(4) + bytes_of(value);
}

std::string list_key(uint32_t item_type, uint64_t count) {
  return text("k") + bytes_of<uint32_t>(9) + bytes_of(item_type) + bytes_of(count);
}

/// `sides` are innermost first, as in the file.
std::string record(const std::string& name, const Shape& sides, uint32_t type = 0, uint64_t offset = 0) {
  std::string bytes = text(name) + bytes_of<uint32_t>(sides.size());
  for (const int64_t side : sides) bytes += bytes_of(side);
  return bytes + bytes_of(type) + bytes_of(offset);
}

std::string with_data(std::string header, std::size_t data_bytes = 256) {
  header.resize((header.size() + 31) / 32 * 32 + data_bytes);
  return header;
}

class GgufReading : public testing::Test {
 protected:
  File open_bytes(const std::string& contents) const { return open(folder_.write("model.gguf", contents)); }

  test::TemporaryFolder folder_;
};

TEST_F(GgufReading, RecognisesFilesByTheirStart) {
  EXPECT_TRUE(is_gguf(folder_.write("blob", start(0, 0))));
  EXPECT_FALSE(is_gguf(folder_.write("short.gguf", "GGU")));
  EXPECT_FALSE(is_gguf(folder_.path()));
  EXPECT_FALSE(is_gguf(folder_.path() / "absent.gguf"));
}

TEST_F(GgufReading, SeesTensorsAsMatricesWhateverTheirOuterOnes) {
  const File file =
      open_bytes(with_data(start(2, 0, 2) + record("cube", {4, 3, 2, 1}) + record("q", {32}, 8, 96)));
  const auto sides = [&](const std::string& name, const Shape& expected) {
    const TensorView view = file.tensors->get(name, expected);
    return std::tuple(view.rows, view.columns, static_cast<int>(view.row_bytes));
  };
  EXPECT_THAT(file.tensors->names(), ElementsAre("cube", "q"));
  EXPECT_THAT(file.tensors->shape("cube"), ElementsAre(1, 2, 3, 4));
  EXPECT_EQ(sides("cube", {2, 3, 4}), std::tuple(2, 12, 48));
  EXPECT_EQ(sides("cube", {1, 1, 2, 3, 4, 1}), std::tuple(1, 24, 96));
  EXPECT_EQ(sides("q", {32}), std::tuple(1, 32, 34));
  EXPECT_THAT(
      [&] {
        sides("cube", {2, 12});
      },
      fails_with("cube has shape [1, 2, 3, 4], but the metadata implies [2, 12]"));
  EXPECT_THAT([&] { sides("q", {32, 1}); }, fails_with("q has shape [32]"));
  EXPECT_THAT([&] { sides("absent", {1}); }, fails_with("tensor absent is missing"));
}

TEST_F(GgufReading, NamesWhatIsWrongWithAFile) {
  constexpr uint64_t kHuge = ~uint64_t{0};
  const std::string one = start(1, 0);
  const std::string two = start(2, 0) + record("a", {16});
  const std::pair<std::string, std::string> cases[] = {
      {"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"},
      {"<!DOCTYPE html>", "not a GGUF file"},
      {"tjgg", "the GGML format"},
      {start(0, 0, 1), "version 1;"},
      {start(0, 0, 4), "version 4;"},
      {start(0, 0, 0x03000000), "big-endian"},
      {start(kHuge, 0), "claims 18446744073709551615 tensors"},
      {start(0, kHuge), "claims 18446744073709551615 keys"},
      {start(0, 1), "a key has no name"},
      {start(0, 1) + bytes_of(kHuge), "bytes in a name"},
      {start(0, 1) + text("k") + bytes_of<uint32_t>(8) + bytes_of(kHuge), "bytes in a string"},
      {start(0, 1) + text("k") + bytes_of<uint32_t>(13), "k has the unknown value type 13"},
      {start(0, 1) + list_key(8, 1'000'000'000), "claims 1000000000 items in k"},
      {start(0, 1) + list_key(8, 1'000'000), "cut off"},
      {start(0, 1) + list_key(9, 1), "k is a list of lists"},
      {start(0, 2) + number_key("k", 1) + number_key("k", 1), "key k appears twice"},
      {start(0, 1) + number_key("general.alignment", 0), "general.alignment must be a power of two"},
      {start(0, 1) + number_key("general.alignment", 48), "general.alignment must be a power of two"},
      {one + record("a", {1, 1, 1, 1, 1}), "tensor a has 5 dimensions"},
      {one + record("a", {-1}), "tensor a has the impossible shape [-1]"},
      {one + record("a", {1LL << 32, 1LL << 32}), "impossible shape"},
      {one + record("a", {1 << 20, 1 << 20}), "cut off"},
      {one + record("a", {128, 2}, 12), "tensor a has rows of 128 values, but Q4_K needs a multiple of 256"},
      {one + record("a", {256}, 35),
       "tensor a has type TQ2_0, which is not supported; the types that work are F32, F16"},
      {one + record("a", {32, 8}, 16), "tensor a has rows of 32 values, but IQ2_XXS needs a multiple of 256"},
      {one + record("a", {256}, 999), "tensor a has type number 999"},
      {one + record("a", {1}, 0, 4), "offset 4, which is not a multiple of 32"},
      {one + record("a", {8}, 0, kHuge - 31), "tensor a claims offset"},
      {two + record("a", {16}, 0, 64), "tensor a appears twice"},
      {two + record("b", {16}, 0, 32), "tensor b overlaps tensor a"},
  };
  for (const auto& bad : cases) {
    EXPECT_THAT([&] { open_bytes(with_data(bad.first)); },
                testing::AllOf(fails_with("model.gguf"), fails_with(bad.second)));
  }
}

TEST_F(GgufReading, NoticesACutAtAnyByte) {
  const std::string whole = with_data(start(1, 1) + list_key(8, 1) + text("word") + record("a", {3}), 12);
  EXPECT_TRUE(open_bytes(whole).tensors->has("a"));
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THAT([&] { open_bytes(whole.substr(0, size)); },
                fails_with(fmt::format("cut off: it has {} bytes", size)));
  }
}

class GgufSplit : public testing::Test {
 protected:
  GgufSplit() {
    for (const int number : {1, 2, 3}) replace(number, original(number));
  }

  static std::string name(int number) { return fmt::format("split-0000{}-of-00003.gguf", number); }
  static std::string original(int number) { return read_file(test::data_path("gguf/" + name(number))); }
  void replace(int number, const std::string& contents) const { folder_.write(name(number), contents); }
  File open_part(int number = 1) const { return open(folder_.path() / name(number)); }

  test::TemporaryFolder folder_;
};

TEST_F(GgufSplit, JoinsTheParts) {
  const File file = open_part();
  EXPECT_EQ(file.metadata.get<std::string>("general.architecture"), "test");
  EXPECT_THAT(file.tensors->names(), ElementsAre("a", "b", "c"));
  EXPECT_THAT(tensor_of(file, "b").to_floats(), ElementsAre(1, 1));
  EXPECT_THAT(tensor_of(file, "c").to_floats(), ElementsAre(2, 2));
}

TEST_F(GgufSplit, SaysWhichPartToName) {
  EXPECT_THAT([&] { open_part(2); },
              fails_with("name the first part, " + (folder_.path() / name(1)).string()));
  EXPECT_THAT([&] { open(folder_.write("renamed.gguf", original(1))); },
              fails_with("must end in -00001-of-00003.gguf"));
}

TEST_F(GgufSplit, NamesABadPart) {
  const auto split_keys = [](uint32_t tensors) {
    return number_key("split.no", 2) + number_key("split.count", 3) +
           number_key("split.tensors.count", tensors);
  };
  const std::pair<std::string, std::string> cases[] = {
      {original(2), name(3) + " holds part 2, not part 3"},
      {start(0, 0), name(3) + " is not a part of the same model"},
      {start(0, 3) + split_keys(4), name(3) + " is not a part of the same model"},
      {with_data(start(1, 3) + split_keys(3) + record("a", {2})), name(3) + " repeats tensor a"},
      {start(0, 3) + split_keys(3), "hold 2 tensors, not 3"},
      {original(3).substr(0, 50), name(3) + " is cut off"},
  };
  for (const auto& [contents, message] : cases) {
    replace(3, contents);
    EXPECT_THAT([&] { open_part(); }, fails_with(message));
  }
  std::filesystem::remove(folder_.path() / name(3));
  EXPECT_THAT([&] { open_part(); }, fails_with(name(3) + " is missing"));
}

// test_gguf_package.py has the gguf package read what the writer makes.
class GgufWriting : public testing::Test {
 protected:
  OutputTensor tensor(const Shape& shape, DataType type, const std::string& name = "a") const {
    return {name, shape, type,
            [this] { return TensorView::of_floats(values_.data(), static_cast<int>(values_.size()), 1); }};
  }

  void write_tensors(const std::vector<OutputTensor>& tensors, const WriteOptions& options = {}) const {
    StagedFile file(path_);
    write(file, Metadata(), tensors, options);
    file.publish();
  }

  test::TemporaryFolder folder_;
  std::filesystem::path path_ = folder_.path() / "out.gguf";
  std::vector<float> values_ = std::vector<float>(64, 127);
};

TEST_F(GgufWriting, GathersBlocksFromNarrowerRows) {
  values_[40] = -5;
  write_tensors({tensor({2, 32}, q8_0)});
  EXPECT_EQ(open(path_).tensors->get("a", {2, 32}).to_floats(), values_);
  EXPECT_THAT(file_names(folder_.path()), ElementsAre("out.gguf"));
}

TEST_F(GgufWriting, CopiesBlocksThatHaveTheTypeAlready) {
  const TensorView blocks = tensor_of(fixture("decoding"), "Q4_K");
  write_tensors({{"a", {2, 256}, q4_k, [&] { return blocks; }}});
  EXPECT_EQ(bytes_in(tensor_of(open(path_), "a")), bytes_in(blocks));
}

TEST_F(GgufWriting, ReportsEachPieceBeforeTheFileAppears) {
  values_.resize(kPieceValues + 2);
  values_.back() = 3;
  std::vector<uint64_t> steps;
  const auto on_progress = [&](uint64_t done, uint64_t total) {
    steps.push_back(done);
    EXPECT_EQ(total, 2 * values_.size());
    EXPECT_FALSE(is_file(path_));
  };
  ThreadPool pool(2);
  write_tensors({tensor({std::ssize(values_)}, f16)}, {.pool = &pool, .on_progress = on_progress});
  EXPECT_THAT(steps, ElementsAre(2 * kPieceValues, 2 * values_.size()));
  EXPECT_TRUE(tensor_of(open(path_), "a").to_floats() == values_);
}

TEST_F(GgufWriting, LeavesNothingAfterAnError) {
  values_[9] = 1e6F;
  const std::pair<std::vector<OutputTensor>, std::string> cases[] = {
      {{tensor({64}, f32), tensor({64}, f16, "b")}, "tensor b: F16 cannot hold the value 1000000"},
      {{tensor({64}, f32), tensor({64}, f32)}, "tensor a appears twice"},
      {{tensor({4, 16}, q8_0)}, "tensor a has rows of 16 values"},
      {{tensor({65}, f32)}, "tensor a needs 65 values"},
      {{tensor({1, 1, 1, 1, 64}, f32)}, "4 dimensions"},
      {{tensor({64}, f32, std::string(64, 'a'))}, "63 bytes in a name"},
  };
  for (const auto& bad : cases) {
    EXPECT_THAT([&] { write_tensors(bad.first); }, fails_with(bad.second));
    EXPECT_THAT(file_names(folder_.path()), IsEmpty());
  }
  EXPECT_THAT([&] { StagedFile(path_ / "x.gguf"); }, fails_with("No such file or directory"));
  std::filesystem::create_directory(path_);
  EXPECT_THAT([&] { write_tensors({}); }, fails_with("not a regular file"));
}

TEST_F(GgufWriting, KeepsTheOldFileAfterAStop) {
  folder_.write("out.gguf", "old");
  std::stop_source source;
  const WriteOptions options{.on_progress = [&](uint64_t, uint64_t) { source.request_stop(); },
                             .stop = source.get_token()};
  EXPECT_THROW(write_tensors({tensor({64}, f32)}, options), Cancelled);
  EXPECT_THAT(file_names(folder_.path()), ElementsAre("out.gguf"));
  EXPECT_EQ(read_file(path_), "old");
}

TEST_F(GgufWriting, LeavesNothingWhenSpaceRunsOut) {
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{100, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  for (const int count : {64, 1 << 16}) {
    values_.resize(count);
    EXPECT_THAT([&] { write_tensors({tensor({count}, f32)}); }, fails_with("out.gguf: File too large"));
  }
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_THAT(file_names(folder_.path()), IsEmpty());
}

}  // namespace
}  // namespace fovea::gguf
