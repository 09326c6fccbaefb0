#include <atomic>
#include <chrono>
#include <cmath>
#include <optional>
#include <set>

#include <vector>
#include "base/gate.h"
#include "base/hash.h"
#include "base/machine.h"
#include "base/mapped_file.h"
#include "base/stopwatch.h"
#include "base/task_log.h"
#include "base/thread_pool.h"
#include "quant/tensor_view.h"
#include "support/helpers.h"

namespace fovea::test {
namespace {

using testing::Each;
using testing::ElementsAre;

TEST(ThreadPool, RunsEveryTaskOnceWhetherWorkersSpinOrSleep) {
  ThreadPool pool(4);
  for (int job = 0; job < 2000; ++job) {
    if (job % 500 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(5));
    std::vector<int> runs(job % 9);
    pool.run(static_cast<int>(runs.size()), [&](int task) { ++runs[task]; });
    ASSERT_THAT(runs, Each(1));
  }
}

TEST(ThreadPool, WakesAsManyThreadsAsAJobHasTasks) {
  ThreadPool pool(64);
  for (const int tasks : {64, 2, 17, 64}) {
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
    std::atomic<int> running = 0;
    std::atomic<int> met_all = 0;
    const Stopwatch clock;
    pool.run(tasks, [&](int) {
      for (++running; running < tasks && clock.seconds() < 30;) std::this_thread::yield();
      met_all += running == tasks;
    });
    ASSERT_EQ(met_all, tasks);
  }
}

TEST(ThreadPool, SmallJobsLeaveTheOtherThreadsAlone) {
  ThreadPool pool(16);
  std::vector<std::thread::id> threads(300);
  for (int job = 0; job < 100; ++job) {
    pool.run(3, [&](int task) {
      threads[3 * job + task] = std::this_thread::get_id();
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    });
  }
  EXPECT_LE(std::set(threads.begin(), threads.end()).size(), 3);
}

TEST(ThreadPool, PassesOnAnExceptionAndKeepsWorking) {
  ThreadPool pool(3);
  EXPECT_THAT([&] { pool.run(8, [](int) { throw Error("in a task"); }); }, fails_with("in a task"));
  std::atomic<int> sum = 0;
  pool.run(5, [&](int task) { sum += task; });
  EXPECT_EQ(sum, 10);
}

TEST(TaskLog, FilesEachJobUnderTheInnermostOperation) {
  ThreadPool pool(16);
  std::vector<int> runs(40);
  const auto run = [&](int tasks) { pool.run(tasks, [&](int task) { ++runs[task]; }); };
  TaskLog log;
  run(2);
  {
    const TaskLog::Operation outer("outer");
    run(40);
    {
      const TaskLog::Operation inner("inner");
      run(1);
      run(5);
    }
    run(3);
  }
  const TaskRecording recording = log.take();
  EXPECT_THAT(recording.at(TaskLog::kOther).jobs, ElementsAre(testing::SizeIs(2)));
  EXPECT_THAT(recording.at("outer").jobs, ElementsAre(testing::SizeIs(40), testing::SizeIs(3)));
  EXPECT_THAT(recording.at("inner").jobs, ElementsAre(testing::SizeIs(5)));
  EXPECT_THAT(std::span(runs).first(6), ElementsAre(5, 4, 3, 2, 2, 1));
  EXPECT_THAT(std::span(runs).subspan(6), Each(1));

  EXPECT_THAT([&] { pool.run(8, [](int) { throw Error("in a task"); }); }, fails_with("in a task"));
  EXPECT_EQ(TaskLog::current(), &log);
  EXPECT_EQ(log.take().size(), 1);
}

TEST(TaskLog, AReplayGivesEachTaskToTheFirstFreeCore) {
  const OperationTimes times{.serial_seconds = 1, .jobs = {{4, 1, 1, 1, 3}, {2, 2}}};
  EXPECT_EQ(times.total_seconds(), 15);
  EXPECT_NEAR(times.predicted_seconds(1), 15, 1e-4);
  EXPECT_NEAR(times.predicted_seconds(2), 1 + 6 + 2, 1e-4);
  EXPECT_NEAR(times.predicted_seconds(64), 1 + 4 + 2, 1e-4);
}

TEST(TensorView, WidensSixteenBitNumbers) {
  const std::uint16_t bits[] = {0x3C00, 0xC100, 0x0001, 0x7BFF, 0xFC00};
  TensorView view{reinterpret_cast<const std::byte*>(bits), DataType::f16, 1, 5, sizeof(bits)};
  EXPECT_THAT(view.to_floats(), ElementsAre(1, -2.5F, 0x1p-24F, 65504, -INFINITY));
  view.type = DataType::bf16;
  view.columns = 2;
  EXPECT_THAT(view.to_floats(), ElementsAre(0x1p-7F, -8));
}

TEST(Hasher, MatchesTheStandardsExamples) {
  EXPECT_EQ(Hasher().add("a").add("bc").finish(),
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(Hasher(Hasher::Algorithm::sha1).add("abc").finish(), "a9993e364706816aba3e25717850c26c9cd0d89d");
}

TEST(Files, StayReadableAfterReleaseAndNameTheirErrors) {
  const TemporaryFolder folder;
  const auto path = folder.write("data", "0123456789");
  const MappedFile file(path);
  file.release(file.bytes().subspan(3, 4));
  EXPECT_EQ(file.bytes()[5], std::byte{'5'});
  EXPECT_THAT([&] { read_file(path, 9); }, fails_with("larger than the limit"));
  EXPECT_THAT([&] { read_file(folder.path() / "absent"); }, fails_with("absent: No such file"));
  EXPECT_THAT([&] { MappedFile(folder.path()); }, fails_with("not a regular file"));
}

TEST(Machine, HonoursTheLimitsOfAnEnclosingControlGroup) {
  const TemporaryFolder root;
  root.write("proc/self/cgroup", "0::/outer/inner\n");
  root.write("sys/fs/cgroup/outer/inner/cpu.max", "max 100000\n");
  root.write("sys/fs/cgroup/outer/inner/memory.max", "max\n");
  root.write("sys/fs/cgroup/outer/cpu.max", "50000 100000\n");
  root.write("sys/fs/cgroup/outer/memory.max", "123456789\n");
  EXPECT_EQ(usable_cores(root.path()), 1);
  EXPECT_EQ(usable_memory(root.path()), 123456789);
}

TEST(Machine, ReadsVersionOneControlGroups) {
  const TemporaryFolder root;
  root.write("proc/self/cgroup", "4:cpu,cpuacct:/job\n3:memory:/job\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "100000\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "1000000\n");
  EXPECT_EQ(usable_cores(root.path()), 1);
  EXPECT_EQ(usable_memory(root.path()), 1000000);
}

/// Always due. It runs a job of its own in each pause, and throws in the last.
struct Pauses final : ThreadPool::Interruption {
  Pauses(ThreadPool& interrupted, int most) : pool(interrupted), left(most) { pool.set_interruption(this); }

  bool is_due() const override { return true; }
  void interrupt() override {
    if (--left == 0) throw Cancelled();
    pool.set_interruption(nullptr);
    pool.run(3, [&](int) { ++tasks_between; });
    pool.set_interruption(this);
  }

  ThreadPool& pool;
  int left;
  std::atomic<int> tasks_between = 0;
};

TEST(ThreadPool, AnInterruptedJobRunsEachTaskOnce) {
  for (const int threads : {1, 4}) {
    ThreadPool pool(threads);
    const Pauses pauses(pool, -1);
    std::vector<int> runs(500);
    pool.run(500, [&](int task) { ++runs[task]; });
    EXPECT_THAT(runs, testing::Each(1));
    EXPECT_GE(pauses.tasks_between, threads == 1 ? 3 * 500 : 3);
  }
}

TEST(ThreadPool, AnInterruptionCanEndAJob) {
  ThreadPool pool(1);
  const Pauses pauses(pool, 4);
  int runs = 0;
  EXPECT_THROW(pool.run(500, [&](int) { ++runs; }), Cancelled);
  EXPECT_EQ(runs, 3);
}

TEST(Gate, AWaitingThreadComesBeforeOneThatReturns) {
  Gate gate(1);
  std::vector<int> order;
  std::optional<Gate::Permit> pass(std::in_place, gate, std::stop_token());
  const std::jthread other([&] {
    const Gate::Permit its_pass(gate, {});
    order.push_back(1);
  });
  while (!gate.has_queue()) std::this_thread::yield();
  pass.emplace(gate, std::stop_token());
  order.push_back(2);
  EXPECT_THAT(order, testing::ElementsAre(1, 2));
}

}  // namespace
}  // namespace fovea::test
