// What passes between the host and the GPU.

#include <gmock/gmock.h>

#include "gpu/gpu_support.h"
#include "gpu/spy.h"

namespace fovea::test {
namespace {

TEST(SlowGpuTraffic, TilesGoUpOnceAndOnlyLogitsComeBack) {
  constexpr int kTileSide = 64;
  Model model = load_on_gpu("smolvlm");
  const Image image = picture(1, {150, 100});
  const Prompt prompt = ask({image, "What is this?"});
  const ImageCost cost = model.image_cost(image.info().size);
  const Spy spy;
  trace(model, prompt, 3);
  trace(model, ask({"Again: ", image}), 2);

  std::int64_t pixel_values = 0;
  for (const Spy::Transfer& upload : spy.uploads)
    pixel_values += upload.type == "q8_0" ? upload.rows * upload.columns : 0;
  EXPECT_EQ(pixel_values, cost.tiles * 3 * kTileSide * kTileSide);
  // A prefill also reads one column, to see that it is finite.
  EXPECT_EQ(std::ranges::count(spy.downloads, Spy::Transfer{"f32", 1, model.info().vocabulary_size}), 5);
  EXPECT_EQ(std::ranges::count(spy.downloads, 1, &Spy::Transfer::columns), 2);
  EXPECT_EQ(spy.downloads.size(), 7);
  // Of the decoder's rows, only the tokens' go up.
  std::int64_t rows = 0;
  for (const Spy::Transfer& upload : spy.uploads) {
    if (upload.type == "f32" && upload.columns == model.info().embedding_width) rows += upload.rows;
  }
  EXPECT_LT(rows, cost.image_tokens);
}

TEST(SlowGpuTraffic, StepsOfOneShapeShareAGraph) {
  Model model = load_on_gpu("smolvlm");
  const Spy spy;
  trace(model, ask({"Hello"}), 40);
  EXPECT_GE(spy.graphs_run, 40);
  EXPECT_LE(spy.graphs_built, 3);
}

TEST(SlowGpuTraffic, TheLargestImageTakesNoMemoryAfterLoading) {
  for (const char* kind : {"smolvlm", "falcon"}) {
    Model model = load_on_gpu(kind, {.image_limits = {.max_tokens = 400}});
    const Spy spy;
    trace(model, ask({picture(1, {1500, 1500}), "What is this?"}), 2);
    EXPECT_EQ(spy.buffers_taken, 0) << kind;
  }
}

}  // namespace
}  // namespace fovea::test
