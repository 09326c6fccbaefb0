// The planning of splits, with the sizes of published models in Q4_K_M.

#include "engine/load/split_plan.h"

#include "device/devices.h"
#include "engine/load/loaded_model.h"
#include "support/helpers.h"

namespace fovea::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr double kGb = 1e9;
constexpr double kHostMemory = 32 * kGb;

WeightSize in_four_bits(double parameters) {
  return {0.61 * parameters, 0.63 * parameters};
}

struct Published {
  int layers;
  double width;
  double vocabulary;
  double dense_parameters;   ///< in a layer
  double expert_parameters;  ///< likewise
  int period;                ///< of the layers with full attention
  StateSpec full;
  StateSpec other;

  ModelSize size() const {
    ModelSize made{.tower = {kGb, kGb},
                   .embedding_bytes = 0.56 * width * vocabulary,
                   .trained_context = 262144,
                   .pass_bytes = 0.5 * kGb,
                   .tower_pass_bytes = 0.7 * kGb,
                   .image_token_bytes = 4 * width};
    for (int i = 1; i <= layers; ++i) {
      made.layers.push_back({in_four_bits(dense_parameters), in_four_bits(expert_parameters), 1.0 / 16,
                             i % period == 0 ? full : other});
    }
    made.layers.push_back({{0.82 * width * vocabulary, 0.82 * width * vocabulary}});
    return made;
  }
};

StateSpec delta_net(std::size_t heads) {
  return {.kind = StateSpec::Kind::recurrent, .recurrent_bytes = 4 * heads * 128 * 128};
}

const Published kQwen35B{
    40, 2048, 248320, 37e6, 256 * 3.0 * 2048 * 512, 4, {.heads = {16, 2, 2, 256}}, delta_net(32)};
const Published kQwen27B{64, 5120, 248320, 381e6, 0, 4, {.heads = {24, 4, 4, 256}}, delta_net(48)};
const Published kGemma26B{30,
                          2816,
                          262144,
                          55e6,
                          128 * 3.0 * 2816 * 704,
                          6,
                          {.heads = {16, 2, 2, 512}},
                          {.heads = {16, 8, 8, 256}, .window = 1024}};
const Published kGemma31B{
    60, 5376, 262144, 488e6, 0, 6, {.heads = {32, 4, 4, 512}}, {.heads = {32, 16, 16, 256}, .window = 1024}};

std::vector<GpuInfo> cards(std::initializer_list<double> gigabytes) {
  std::vector<GpuInfo> gpus;
  for (const double free : gigabytes)
    gpus.push_back(
        {.name = "CUDA" + std::to_string(gpus.size()), .free_bytes = static_cast<std::size_t>(free * kGb)});
  return gpus;
}

Split split_of(const Published& model, std::initializer_list<double> gigabytes,
               const ModelOptions& options = {}, double host_memory = kHostMemory) {
  return plan_split("it", model.size(), cards(gigabytes), host_memory, options);
}

/// In GB.
double weights_on(int gpu, const Published& model, const Split& split) {
  const ModelSize size = model.size();
  double bytes = split.image_device == gpu ? size.tower.on_gpu : 0;
  for (std::size_t i = 0; i < size.layers.size(); ++i) {
    bytes += split.layer_devices[i] == gpu ? size.layers[i].dense.on_gpu : 0;
    bytes += split.expert_devices[i] == gpu ? size.layers[i].experts.on_gpu : 0;
  }
  return bytes / kGb;
}

template <typename Plan>
Error refusal_of(const Plan& plan) {
  try {
    plan();
  } catch (const Error& error) {
    return error;
  }
  return Error("it was not refused");
}

