#include "image/resample.h"

#include "base/thread_pool.h"
#include "image/pictures.h"

namespace fovea::test {
namespace {

void expect_pixels(const char* fixture, decltype(&resize) resample, ThreadPool* pool) {
  std::istringstream table = table_fixture(fixture);
  int cases = 0;
  for (Size from, to; table >> from.width >> from.height >> to.width >> to.height; ++cases) {
    const RgbImage source = pattern(from);
    for (const Filter filter : {Filter::lanczos, Filter::bilinear, Filter::bicubic}) {
      std::string expected;
      table >> expected;
      const RgbImage result = resample(source, to, filter, pool);
      EXPECT_EQ(result.size, to);
      EXPECT_EQ(digest(result), expected) << from.width << "x" << from.height << " to " << to.width << "x"
                                          << to.height << " with filter " << static_cast<int>(filter);
    }
  }
  EXPECT_GT(cases, 100);
}

TEST(Resize, EqualsPillow) {
  expect_pixels("resized.tsv", resize, nullptr);
}

TEST(Resize, EqualsPillowOnSeveralThreads) {
  ThreadPool pool(3);
  expect_pixels("resized.tsv", resize, &pool);
}

TEST(Resize, OfAFrameEqualsTorchvision) {
  expect_pixels("resized-frames.tsv", resize_frame, nullptr);
}

TEST(Resize, RefusesBadArguments) {
  EXPECT_THAT([] { resize(pattern({4, 4}), {0, 3}, Filter::bicubic); }, fails_with("to 0x3"));
  EXPECT_THAT([] { resize(pattern({4, 4}), {3, 3}, Filter{5}); }, fails_with("filter 5 is not supported"));
  EXPECT_THAT([] { resize({{4, 4}, {1, 2, 3}}, {3, 3}, Filter::bicubic); }, fails_with("3 bytes are not"));
}

}  // namespace
}  // namespace fovea::test
