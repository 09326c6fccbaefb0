#include "engine/media/tile_cutter.h"

#include <future>
#include <numeric>

#include "base/mapped_file.h"
#include "engine/tiny.h"
#include "support/helpers.h"

namespace fovea::test {
namespace {

class Cutting : public testing::Test {
 protected:
  /// The keys of the images' tiles, in order.
  std::vector<std::string> cut(std::vector<Part> images) {
    std::vector<int> all(images.size());
    std::iota(all.begin(), all.end(), 0);
    std::vector<std::string> keys;
    for (const SharedImage& image :
         cutter_.cut(plan_prompt(model_, ask(images)), all, cache_, {.stop = stop_.get_token()})) {
      for (const RequestTile& entry : image->tiles) keys.push_back(entry.key);
    }
    return keys;
  }

  const LoadedModel model_ = load_model(FOVEA_TINY_MODELS "/smolvlm", {.threads = 12});
  ChunkQueue tower_;
  std::shared_ptr<TileCache> cache_ = std::make_shared<TileCache>(0);
  TileCutter cutter_{model_, tower_};
  std::stop_source stop_;
};

TEST_F(Cutting, SeveralImagesAtOnceGiveTheTilesOfEachAlone) {
  std::vector<Part> images;
  std::vector<std::string> expected;
  for (int i = 0; i < 7; ++i) {
    images.emplace_back(picture(i, {200 - 25 * i, 60}));
    std::ranges::copy(cut({images.back()}), std::back_inserter(expected));
  }
  EXPECT_EQ(cut(images), expected);

  ModelStats stats;
  cutter_.add_to(stats);
  EXPECT_EQ(stats.images_decoded, 14);
  EXPECT_GT(stats.pixel_seconds, 0);
}

TEST_F(Cutting, NeedsNoDeviceLockWhileTheTowerRuns) {
  const std::vector<std::string> expected = cut({picture(1), picture(2)});
  ChunkQueue::Ticket place(tower_, 1);
  const ChunkQueue::Turn encoding(place, {});
  const DeviceLock::Uninterrupted device(Runtime::get().device_lock);
  auto beside = std::async(std::launch::async, [&] { return cut({picture(1), picture(2)}); });
  if (beside.wait_for(std::chrono::seconds(30)) == std::future_status::timeout) stop_.request_stop();
  EXPECT_EQ(beside.get(), expected);
}

TEST_F(Cutting, TheFirstBadImageIsNamed) {
  const std::string file = read_file(data_path("images/plain.png"));
  const auto cut_off = [&](const char* name) {
    return Image::from_bytes(file.substr(0, file.size() / 2), name);
  };
  for (int i = 0; i < 20; ++i) {
    EXPECT_THAT(
        [&] {
          cut({picture(1), cut_off("second"), cut_off("third"), picture(2)});
        },
        fails_with("second"));
  }
}

}  // namespace
}  // namespace fovea::test
