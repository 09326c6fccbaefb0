#include <complex>
#include <numeric>

#include "device/cpu/memory.h"
#include "device/levels.h"
#include "support/helpers.h"

namespace fovea::test {
namespace {

using testing::ElementsAre;
using RowOp = AtEachLevel;

TEST_P(RowOp, GatherColumnsAndReshapeMoveValues) {
  const auto device = make_device();
  const Tensor sources[] = {device->upload(view_of({3, {1, 2, 3, 4, 5, 6}})),
                            device->upload(view_of({3, {7, 8, 9}}))};
  const RowRef rows[] = {{1, 0}, {0, 1}, {0, 1}, {0, 0}};
  const Rows got =
      device->read(device->reshape(device->columns(device->gather_rows(sources, rows), 1, 2), 4));
  EXPECT_EQ(got.width, 4);
  EXPECT_THAT(got.values, ElementsAre(8, 9, 5, 6, 5, 6, 2, 3));
  const RowRef missing{1, 1};
  EXPECT_THAT([&] { device->gather_rows(sources, {&missing, 1}); }, fails_with("no row 1 in source 1"));
}

TEST_P(RowOp, PatchifyNormalisesWholePatchesChannelByChannel) {
  Tile bytes{.size = {5, 3}, .bytes = std::vector<std::uint8_t>(45)};
  std::iota(bytes.bytes.begin(), bytes.bytes.end(), 0);
  const Tile floats{.size = bytes.size, .floats = {bytes.bytes.begin(), bytes.bytes.end()}};
  const Tile* tiles[] = {&bytes, &floats};
  const Patching patching{.side = 2, .mean = {0.1F, 0.2F, 0.3F}, .deviation = {0.5F, 2, 4}};
  const auto device = make_device();
  const Rows got = device->read(device->patchify(tiles, patching));
  ASSERT_EQ(got.count(), 4);
  for (int row = 0; row < 4; ++row) {
    for (int i = 0; i < 12; ++i) {
      const int channel = i / 4;
      const int pixel = (i / 2 % 2 * 5 + row % 2 * 2 + i % 2) * 3 + channel;
      EXPECT_NEAR(got.row(row)[i], (pixel / 255.0 - patching.mean[channel]) / patching.deviation[channel],
                  1e-7);
    }
  }
}

TEST_P(RowOp, RopeTurnsPairsAndLeavesTheRest) {
  constexpr int kHead = 14;
  constexpr int kPairs = 5;
  const auto device = make_device();
  const Rows x = random_rows(3, 2 * kHead);
  const Rows cos = random_rows(3, kPairs);
  const Rows sin = random_rows(3, kPairs);
  const Rows got = device->read(device->rope(device->upload(view_of(x)), kHead,
                                             {device->upload(view_of(cos)), device->upload(view_of(sin))}));
  for (int row = 0; row < 3; ++row) {
    for (const int head : {0, kHead}) {
      const auto pair = [&](const Rows& rows, int i) {
        return std::complex(rows.row(row)[head + i], rows.row(row)[head + i + kPairs]);
      };
      for (int i = 0; i < kPairs; ++i) {
        EXPECT_LT(std::abs(pair(got, i) - pair(x, i) * std::complex(cos.row(row)[i], sin.row(row)[i])), 1e-6);
      }
      for (int i = 2 * kPairs; i < kHead; ++i) EXPECT_EQ(got.row(row)[head + i], x.row(row)[head + i]);
    }
  }
}

TEST_P(RowOp, RopeGivesASharedHeadACopyForEachTable) {
  const auto device = make_device();
  const RopeTables rotation{device->upload(view_of({4, {1, 0, -1, 0}})),
                            device->upload(view_of({4, {0, 1, 0, -1}})), 4};
  const Tensor two_heads = device->upload(view_of({4, {1, 2, 3, 4}}));
  EXPECT_THAT(device->read(device->rope(two_heads, 2, rotation)).values,
              ElementsAre(1, 2, -2, 1, -3, -4, 4, -3));
}

TEST_P(RowOp, AveragesRunsOfRowsAndNormalisesGroupsOfColumns) {
  const auto device = make_device();
  const Tensor x = device->upload(view_of({4, {1, -1, 8, 8, 3, -3, 0, 0}}));
  const Tensor mean = device->average_rows(x, 2);
  EXPECT_THAT(device->read(mean).values, ElementsAre(2, -2, 4, 4));
  EXPECT_THAT(device->read(device->norm(mean, {.group = 2})).values, ElementsAre(1, -1, 1, 1));
}

TEST(BufferPool, ReusesWhatFitsInItsReserve) {
  const auto pool = std::make_shared<cpu::BufferPool>();
  constexpr std::size_t kBytes = std::size_t{48} << 20;
  pool->keep_up_to(2 * kBytes);
  for (const cpu::Memory& buffer : {pool->take(kBytes), pool->take(kBytes)}) *buffer = std::byte{7};
  // Memory fresh from the system would be zero.
  for (const cpu::Memory& buffer : {pool->take(kBytes), pool->take(kBytes - 1000)})
    EXPECT_EQ(*buffer, std::byte{7});
}

FOVEA_AT_EACH_LEVEL(RowOp);

}  // namespace
}  // namespace fovea::test
