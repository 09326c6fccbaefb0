#include "documents/source/child_process.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "support/helpers.h"

namespace fovea::documents::child_test {
namespace {

using namespace std::chrono_literals;
using End = ChildResult::End;

ChildResult shell(const std::string& script, std::chrono::seconds time = 60s,
                  const std::stop_token& stop = {}) {
  return run_child({"sh", "-c", script}, OpenFile::holding("input"), {time, 512 << 20, 1000}, stop);
}

TEST(ChildProcess, GivesBothStreamsAndTheStatus) {
  const ChildResult result = shell("cat /dev/fd/0; echo oh >&2; exit 3");
  EXPECT_EQ(result.end, End::exited);
  EXPECT_EQ(result.code, 3);
  EXPECT_EQ(result.output, "input");
  EXPECT_EQ(result.messages, "oh\n");
}

TEST(ChildProcess, PassesArgumentsAsTheyAre) {
  const ChildResult result =
      run_child({"printf", "%s|", "$HOME; a", "", "'*"}, OpenFile::holding(""), {60s, 512 << 20, 99}, {});
  EXPECT_EQ(result.output, "$HOME; a||'*|");
}

TEST(ChildProcess, RunsUnderItsLimits) {
  EXPECT_EQ(shell("ulimit -c; ulimit -t; ulimit -v").output, "0\n61\n524288\n");
  EXPECT_EQ(shell("exec sleep 600", 1s).end, End::out_of_time);
  EXPECT_EQ(shell("exec yes").end, End::too_much_output);
  EXPECT_THAT(
      shell("echo first >&2; yes | head -c 99999 >&2; echo last >&2").messages,
      testing::AllOf(testing::StartsWith("first"), testing::EndsWith("last\n"), testing::SizeIs(8192)));
}

TEST(ChildProcess, InheritsNoDescriptor) {
  const int held = fcntl(STDERR_FILENO, F_DUPFD, 100);
  EXPECT_EQ(shell("test -e /dev/fd/" + std::to_string(held)).code, 1);
  close(held);
}

TEST(ChildProcess, HeedsASignalThatWeIgnoreAndBlock) {
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  const auto before = std::signal(SIGUSR1, SIG_IGN);
  const ChildResult result = shell("kill -s USR1 $$");
  std::signal(SIGUSR1, before);
  pthread_sigmask(SIG_UNBLOCK, &blocked, nullptr);
  EXPECT_EQ(result.end, End::signalled);
  EXPECT_EQ(result.code, SIGUSR1);
}

/// A child that holds a FIFO open for as long as it lives.
class LongLivedChild : public testing::Test {
 protected:
  LongLivedChild() { mkfifo(fifo_.c_str(), 0600); }

  void run(const std::stop_token& stop) const {
    shell("exec 3>" + fifo_.string() + "; echo $$ >&3; exec sleep 600", 600s, stop);
  }

  /// Returns its id.
  pid_t await_start() {
    pid_t id = 0;
    stream_.open(fifo_);
    stream_ >> id;
    return id;
  }

  bool ends() { return (stream_ >> std::ws).eof(); }

 private:
  test::TemporaryFolder folder_;
  std::filesystem::path fifo_ = folder_.path() / "fifo";
  std::ifstream stream_;
};

TEST_F(LongLivedChild, IsOutOfTheTerminalsReachAndEndsOnAStopRequest) {
  std::jthread parent([&](const std::stop_token& stop) { EXPECT_THROW(run(stop), Cancelled); });
  EXPECT_NE(getpgid(await_start()), getpgrp());
  parent.request_stop();
  EXPECT_TRUE(ends());
}

TEST_F(LongLivedChild, EndsWhenWeAreKilled) {
  const pid_t parent = fork();
  ASSERT_GE(parent, 0);
  if (parent == 0) {
    run({});
    _exit(0);
  }
  EXPECT_GT(await_start(), 0);
  kill(parent, SIGKILL);
  waitpid(parent, nullptr, 0);
  EXPECT_TRUE(ends());
}

}  // namespace
}  // namespace fovea::documents::child_test
