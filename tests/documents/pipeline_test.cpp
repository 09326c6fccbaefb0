#include "fovea/documents/pipeline.h"

#include <gmock/gmock.h>

#include <atomic>
#include <latch>

#include "fovea/io.h"
#include "fovea/types/error.h"

namespace fovea::documents {
namespace {

class PagesInFlight : public testing::Test {
 protected:
  /// Runs make(0) to make(count - 1).
  void run(int count, const std::function<PageTask(int)>& make, const PipelineOptions& options,
           const std::stop_token& stop = {}) {
    int next = 0;
    run_pages(
        reader_, [&] { return next < count ? make(next++) : PageTask(); }, options, stop);
  }

  static RenderedPage printed_page() {
    return {.pixels = fit_within(Image::from_file(FOVEA_TEST_DATA "/../../examples/page.png").decode(), 600)};
  }

  static void wait_for_stop(const std::stop_token& stop) {
    std::latch stopped(1);
    const std::stop_callback wake(stop, [&] { stopped.count_down(); });
    stopped.wait();
  }

  Reader reader_{Model::load(FOVEA_TINY_MODELS "/docling", {.threads = 1}),
                 {.max_tokens = 3, .straightens = false}};
};

TEST_F(PagesInFlight, AreDeliveredInOrderThoughTheFirstEndsLast) {
  std::latch others(3);
  std::vector<int> delivered;
  const auto make = [&](int index) -> PageTask {
    return [&, index](const ReadPage&, const std::stop_token&) -> Delivery {
      index == 0 ? others.wait() : others.count_down();
      return [&, index] { delivered.push_back(index); };
    };
  };
  run(4, make, {.parallel = 2});
  EXPECT_THAT(delivered, testing::ElementsAre(0, 1, 2, 3));
}

TEST_F(PagesInFlight, WriteOnlyOnceAllAreEncoded) {
  std::atomic<int> encoded = 0;
  std::atomic<int> early_tokens = 0;
  const PageEvents events{.on_progress =
                              [&](const Progress& progress) {
                                encoded += progress.stage == Progress::Stage::reading_prompt &&
                                           progress.done == progress.total;
                              },
                          .on_token = [&](int) { early_tokens += encoded < 4; }};
  const auto make = [&](int) -> PageTask {
    return [&](const ReadPage& read, const std::stop_token&) {
      read(printed_page(), events);
      return Delivery();
    };
  };
  run(4, make, {.parallel = 4});
  EXPECT_EQ(encoded, 4);
  EXPECT_EQ(early_tokens, 0);
}

TEST_F(PagesInFlight, StopWaitingForOneThatCannotGoOn) {
  std::latch first_is_read(1);
  int delivered = 0;
  const auto make = [&](int index) -> PageTask {
    return [&, index](const ReadPage& read, const std::stop_token&) -> Delivery {
      if (index == 1) first_is_read.wait();
      read(printed_page(), {});
      if (index == 0) first_is_read.count_down();
      return [&] { ++delivered; };
    };
  };
  run(2, make, {.patience = std::chrono::milliseconds(10)});
  EXPECT_EQ(delivered, 2);
}

TEST_F(PagesInFlight, OneFailureStopsTheOthersAndIsReported) {
  const auto make = [&](int index) -> PageTask {
    return [index](const ReadPage&, const std::stop_token& stop) -> Delivery {
      if (index == 2) throw Error("the disk is full");
      wait_for_stop(stop);
      throw Cancelled();
    };
  };
  EXPECT_THAT([&] { run(100, make, {.parallel = 3}); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("the disk is full")));
}

TEST_F(PagesInFlight, AStopReachesPagesThatWaitForOthers) {
  std::stop_source source;
  const PageEvents events{.on_progress = [&](const Progress& progress) {
    if (progress.stage == Progress::Stage::reading_prompt && progress.done == progress.total)
      source.request_stop();
  }};
  const auto make = [&](int index) -> PageTask {
    return [&, index](const ReadPage& read, const std::stop_token& stop) {
      index == 0 ? wait_for_stop(stop) : void(read(printed_page(), events));
      return Delivery();
    };
  };
  EXPECT_THROW(run(2, make, {}, source.get_token()), Cancelled);
}

}  // namespace
}  // namespace fovea::documents