TEST(SplitPlan, ExpertsLeaveTheGpuBeforeLayers) {
  for (const Published& model : {kQwen35B, kGemma26B}) {
    for (const double card : {8, 12, 16}) {
      const Split split = split_of(model, {card});
      EXPECT_THAT(split.layer_devices, Each(0));
      EXPECT_EQ(split.image_device, 0);
      EXPECT_TRUE(std::ranges::is_sorted(split.expert_devices));
      EXPECT_EQ(std::ranges::count(split.expert_devices, Split::kCpu), split.cpu_moe_layers);
      EXPECT_NEAR(card - weights_on(0, model, split), 3.2, 0.7) << "GB are left for state and working memory";
      EXPECT_THAT(split.warnings, ElementsAre(HasSubstr("so the CPU takes the experts of " +
                                                        std::to_string(split.cpu_moe_layers) + " of its")));
    }
  }
}

TEST(SplitPlan, ADenseModelLeavesItsFirstLayersToTheCpu) {
  for (const Published& model : {kQwen27B, kGemma31B}) {
    for (const double card : {8, 12, 16}) {
      const Split split = split_of(model, {card});
      const int on_cpu = model.layers + 1 - split.gpu_layers;
      EXPECT_TRUE(std::ranges::is_sorted(split.layer_devices));
      EXPECT_EQ(std::ranges::count(split.layer_devices, Split::kCpu), on_cpu);
      EXPECT_NEAR(card - weights_on(0, model, split), 3.7, 1.3);
      EXPECT_NEAR(split.cpu_share, 1.0 * on_cpu / model.layers, 0.07);
      EXPECT_NEAR(split.host_bytes, model.size().embedding_bytes + on_cpu * 0.63 * model.dense_parameters, 1);
      EXPECT_THAT(split.warnings,
                  ElementsAre(HasSubstr("so the CPU takes " + std::to_string(on_cpu) + " of its")));
    }
  }
}

TEST(SplitPlan, ALongerContextMovesMoreLayers) {
  EXPECT_LT(split_of(kQwen27B, {16}, {.context = 131072}).gpu_layers,
            split_of(kQwen27B, {16}).gpu_layers - 10);
}

TEST(SplitPlan, CudaNeedsRoomToWidenAnUnquantisedHead) {
  ModelSize size = kQwen27B.size();
  size.layers.back().dense.widened = 5 * kGb;
  std::vector<GpuInfo> gpus = cards({24});
  EXPECT_LT(plan_split("it", size, gpus, kHostMemory, {}).gpu_layers, 65);
  gpus[0].name = "Vulkan0";
  EXPECT_EQ(plan_split("it", size, gpus, kHostMemory, {}).gpu_layers, 65);
}

TEST(SplitPlan, AModelThatFitsOneGpuTakesOneUnlessMoreAreNamed) {
  const Split alone = split_of(kQwen27B, {8, 32});
  ASSERT_EQ(alone.gpus.size(), 1);
  EXPECT_EQ(alone.gpus[0].name, "CUDA1");
  EXPECT_THAT(alone.layer_devices, Each(0));
  EXPECT_THAT(alone.warnings, IsEmpty());
  EXPECT_EQ(alone.cpu_share, 0);
  EXPECT_EQ(split_of(kQwen27B, {8, 32}, {.device = "CUDA0,CUDA1"}).gpus.size(), 2);
}

TEST(SplitPlan, GpusFillByBytesAndNotByLayers) {
  const Split whole = split_of(kQwen27B, {16, 12});
  EXPECT_EQ(whole.gpu_layers, 65);
  EXPECT_THAT(whole.warnings, IsEmpty());
  // The first takes the many layers without experts.
  const Split split = split_of(kQwen35B, {8, 8});
  EXPECT_EQ(split.gpu_layers, 41);
  EXPECT_GT(std::ranges::count(split.layer_devices, 0), 25);
  for (const int gpu : {0, 1}) EXPECT_NEAR(weights_on(gpu, kQwen35B, split), 5.7, 1);
}

