// Clips on the GPU, against the CPU.

#include "engine/clips.h"
#include "gpu/gpu_support.h"

namespace fovea::test {
namespace {

using GpuClips = testing::TestWithParam<std::string>;

TEST_P(GpuClips, AgreeWithTheCpuAndComeBackFromTheHostsMemory) {
  const Video clip = moving_clip(4, 0.2);
  const Prompt first = ask({clip, "What moves?"});
  const Prompt second = ask({"Look: ", clip});
  Model cpu = load_on_cpu(GetParam());
  Model gpu = load_on_gpu(GetParam());
  EXPECT_LT(logit_error(trace(gpu, first), trace(cpu, first)), kModelError);
  EXPECT_LT(logit_error(trace(gpu, second), trace(cpu, second)), kModelError);
  EXPECT_EQ(gpu.stats().frames_decoded, 4);
}

// Qwen2.5-VL has both pairs of frames and positions that tell the time.
INSTANTIATE_TEST_SUITE_P(, GpuClips, testing::Values(std::string("qwen25vl")), kind_as_name);
INSTANTIATE_TEST_SUITE_P(Slow, GpuClips, video_kinds(), kind_as_name);

}  // namespace
}  // namespace fovea::test
