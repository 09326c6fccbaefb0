// Passes of the tower that several images share, as on a GPU. They run on the CPU here, for its equal bits.

#include <future>
#include <latch>
#include <numeric>

#include "base/error.h"
#include "base/mapped_file.h"
#include "engine/media/image_encoder.h"
#include "engine/tiny.h"
#include "nn/table_cache.h"
#include "support/helpers.h"

namespace fovea::test {
namespace {

using PassTiles = std::span<const Tile* const>;

/// Notes how many tiles each pass has, and calls `on_pass` before it.
struct WatchedEncoder final : TileEncoder {
  std::vector<Tensor> encode(Device& device, PassTiles tiles, const std::stop_token& stop) const override {
    passes.push_back(std::ssize(tiles));
    if (on_pass) on_pass(tiles);
    return inner->encode(device, tiles, stop);
  }
  double multiply_adds(const ImagePlan& plan) const override { return inner->multiply_adds(plan); }

  std::unique_ptr<TileEncoder> inner;
  std::function<void(PassTiles)> on_pass;
  mutable std::vector<std::ptrdiff_t> passes;
};

class SharedPasses : public testing::Test {
 protected:
  using Embeddings = std::vector<std::vector<float>>;

  explicit SharedPasses(const std::string& kind = "qwen3vl", const std::vector<Adapter>& adapters = {})
      : model_(load_model(FOVEA_TINY_MODELS "/" + kind, {.threads = 2, .adapters = adapters})) {
    auto watched = std::make_unique<WatchedEncoder>();
    watched->inner = std::move(model_.network.encoder);
    tower_ = watched.get();
    model_.network.encoder = std::move(watched);
  }

  Embeddings encode_with(ImageEncoder& encoder, const std::vector<Part>& images, GenerationOptions options) {
    std::vector<int> all(images.size());
    std::iota(all.begin(), all.end(), 0);
    options.use_cache = false;
    Embeddings result;
    for (const Tensor& rows : encoder.encode(plan_prompt(model_, ask(images)), all, options))
      result.push_back(model_.device->read(rows).values);
    return result;
  }

  /// As a CPU does it.
  Embeddings alone(const std::vector<Part>& images) {
    ImageEncoder encoder(model_, 0, 0);
    Embeddings result = encode_with(encoder, images, {});
    tower_->passes.clear();
    return result;
  }

  /// A request whose tiles wait for the tower, but which asks for no pass of its own until it is finished.
  class Guest {
   public:
    Guest(SharedPasses& test, const Image& image, ImageEncoder* encoder = nullptr) {
      if (encoder == nullptr) encoder = &test.encoder_;
      const GenerationOptions options{.on_progress = [this](const Progress& progress) { hold(progress); },
                                      .stop = stop.get_token()};
      result_ = std::async(std::launch::async, [&test, image, encoder, options] {
        return test.encode_with(*encoder, {image}, options);
      });
      has_offered_.wait();
    }
    ~Guest() {
      if (result_.valid()) may_go_on_.count_down();
    }

    Embeddings finish() {
      may_go_on_.count_down();
      return result_.get();
    }

    std::stop_source stop;

   private:
    void hold(const Progress& progress) {
      if (progress.done > 0) return;
      has_offered_.count_down();
      may_go_on_.wait();
    }

    std::latch has_offered_{1};
    std::latch may_go_on_{1};
    std::future<Embeddings> result_;
  };

  /// A TIFF that is read only when it is decoded. `gate` is called first, and may block or throw.
  Image late_image(const std::function<void()>& gate) {
    const std::string file = read_file(data_path("images/one-strip.tif"));
    const auto is_open = std::make_shared<bool>(false);
    Image image = Image::from_reader(
        [=](std::uint64_t offset, std::size_t count) {
          if (*is_open) gate();
          return file.substr(std::min<std::size_t>(offset, file.size()), count);
        },
        file.size(), "late");
    *is_open = true;
    return image;
  }

  LoadedModel model_;
  WatchedEncoder* tower_;
  ImageEncoder encoder_{model_, 0, std::int64_t{1} << 24};
  const Image own_ = picture(1, {100, 70});
  const Image other_ = picture(2, {70, 130});
};

class SharedPassesOfFamily : public testing::WithParamInterface<std::string>, public SharedPasses {
 protected:
  SharedPassesOfFamily() : SharedPasses(GetParam()) {}
};

TEST_P(SharedPassesOfFamily, GiveEachRequestItsOwnBits) {
  const Embeddings own = alone({own_});
  const Embeddings other = alone({other_});
  Guest guest(*this, other_);
  EXPECT_EQ(encode_with(encoder_, {own_}, {}), own);
  const std::size_t passes = tower_->passes.size();
  EXPECT_EQ(guest.finish(), other);
  EXPECT_EQ(tower_->passes.size(), passes);
}

INSTANTIATE_TEST_SUITE_P(, SharedPassesOfFamily, kinds_in({"vision_families"}), kind_as_name);

class SharedPassesWithAdapters : public SharedPasses {
 protected:
  SharedPassesWithAdapters()
      : SharedPasses("qwen35",
                     {{data_path("adapters/qwen35/both")}, {data_path("adapters/qwen35/decoder")}}) {}

