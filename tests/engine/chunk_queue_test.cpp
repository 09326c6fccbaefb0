#include "engine/schedule/chunk_queue.h"

#include <deque>
#include <thread>

#include "support/helpers.h"

namespace fovea::test {
namespace {

/// The order in which chunks of up to 1,000 run, for requests of these sizes, which are named a, b, c and so
/// on.
std::string order_of(const std::vector<int>& sizes) {
  ChunkQueue queue(/*patience=*/1000);
  std::string order;
  std::deque<std::optional<ChunkQueue::Ticket>> places;
  for (const int size : sizes) places.emplace_back(std::in_place, queue, size);
  std::vector<std::jthread> threads;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    threads.emplace_back([&, i] {
      for (int left = sizes[i]; left > 0; left -= 1000) {
        ChunkQueue::Turn chunk(*places[i], {});
        chunk.add_work(std::min(left, 1000));
        order += static_cast<char>('a' + i);
      }
      places[i].reset();
    });
  }
  threads.clear();
  return order;
}

TEST(ChunkQueue, LongRequestsFinishInOrderOfArrival) {
  EXPECT_EQ(order_of({3000, 2000, 2500, 2000}), "aaabbcccdd");
}

TEST(ChunkQueue, AShortRequestWaitsForOneChunk) {
  EXPECT_EQ(order_of({2000, 2000, 2000, 100}), "adabbcc");
}

TEST(ChunkQueue, ShortRequestsGetOnlyHalfOfTheWork) {
  EXPECT_EQ(order_of({3000, 500, 500, 500, 500, 500, 500}), "abcadeafg");
  EXPECT_EQ(order_of({5000, 2000}), "ababaaa");
}

TEST(ChunkQueue, AnAbsentRequestHoldsUpNobodyAndAWaitingOneCanLeave) {
  ChunkQueue queue;
  ChunkQueue::Ticket absent(queue, 1);
  ChunkQueue::Ticket place(queue, 1);
  const ChunkQueue::Turn chunk(place, {});
  EXPECT_TRUE(queue.is_busy());
  const std::jthread waiting([&](const std::stop_token& stop) {
    EXPECT_THROW(ChunkQueue::Turn(absent, stop).add_work(1), Cancelled);
  });
}

}  // namespace
}  // namespace fovea::test