TEST(SplitPlan, NumbersMeanWhatTheyDoInLlamaCpp) {
  // The output layer counts, and a layer goes by its index among those that are offloaded.
  const Split split = split_of(kQwen27B, {16, 16}, {.gpu_layers = 10, .tensor_split = {3, 1}});
  EXPECT_THAT(std::vector(split.layer_devices.begin() + 54, split.layer_devices.end()),
              ElementsAre(Split::kCpu, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1));
  EXPECT_EQ(split_of(kQwen35B, {48}, {.cpu_moe_layers = 7}).cpu_moe_layers, 7);
  EXPECT_EQ(split_of(kQwen35B, {8}, {.gpu_layers = 99, .cpu_moe_layers = kAllLayers}).cpu_moe_layers, 40);

  const Split second = split_of(kQwen27B, {48, 32}, {.tensor_split = {0, 1}});
  ASSERT_EQ(second.gpus.size(), 1);
  EXPECT_EQ(second.gpus[0].name, "CUDA1");
  EXPECT_EQ(second.image_device, 0);

  ModelOptions one{.split_mode = SplitMode::none, .main_gpu = 1};
  EXPECT_THAT(usable_gpus(cards({8, 8}), one), ElementsAre(testing::Field(&GpuInfo::name, "CUDA1")));
  EXPECT_THAT([&] { usable_gpus(cards({8}), one); }, fails_with("there is no GPU 1"));
  one.main_gpu = -1;
  EXPECT_THAT(usable_gpus(cards({8, 8}), one), IsEmpty());
}

TEST(SplitPlan, ASplitThatCannotFitIsRefusedWithOneThatWould) {
  for (const Published& model : {kQwen35B, kGemma26B, kQwen27B, kGemma31B}) {
    const Error error = refusal_of([&] { split_of(model, {12}, {.gpu_layers = 99}); });
    EXPECT_THAT(error.what(), HasSubstr("but the GPU CUDA0 has 12.0 GB free"));
    ASSERT_EQ(error.remedies().size(), model.expert_parameters > 0 ? 2 : 1);
    for (const Remedy& remedy : error.remedies()) {
      ModelOptions options{.gpu_layers = 99};
      (remedy.setting == Setting::gpu_layers ? options.gpu_layers : options.cpu_moe_layers) =
          std::stoi(remedy.value);
      EXPECT_NEAR(12 - weights_on(0, model, split_of(model, {12}, options)), 3.2, 1.2) << "GB are left";
    }
  }
  EXPECT_THAT(
      [] {
        split_of(kQwen27B, {24, 8}, {.gpu_layers = 99, .tensor_split = {1, 1}});
      },
      fails_with("the GPU CUDA1 has 8.0 GB free; unset tensor_split"));
}

TEST(SplitPlan, TheHostMustHoldItsShare) {
  EXPECT_THAT([] { split_of(kQwen35B, {8}, {}, 16 * kGb); },
              fails_with("only 16.0 GB can be used here; set quantize"));
  const Error error = refusal_of([] { split_of(kQwen35B, {16}, {.cpu_moe_layers = kAllLayers}, 16 * kGb); });
  ASSERT_FALSE(error.remedies().empty());
  EXPECT_EQ(error.remedies()[0].setting, Setting::cpu_moe_layers);
  EXPECT_EQ(error.remedies()[0].value, std::to_string(split_of(kQwen35B, {16}).cpu_moe_layers));
}

TEST(SplitPlan, ATightSplitKnowsASmallerOne) {
  const Split tight = split_of(kQwen35B, {12});
  ASSERT_FALSE(tight.smaller.empty());
  EXPECT_GT(std::stoi(tight.smaller[0].value), tight.cpu_moe_layers);
  EXPECT_THAT(split_of(kQwen35B, {48}).smaller, IsEmpty());
}

TEST(SplitPlan, NothingLeavesTheGpuInSilence) {
  EXPECT_THAT(split_of(kQwen35B, {3}).warnings, ElementsAre(HasSubstr("and the vision encoder")));
  const Split none = split_of(kQwen35B, {1});
  EXPECT_THAT(none.gpus, IsEmpty());
  EXPECT_THAT(none.warnings, ElementsAre(HasSubstr("so it runs on the CPU")));
  EXPECT_THAT([] { split_of(kQwen35B, {1}, {.device = "CUDA0"}); }, fails_with("has 1.0 GB free"));
}