  /// How many tiles each pass has, when a request with these scales meets one with both adapters on.
  std::vector<std::ptrdiff_t> passes_beside_a_guest(const std::vector<float>& scales) {
    const Embeddings other = alone({other_});
    Guest guest(*this, other_);
    Prompt prompt = ask({own_});
    prompt.adapter_scales = scales;
    encoder_.encode(plan_prompt(model_, prompt), std::vector{0}, {.use_cache = false});
    EXPECT_EQ(guest.finish(), other);
    return tower_->passes;
  }
};

TEST_F(SharedPassesWithAdapters, NeedTheSameScalesInTheTower) {
  EXPECT_THAT(passes_beside_a_guest({1, 0}), testing::ElementsAre(2));
  EXPECT_THAT(passes_beside_a_guest({0, 1}), testing::ElementsAre(1, 1));
}

TEST_F(SharedPasses, StayWithinTheirPixels) {
  const Rect tile = plan_prompt(model_, ask({own_})).image_plans[0].tiles[0];
  ImageEncoder encoder(model_, 0, 3 * pixels_in({tile.width, tile.height}) - 1);
  std::list<Guest> guests;
  for (int i = 2; i < 6; ++i) guests.emplace_back(*this, picture(i, own_.info().size), &encoder);
  encode_with(encoder, {own_}, {});
  for (Guest& guest : guests) guest.finish();
  EXPECT_THAT(tower_->passes, testing::ElementsAre(2, 2, 1));
  ModelStats stats;
  encoder.add_to(stats);
  EXPECT_EQ(stats.tiles_encoded, 5);
  EXPECT_EQ(stats.tiles_reused, 0);
}

TEST_F(SharedPasses, AGuestMayLeaveDuringThePass) {
  const Embeddings expected = alone({own_});
  Guest guest(*this, other_);
  tower_->on_pass = [&](PassTiles) {
    guest.stop.request_stop();
    EXPECT_THROW(guest.finish(), Cancelled);
  };
  EXPECT_EQ(encode_with(encoder_, {own_}, {}), expected);
  EXPECT_THAT(tower_->passes, testing::ElementsAre(2));
}

TEST_F(SharedPasses, ACancelledPassFailsNoGuest) {
  const Embeddings expected = alone({other_});
  Guest guest(*this, other_);
  std::stop_source stop;
  tower_->on_pass = [&](PassTiles) { stop.request_stop(); };
  EXPECT_THROW(encode_with(encoder_, {own_}, {.stop = stop.get_token()}), Cancelled);
  EXPECT_EQ(guest.finish(), expected);
  EXPECT_THAT(tower_->passes, testing::ElementsAre(2, 1));
}

TEST_F(SharedPasses, ABadTileFailsOnlyItsOwnRequest) {
  const Embeddings expected = alone({own_});
  tower_->on_pass = [](PassTiles tiles) {
    if (std::ranges::any_of(tiles, [](const Tile* tile) { return tile->size.height > tile->size.width; }))
      fail("too tall");
  };
  Guest bad(*this, other_);
  EXPECT_EQ(encode_with(encoder_, {own_}, {}), expected);
  EXPECT_THAT([&] { bad.finish(); }, fails_with("too tall"));

  Guest good(*this, own_);
  EXPECT_THAT([&] { encode_with(encoder_, {other_}, {}); }, fails_with("too tall"));
  EXPECT_EQ(good.finish(), expected);
  EXPECT_THAT(tower_->passes, testing::ElementsAre(2, 1, 1, 2, 1, 1));
}

TEST_F(SharedPasses, TheNextImageIsCutWhileOneIsEncoded) {
  const Embeddings expected = alone({own_, late_image([] {})});
  std::promise<void> has_begun;
  tower_->on_pass = [&](PassTiles) {
    if (tower_->passes.size() == 1) has_begun.set_value();
  };
  const Image late = late_image([begun = has_begun.get_future().share()] {
    EXPECT_EQ(begun.wait_for(std::chrono::seconds(30)), std::future_status::ready);
  });
  std::vector<int> done;
  const auto note = [&](const Progress& progress) {
    EXPECT_EQ(progress.total, 2);
    done.push_back(progress.done);
  };
  EXPECT_EQ(encode_with(encoder_, {own_, late}, {.on_progress = note}), expected);
  EXPECT_THAT(done, testing::ElementsAre(0, 1, 2));
}

TEST_F(SharedPasses, ALateDamagedImageIsRefusedBeforeAnyProgress) {
  std::promise<void> has_begun;
  tower_->on_pass = [&](PassTiles) { has_begun.set_value(); };
  const Image damaged = late_image([begun = has_begun.get_future().share()] {
    begun.wait_for(std::chrono::seconds(30));
    fail("the disk has gone");
  });
  const GenerationOptions options{.on_progress = [](const Progress&) { ADD_FAILURE(); }};
  EXPECT_THAT([&] { encode_with(encoder_, {own_, damaged, other_}, options); }, fails_with("late"));
  EXPECT_THAT(tower_->passes, testing::ElementsAre(1));
}

TEST(TowerTables, TheLeastRecentlyUsedMakeRoomAndLargeOnesAreNotKept) {
  TableCache cache;
  std::vector<int> made;
  for (const int grid : {1, 2, 1, 3, 1, 2, 9, 9, 1}) {
    const auto make = [&] { return TableCache::Tables{{.rows = made.emplace_back(grid)}}; };
    const std::size_t bytes = grid == 9 ? TableCache::kMostBytes + 1 : TableCache::kMostBytes * 2 / 5;
    EXPECT_EQ(cache.get({grid}, bytes, make).positions.rows, grid);
  }
  EXPECT_THAT(made, testing::ElementsAre(1, 2, 3, 2, 9, 9));
}

}  // namespace
}  // namespace fovea::test
