// What a picture costs the GPU, by counters.

#include <ggml.h>
#include <gmock/gmock.h>

#include <future>
#include <latch>
#include <set>

#include "device/reference.h"
#include "gpu/gpu_support.h"
#include "gpu/spy.h"

namespace fovea::test {
namespace {

/// A software driver is slow.
ModelOptions small_images() {
  return {.image_limits = {.max_tokens = 12}};
}

/// Pixels are the only quantised values that go up once a model is loaded.
std::vector<Spy::Transfer> pixel_uploads(const Spy& spy) {
  std::vector<Spy::Transfer> found = spy.uploads;
  std::erase_if(found, [](const Spy::Transfer& upload) { return upload.type != "q8_0"; });
  return found;
}

double bytes_uploaded(const Spy& spy) {
  double bytes = 0;
  for (const auto& [type, rows, columns] : spy.uploads)
    bytes += static_cast<double>(rows * columns) * (type == "q8_0" ? 34.0 / 32 : 4);
  return bytes;
}

/// Collects each operation that runs, with its operands' types.
void watch_kernels(Spy& spy, std::multiset<std::string>& kernels) {
  spy.on_graph = [&kernels](ggml_cgraph* graph) {
    for (int i = 0; i < ggml_graph_n_nodes(graph); ++i) {
      const ggml_tensor* node = ggml_graph_node(graph, i);
      if (node->view_src != nullptr && node->op != GGML_OP_CPY && node->op != GGML_OP_SET_ROWS) continue;
      kernels.insert(std::string(ggml_op_desc(node)) + " " +
                     (node->src[0] != nullptr ? ggml_type_name(node->src[0]->type) : "") + " " +
                     ggml_type_name(node->type));
    }
  };
}

Rows image_embeddings(Model& model, const Image& image) {
  for (const Segment& segment : model.encode(ask({image})).segments) {
    if (const auto* rows = std::get_if<Rows>(&segment.rows)) return *rows;
  }
  return {};
}

TEST(GpuTower, ASecondPictureOfAGridUploadsLittleMoreThanItsBytes) {
  for (const char* kind : {"qwen3vl", "pixtral"}) {
    Model model = load_on_gpu(kind, small_images());
    const auto bytes_per_value = [&](int seed) {
      const Prompt prompt = ask({picture(seed, {128, 96})});
      const Size resized = model.image_cost({128, 96}).size;
      const Spy spy;
      model.encode(prompt);
      EXPECT_EQ(pixel_uploads(spy).size(), 1) << kind;
      return bytes_uploaded(spy) / (3 * resized.width * resized.height);
    };
    const double first = bytes_per_value(1);
    const double second = bytes_per_value(2);
    // Blocks of 32 bytes take 34, a patch of 14 x 14 pixels is padded by 3%, and each has a few indices.
    EXPECT_LT(second, 1.15) << kind;
    EXPECT_GT(first, second) << kind;
    RecordProperty(kind, std::to_string(first) + " then " + std::to_string(second));
  }
}

TEST(GpuTower, AllTilesOfAPassComeFromOneGraph) {
  Model model = load_on_gpu("smolvlm");
  const Prompt prompt = ask({picture(1, {150, 100})});
  Spy spy;
  std::multiset<std::string> kernels;
  watch_kernels(spy, kernels);
  model.encode(prompt);
  // The positions and the projector's squares.
  EXPECT_EQ(kernels.count("GET_ROWS f32 f32"), 2);
  // Only attention's keys and values change their type.
  EXPECT_EQ(kernels.count("CPY f16 f32"), 0);
  EXPECT_EQ(kernels.count("CPY f32 f16"), 2 * kernels.count("FLASH_ATTN_EXT f32 f32"));
  ASSERT_GT(model.cost(prompt).tiles, 4);
  // A software driver's graph ends after each layer. One more puts the tiles in the prompt's order.
  EXPECT_LE(spy.graphs_run, 3);
}

TEST(GpuTower, ConcurrentRequestsShareOnePass) {
  Model gpu = load_on_gpu("qwen3vl", small_images());
  Model cpu = load_on_cpu("qwen3vl", small_images());
  const std::vector<Image> images{picture(1), picture(2), picture(3, {70, 130})};
  std::latch all_have_tiles(std::ssize(images));
  const GenerationOptions options{
      .max_tokens = 1, .on_progress = [&](const Progress& progress) {
        if (progress.stage == Progress::Stage::encoding_tiles && progress.done == 0)
          all_have_tiles.arrive_and_wait();
      }};
  const Spy spy;
  std::vector<std::future<Completion>> answers;
  for (const Image& image : images)
    answers.push_back(std::async(std::launch::async, [&] { return gpu.generate(ask({image}), options); }));
  for (std::future<Completion>& answer : answers) answer.get();

  // These come from the tile cache.
  for (const Image& image : images)
    EXPECT_LT(worst_row_error(image_embeddings(gpu, image), image_embeddings(cpu, image)), kModelError);
  EXPECT_EQ(pixel_uploads(spy).size(), 1);
  EXPECT_EQ(gpu.stats().tiles_encoded, 3);
}

TEST(GpuWarmUp, TheFirstRequestCostsNoMoreThanALaterOne) {
  Spy spy;
  spy.description = "Real Card";
  std::multiset<std::string> kernels;
  watch_kernels(spy, kernels);
  Model model = load_on_gpu("qwen3vl", small_images());
  const ModelStats stats = model.stats();
  EXPECT_EQ(stats.passes + stats.tiles_encoded + stats.images_decoded, 0);
  EXPECT_EQ(stats.kv_bytes + stats.tile_cache_bytes, 0);
  const std::set<std::string> warm(kernels.begin(), kernels.end());
  spy.buffers_taken = 0;

  const auto graphs_built = [&](Size size) {
    spy.graphs_built = 0;
    model.generate(ask({picture(1, size), "What is this?"}),
                   {.max_tokens = 3, .ignore_stop_tokens = true, .use_cache = false});
    return spy.graphs_built;
  };
  const int first = graphs_built({150, 100});
  EXPECT_EQ(std::set(kernels.begin(), kernels.end()), warm);
  EXPECT_EQ(spy.buffers_taken, 0);
  EXPECT_LE(first, graphs_built({150, 40}));
  RecordProperty("graphs", first);
}

TEST(GpuWarmUp, CanBeTurnedOff) {
  Spy spy;
  spy.description = "Real Card";
  load_on_gpu("smolvlm", {.warms_up = false});
  EXPECT_EQ(spy.graphs_run, 0);
}

TEST(GpuWarmUp, ASoftwareDriverComputesNothingAtLoad) {
  Spy spy;
  spy.description = "llvmpipe (LLVM 15)";
  load_on_gpu("smolvlm");
  EXPECT_EQ(spy.graphs_run, 0);
}

}  // namespace
}  // namespace fovea::test