TEST(SplitPlan, OptionsThatDoNotApplyGetAWarning) {
  EXPECT_THAT(split_of(kQwen27B, {48}, {.cpu_moe_layers = 3}).warnings,
              ElementsAre(HasSubstr("has no experts")));
  EXPECT_THAT(split_of(kQwen27B, {48}, {.tensor_split = {0, 1}}).warnings,
              ElementsAre(HasSubstr("there is only 1")));
}

TEST(SplitPlan, LayersThatShareAKvCacheStayTogether) {
  ModelSize size = kGemma31B.size();
  for (int i = 40; i < 60; ++i)
    size.layers[i].state = {.kind = StateSpec::Kind::shared_kv, .source_layer = 38};
  const auto devices = [&](const ModelOptions& options) {
    const Split split = plan_split("it", size, cards({24, 24}), kHostMemory, options);
    return std::vector(split.layer_devices.begin() + 38, split.layer_devices.begin() + 60);
  };
  EXPECT_THAT(devices({.gpu_layers = 10}), Each(Split::kCpu));
  EXPECT_THAT(devices({.tensor_split = {3, 1}}), Each(0));
  EXPECT_THAT(devices({.device = "CUDA0,CUDA1"}), Each(1));
  EXPECT_THAT(plan_split("it", size, cards({24}), kHostMemory, {.gpu_layers = 10}).warnings,
              ElementsAre(HasSubstr("share a KV cache")));
}

TEST(SplitPlan, NonsenseIsRefused) {
  for (const ModelOptions& options : {ModelOptions{.gpu_layers = -3},
                                      {.cpu_moe_layers = -1},
                                      {.main_gpu = -2},
                                      {.tensor_split = {1, -1}},
                                      {.tensor_split = {NAN}}})
    EXPECT_THAT([&] { load_model("absent", options); }, fails_with("must be"));
}

TEST(SplitPlan, AutoTakesEachDiscreteCardOnce) {
  using enum GpuInfo::Kind;
  const std::vector<GpuInfo> all{{.name = "Vulkan0", .kind = integrated},
                                 {.name = "Vulkan1", .kind = software},
                                 {.name = "CUDA0", .bus_id = "0000:01:00.0"},
                                 {.name = "Vulkan2", .bus_id = "0000:01:00.0"},
                                 {.name = "Vulkan3", .bus_id = "0000:02:00.0"}};
  const auto named = [](const char* name) { return testing::Field(&GpuInfo::name, name); };
  EXPECT_THAT(real_gpus_among(all), ElementsAre(named("CUDA0"), named("Vulkan3")));
  EXPECT_THAT(real_gpus_among(std::span(all).first(2)), ElementsAre(named("Vulkan0")));
}

TEST(SplitPlan, HeadersGiveTheSizesThatALoadTakes) {
  const std::string folder = FOVEA_TINY_MODELS "/qwen3vl-moe";
  Checkpoint checkpoint = Checkpoint::open(folder, {});
  checkpoint.open_weights(folder, {});
  const ModelSize size = measure_model(checkpoint, *checkpoint.weights, {});
  const LoadedModel model = load_model(folder, {.device = "cpu"});
  const Decoder& decoder = model.network.decoder;
  ASSERT_EQ(size.layers.size(), decoder.layers.size() + 1);
  EXPECT_EQ(size.layers[0].experts.on_cpu,
            2 * decoder.layers[0].feed_forward.moe->experts.stacked.elements());
  double bytes = 0;
  for (const LayerSize& layer : size.layers) bytes += layer.dense.on_cpu + layer.experts.on_cpu;
  EXPECT_NEAR(bytes / decoder.all_weights().bytes, 1, 0.01);
  EXPECT_GT(size.tower.on_gpu, 0);
}

}  // namespace
}  // namespace fovea::test
