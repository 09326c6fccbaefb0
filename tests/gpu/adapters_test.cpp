// LoRA adapters on the GPU, against the CPU.

#include <gtest/gtest.h>

#include "gpu/gpu_support.h"
#include "support/helpers.h"

namespace fovea::test {
namespace {

void expect_adapters_to_agree(const std::string& kind, ModelOptions options) {
  for (const char* name : {"both", "decoder", "dora"})
    options.adapters.push_back({data_path("adapters") / kind / name});
  Model cpu = load_on_cpu(kind, {.adapters = options.adapters});
  Model gpu = load_on_gpu(kind, options);
  Prompt prompt = ask({picture(1, {150, 100}), "What is this?"});
  prompt.image_budget.low_detail = true;
  // In turn on one model, since a step that was recorded at other scales must not be replayed.
  for (const std::vector<float>& scales :
       {std::vector<float>{1, 0, 1}, {0, 0, 0}, {0, 1, 0}, {0, -0.5F, 0}}) {
    prompt.adapter_scales = scales;
    EXPECT_LT(logit_error(trace(gpu, prompt), trace(cpu, prompt)), kModelError)
        << testing::PrintToString(scales);
  }
}

TEST(GpuAdapters, AgreeWithTheCpuAtEachScale) {
  expect_adapters_to_agree("smolvlm", {});
}

TEST(SlowGpuAdapters, AgreeWithTheCpuInASplitRecurrentModel) {
  expect_adapters_to_agree("qwen35", {.gpu_layers = 2});
}

}  // namespace
}  // namespace fovea::test
