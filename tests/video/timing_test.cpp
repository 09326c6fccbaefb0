// Which picture each frame is, and what it costs to get there.

#include "video/clips.h"
#include "video/container.h"
#include "video/decoder_process.h"

namespace fovea::test {
namespace {

using testing::ElementsAre;

struct Kind {
  std::string name;
  std::string file;
  std::string options;
  std::string format;
  std::string codec;
};

void PrintTo(const Kind& kind, std::ostream* out) {
  *out << kind.name;
}

class EveryKind : public ClipTest, public testing::WithParamInterface<Kind> {};

TEST_P(EveryKind, HasItsPicturesAtTheirFrames) {
  const Kind& kind = GetParam();
  const Video video = Video::from_file(make(numbered(400) + " " + kind.options, kind.file));
  EXPECT_EQ(video.info().format, kind.format);
  EXPECT_EQ(video.info().codec, kind.codec);
  EXPECT_EQ(video.info().size, (Size{96, 64}));
  EXPECT_EQ(video.info().fps, 25);
  ASSERT_EQ(video.info().frames, 400);
  EXPECT_EQ(Video::is_video(bytes(kind.file).substr(0, 1024)), kind.format != "gif");

  // A run across a key frame, then seeks to just before, at and after one, a repeat, and the end.
  std::vector<int> frames = counted(30);
  frames.insert(frames.end(), {38, 47, 124, 200, 200, 276, 298, 299, 397, 398, 399});
  EXPECT_EQ(numbers_on(video, frames), frames);
  // Parameter sets or a palette may come with the first picture only.
  EXPECT_THAT(numbers_on(video, {333}), ElementsAre(333));
}

INSTANTIATE_TEST_SUITE_P(
    Video, EveryKind,
    testing::ValuesIn(std::vector<Kind>{
        {"Mp4", "a.mp4", kH264, "mp4", "h264"},
        {"OpenGop", "a.mp4", kH264 + " -x264-params open-gop=1 -g 26 -movflags faststart", "mp4", "h264"},
        {"IntraRefresh", "a.mp4", kH264 + " -bf 0 -intra-refresh 1", "mp4", "h264"},
        {"Fragments", "a.mp4", kH264 + " -movflags frag_keyframe+empty_moov", "mp4", "h264"},
        {"Dash", "a.mp4", kH264 + " -movflags frag_keyframe+dash+global_sidx", "mp4", "h264"},
        {"Hevc", "a.mov", kHevc + " -tag:v hvc1", "mp4", "hevc"},
        {"Av1", "a.mp4", "-c:v libaom-av1 -usage realtime -cpu-used 8 -threads 1 -g 25", "mp4", "av1"},
        {"ProRes", "a.mov", "-c:v prores", "mp4", "prores"},
        {"Matroska", "a.mkv", "-f lavfi -i sine=d=20:r=8000 -c:a pcm_u8 " + kH264, "matroska", "h264"},
        {"Vp9", "a.webm", "-c:v libvpx-vp9 -deadline realtime -cpu-used 8 -threads 1 -g 25", "matroska",
         "vp9"},
        {"LiveWebm", "a.webm", kVp8 + " -live 1", "matroska", "vp8"},
        {"OneKeyFrame", "a.webm", kVp8 + " -g 1000 -live 1", "matroska", "vp8"},
        {"TransportStream", "a.ts", kH264 + " -output_ts_offset 5000", "mpegts", "h264"},
        {"WrappingClock", "a.m2ts", kHevc + " -output_ts_offset 95435", "mpegts", "hevc"},
        {"ProgramStream", "a.mpg", "-vf noise=alls=15:allf=t -c:v mpeg2video -bf 2 -q:v 2", "mpeg",
         "mpeg2video"},
        {"Avi", "a.avi", "-c:v mpeg4 -bf 2 -q:v 2", "avi", "mpeg4"},
        {"AviH264", "a.avi", kH264, "avi", "h264"},
        {"AviPalette", "a.avi", "-c:v rawvideo -pix_fmt pal8", "avi", "rawvideo"},
        {"Flv", "a.flv", kH264, "flv", "h264"},
        {"Wmv", "a.wmv", "-c:v wmv2 -q:v 8", "asf", "wmv2"},
        {"Ogg", "a.ogv", "-c:v libtheora -q:v 8", "ogg", "theora"},
        {"Gif", "a.gif", "", "gif", "gif"},
    }),
    [](const auto& each) { return each.param.name; });

using VideoTiming = ClipTest;

TEST_F(VideoTiming, KeepsARateThatTheContainerRoundsOrPads) {
  make(numbered(100, "30000/1001") + " " + kH264 + " a.mkv " + kH264, "a.mp4");
  make("-i a.mp4 -c copy", "a.avi");  // every other chunk is empty
  for (const char* name : {"a.mkv", "a.mp4", "a.avi"}) {
    const Video video = open(name);
    EXPECT_DOUBLE_EQ(video.info().fps, 30000.0 / 1001) << name;
    ASSERT_EQ(video.info().frames, 100) << name;
    EXPECT_EQ(numbers_on(video, counted(100)), counted(100)) << name;
  }
}

TEST_F(VideoTiming, TakesShortAndSlowClips) {
  make(numbered(3) + " " + kH264 + " -frames:v 1 1.mp4 " + kH264 + " -frames:v 1 1.avi " + kH264 + " 3.ts " +
           kH264,
       "3.mp4");
  make(numbered(4, "1/10") + " " + kH264, "4.mp4");
  for (const std::string name : {"1.mp4", "1.avi", "3.ts", "3.mp4", "4.mp4"}) {
    const Video video = open(name);
    const int count = std::stoi(name);
    ASSERT_EQ(video.info().frames, count) << name;
    EXPECT_EQ(numbers_on(video, counted(count)), counted(count)) << name;
  }
  EXPECT_DOUBLE_EQ(open("4.mp4").info().seconds(), 40);
}

TEST_F(VideoTiming, SamplesAVariableRateByTime) {
  // As a screen recording: a burst, a still minute, and a slower burst off the first one's grid.
  const auto time_of = [](int n) { return n < 40 ? n * 0.05 : 62.013 + (n - 40) * 0.13; };
  const std::string timing = " -vsync passthrough -enc_time_base 1/1000 ";
  make(numbered(80, "25", "settb=1/1000,setpts='if(lt(N,40),N*50,62013+(N-40)*130)'") + timing + kH264 +
           " -g 30 a.mp4" + timing + kVp8 + " -live 1",
       "a.webm");
  for (const char* name : {"a.mp4", "a.webm"}) {
    const Video video = open(name);
    const double fps = video.info().fps;
    EXPECT_GE(fps, 20) << name;
    EXPECT_NEAR(video.info().seconds(), time_of(79), 0.2) << name;
    std::vector<int> frames, expected;
    for (const double seconds : {0.0, 0.53, 1.9, 2.5, 30.0, 61.9, 62.1, 64.0, 66.5}) {
      frames.push_back(static_cast<int>(seconds * fps));
      int shown = 0;
      while (time_of(shown + 1) <= frames.back() / fps + 1e-6) ++shown;
      expected.push_back(shown);
    }
    frames.push_back(video.info().frames - 1);
    expected.push_back(79);
    EXPECT_EQ(numbers_on(video, frames), expected) << name;
  }
}

TEST_F(VideoTiming, HidesWhatAnEditListTrims) {
  make(numbered(150) + " " + kHevc + " -tag:v hvc1", "whole.mov");
  // The copy starts at the key frame before, and its edit list hides the pictures up to 1.4 s.
  const Video late = Video::from_file(make("-ss 1.4 -i whole.mov -c copy", "late.mov"));
  ASSERT_EQ(late.info().frames, 115);
  EXPECT_THAT(numbers_on(late, {0, 1, 60, 114}), ElementsAre(35, 36, 95, 149));

  // The edit's length, in milliseconds, becomes 2,000.
  std::string early = bytes("late.mov");
  early.replace(early.rfind("elst") + 12, 4, std::string("\0\0\x07\xD0", 4));
  const Video both = Video::from_bytes(early);
  ASSERT_EQ(both.info().frames, 50);
  EXPECT_THAT(numbers_on(both, {0, 49}), ElementsAre(35, 84));
}

TEST_F(VideoTiming, PlaysARecordingThatStartsAndEndsInsidePackets) {
  make(numbered(200) + " " + kH264, "a.ts");
  const std::string whole = bytes("a.ts");
  const Video video = Video::from_bytes(whole.substr(whole.size() / 16 + 7, whole.size() * 3 / 4));
  EXPECT_NEAR(video.info().frames, 138, 8);
  EXPECT_THAT(numbers_on(video, {0, 100}), ElementsAre(25, 125));
}

struct Cost {
  video::DecoderWork work;
  std::vector<int> numbers;
};

Cost cost_of(const std::filesystem::path& path, const std::vector<int>& frames) {
  video::VideoFile file{open_regular_file(path)};
  file.container = video::recognise_container(file.file.read(0, 1024));
  video::DecoderProcess process(file, video::describe_clip(file, {}), frames);
  Cost cost;
  while (cost.numbers.size() < frames.size()) cost.numbers.push_back(number_on(process.next_frame({})));
  cost.work = process.work();
  return cost;
}

TEST_F(VideoTiming, ALongFileCostsWhatItsFramesCost) {
  make(numbered(100, "25", "noise=alls=20:allf=t") + " " + kH264 + " -qp 16", "short.mp4");
  make("-stream_loop 149 -i short.mp4 -c copy long.mkv -c copy long.ts -c copy", "long.mp4");
  const std::vector<int> frames = {10, 3021, 6042, 9063, 12084, 14999};
  for (const char* name : {"long.mp4", "long.mkv", "long.ts"}) {
    const Cost cost = cost_of(path(name), frames);
    EXPECT_THAT(cost.numbers, ElementsAre(10, 21, 42, 63, 84, 99)) << name;
    EXPECT_LE(cost.work.pictures, 6 * 25) << name;
    EXPECT_LT(cost.work.bytes_read, std::filesystem::file_size(path(name)) / 4) << name;
  }
}

TEST_F(VideoTiming, DecodesNoPictureTwiceAndNoneThatNothingNeeds) {
  // Of each four pictures, the three B-frames are referred to by none.
  make(numbered(200) + " " + kH264 + " -b-pyramid none -g 250", "a.mp4");
  const std::vector<int> frames = {0, 41, 82, 123, 164, 195};
  const Cost cost = cost_of(path("a.mp4"), frames);
  EXPECT_EQ(cost.numbers, frames);
  EXPECT_LE(cost.work.pictures, 200 / 4 + 6);
}

}  // namespace
}  // namespace fovea::test
