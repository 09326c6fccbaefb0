// Choosing a GPU, and each way in which one can fail.

#include "gpu/gpu_support.h"
#include "gpu/spy.h"
#include "support/helpers.h"

namespace fovea::test {
namespace {

ModelInfo auto_choice() {
  return load_tiny("smolvlm", {.context = 512}).info();
}

TEST(GpuChoice, AutoTakesARealGpuAndNeverASoftwareOne) {
  Spy spy;
  spy.description = "llvmpipe (LLVM 15)";
  EXPECT_THAT(auto_choice().device, testing::StartsWith("cpu"));
  spy.description = "Real Card";
  EXPECT_THAT(auto_choice().device, testing::HasSubstr("Real Card"));
}

TEST(GpuChoice, AModelThatIsTooLargeIsAnErrorOrUnderAutoAWarning) {
  Spy spy;
  spy.description = "Small Card";
  spy.free_bytes = 100'000'000;
  EXPECT_THAT([] { load_on_gpu("smolvlm"); }, fails_with("has 0.1 GB free; set quantize"));
  const ModelInfo info = auto_choice();
  EXPECT_FALSE(info.uses_gpu);
  EXPECT_THAT(info.warnings, testing::Contains(testing::HasSubstr("so it runs on the CPU")));
}

TEST(GpuChoice, TheDefaultContextShrinksToFitAndAChosenOneIsRefused) {
  Spy spy;
  spy.free_bytes = 750'000'000;
  const std::string gpu = tested_gpu().name;
  const ModelInfo info =
      load_tiny("phi3v", {.device = gpu, .image_limits = {.max_tokens = 400}, .tile_cache_bytes = 0}).info();
  EXPECT_LT(info.context, info.trained_context);
  EXPECT_THAT([] { load_on_gpu("smolvlm", {.context = 1'000'000}); }, fails_with("lower context"));
}

TEST(GpuChoice, TheDefaultContextShrinksToTheLargestTensorThatTheDeviceTakes) {
  Spy spy;
  // A mask of 1,024 rows and 2,048 slots.
  spy.largest_tensor = std::size_t{4} << 20;
  EXPECT_EQ(load_tiny("smolvlm", {.device = tested_gpu().name, .offloads_images = false}).info().context,
            2048);
}

TEST(GpuChoice, AnUnknownNameIsRefused) {
  EXPECT_THAT([] { gpus_meant_by("CUDA9"); }, fails_with("no device 'CUDA9'; set device"));
}

TEST(GpuFailure, AMissingOperationIsNamedAtLoad) {
  for (const char* operation : {"NORM", "SET_ROWS", "FLASH_ATTN_EXT"}) {
    Spy spy;
    spy.missing_operation = operation;
    EXPECT_THAT([] { load_on_gpu("smolvlm"); }, fails_with(std::string("cannot compute ") + operation));
  }
}

TEST(GpuFailure, FullMemoryNamesTheFlagsThatHelp) {
  Spy spy;
  spy.is_memory_full = true;
  EXPECT_THAT([] { load_on_gpu("smolvlm"); }, fails_with("out of memory; lower context"));
}

TEST(GpuFailure, ALostDeviceFailsEveryLaterRequestAndAbortsNothing) {
  for (const Spy::Fault fault : {Spy::Fault::status, Spy::Fault::exception, Spy::Fault::abort}) {
    Model model = load_on_gpu("smolvlm");
    EXPECT_EQ(model.stats().device_failure, "");
    const auto answer = [&] { trace(model, ask({"Hello"})); };
    const auto is_lost =
        testing::ThrowsMessage<EngineFailure>(testing::HasSubstr("needs a restart; set device to cpu"));
    {
      Spy spy;
      spy.compute_fault = fault;
      EXPECT_THAT(answer, is_lost);
    }
    EXPECT_THAT(answer, is_lost);
    EXPECT_THAT(model.stats().device_failure, testing::HasSubstr("has failed"));
  }
}

TEST(GpuFailure, SequencesBeyondTheReservedPagesAreRefused) {
  Model model = load_on_gpu("smolvlm", {.context = 256, .kv_tokens = 256});
  std::vector<Sequence> sequences;
  const auto fill = [&] {
    for (int i = 0; i < 10; ++i) {
      model.forward({{&sequences.emplace_back(model.new_sequence()), {{std::vector<TokenId>{70}}}}});
    }
  };
  EXPECT_THAT(fill, fails_with("raise kv_tokens"));
}

}  // namespace
}  // namespace fovea::test
