// The video decoder as a process.

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <csignal>
#include <sstream>

#include "video/clips.h"
#include "video/decoder_process.h"
#include "video/ffmpeg/sandbox.h"

namespace fovea::test {
namespace {

using namespace std::chrono_literals;
using testing::ContainsRegex;

class VideoDecoder : public ClipTest {
 protected:
  ~VideoDecoder() override { unsetenv("FOVEA_VIDEO_DECODER"); }

  /// Its frames are more than a pipe holds, so the decoder lives until they are read.
  Video large_clip() const {
    return Video::from_file(make(numbered(4) + " -s 1280x720 " + kH264, "large.mp4"));
  }

  void replace_decoder(const std::string& script) const {
    const std::filesystem::path program = folder_.write("decoder", "#!/bin/sh\n" + script);
    chmod(program.c_str(), 0700);
    setenv("FOVEA_VIDEO_DECODER", program.c_str(), 1);
  }

  static void open_anything() { Video::from_bytes("\x1A\x45\xDF\xA3"); }

  static std::string file_of(pid_t id, const std::string& name) {
    return read_file(fmt::format("/proc/{}/{}", id, name));
  }

  /// 0 if there is none.
  static pid_t only_child() {
    pid_t child = 0;
    std::istringstream(file_of(getpid(), fmt::format("task/{}/children", gettid()))) >> child;
    return child;
  }
};

TEST_F(VideoDecoder, GetsNoSecretAndNoDescriptorAndIsConfined) {
  const Video video = large_clip();
  EXPECT_EQ(only_child(), 0);
  const FileDescriptor held(fcntl(STDERR_FILENO, F_DUPFD, 100));
  pid_t decoder = 0;
  video.decode(counted(4), [&](const RgbImage&) {
    if (decoder != 0) return;
    decoder = only_child();
    EXPECT_EQ(file_of(decoder, "environ"), "");
    EXPECT_FALSE(std::filesystem::is_symlink(fmt::format("/proc/{}/fd/{}", decoder, held.get())));
    EXPECT_NE(getpgid(decoder), getpgrp());
    for (const char* limit :
         {"core file size +0 +0 ", "address space +2147483648 +2147483648 ", "cpu time +[0-9]+ "})
      EXPECT_THAT(file_of(decoder, "limits"), ContainsRegex(limit));
    EXPECT_THAT(file_of(decoder, "status"), ContainsRegex("NoNewPrivs:\t1\nSeccomp:\t2\n"));
  });
  EXPECT_NE(decoder, 0);
  EXPECT_EQ(only_child(), 0);
}

TEST_F(VideoDecoder, CanOpenNoFileAndNoSocket) {
  const std::filesystem::path file = folder_.write("secret", "sesame");
  const auto count_openings = [&] {
    return (::open(file.c_str(), O_RDONLY) >= 0 ? 1 : 0) + (socket(AF_UNIX, SOCK_STREAM, 0) >= 0 ? 1 : 0);
  };
  EXPECT_EXIT(_exit(count_openings()), testing::ExitedWithCode(2), "");
  EXPECT_EXIT((video::enter_sandbox(), _exit(count_openings())), testing::ExitedWithCode(0), "");
}

TEST_F(VideoDecoder, EndsWithACancellationAnErrorOrACrash) {
  const Video video = large_clip();
  std::stop_source stop;
  int count = 0;
  const auto cancel = [&](const RgbImage&) { count += stop.request_stop() ? 1 : 100; };
  EXPECT_THROW(video.decode(counted(4), cancel, stop.get_token()), Cancelled);
  EXPECT_EQ(count, 1);
  EXPECT_THROW(Video::from_file(path("large.mp4"), stop.get_token()), Cancelled);

  EXPECT_THAT([&] { video.decode(counted(4), [](const RgbImage&) { throw EngineFailure("the caller's"); }); },
              testing::ThrowsMessage<EngineFailure>(testing::StrEq("the caller's")));
  EXPECT_EQ(only_child(), 0);

  const auto crash = [](const RgbImage&) {
    if (const pid_t decoder = only_child(); decoder > 0) kill(decoder, SIGBUS);
  };
  EXPECT_THAT([&] { video.decode(counted(4), crash); },
              fails_with(fmt::format("large.mp4: the video decoder crashed (signal {})", SIGBUS)));
}

TEST_F(VideoDecoder, IsHeldToItsLimits) {
  make(numbered(1), "a.gif");
  // A few hundred bytes that need 140 MB for each copy of their screen.
  const video::VideoFile large{
      file_in_memory(bytes("a.gif").replace(6, 4, "\x70\x17\xD4\x16")), "gif", {60s, 256 << 20}};
  EXPECT_THAT([&] { video::describe_clip(large, {}); },
              fails_with("ran out of memory (its limit is 256 MiB)"));

  replace_decoder("exec /bin/sleep 600");
  const video::VideoFile slow{file_in_memory(""), "gif", {1s, 256 << 20}};
  EXPECT_THAT([&] { video::describe_clip(slow, {}); }, fails_with("ran out of time (its limit is 1 s)"));
  EXPECT_EQ(only_child(), 0);
}

TEST_F(VideoDecoder, NamesThePackageIfItOrFfmpegIsMissing) {
  setenv("FOVEA_VIDEO_DECODER", path("absent").c_str(), 1);
  EXPECT_THAT(open_anything, fails_with("libavformat-dev"));
  replace_decoder("exit 127");  // as the loader does
  EXPECT_THAT(open_anything, fails_with("install the package ffmpeg"));
}

TEST_F(VideoDecoder, IsNotTrusted) {
  const Video video = Video::from_file(make(numbered(1), "a.gif"));
  for (const char* reply :
       {"/usr/bin/head -c 999 /dev/zero", "printf '\\0\\0\\0\\0%999s' x", "echo some text"}) {
    replace_decoder(reply + std::string(" >&4"));
    EXPECT_THAT(open_anything, fails_with("reply makes no sense")) << reply;
    EXPECT_THAT([&] { decoded(video, {0}); }, fails_with("reply makes no sense")) << reply;
  }
}

}  // namespace
}  // namespace fovea::test
