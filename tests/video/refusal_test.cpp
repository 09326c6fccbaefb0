// Files that are refused when they are opened.

#include <sys/stat.h>

#include "video/clips.h"

namespace fovea::test {
namespace {

using namespace std::string_literals;

using VideoRefusal = ClipTest;

void expect_refusal(const std::string& contents, const std::string& message,
                    const std::string& name = "clip") {
  EXPECT_THAT([&] { Video::from_bytes(contents, name); }, fails_with(name + ": " + message));
}

std::string big_endian(std::size_t number, int width = 4) {
  std::string bytes;
  while (width-- > 0) bytes += static_cast<char>(number >> 8 * width);
  return bytes;
}

TEST_F(VideoRefusal, OfACutOffFile) {
  const std::vector<std::pair<std::string, std::string>> files = {
      {"index-last.mp4", kH264},
      {"index-first.mp4", kH264 + " -movflags faststart"},
      {"fragments.mp4", kH264 + " -movflags frag_keyframe+empty_moov+skip_trailer"},
      {"a.mkv", kH264},
      {"live.webm", kVp8 + " -live 1"},
      {"a.avi", "-c:v mpeg4"},
      {"a.wmv", "-c:v wmv2"},
      {"a.gif", ""}};
  std::string outputs;
  for (const auto& [name, options] : files) outputs += fmt::format(" {} {}", options, name);
  make(numbered(100) + outputs, "");
  for (const auto& [name, options] : files) {
    const std::string whole = bytes(name);
    expect_refusal(whole.substr(0, whole.size() * 4 / 5), "the video is cut off", name);
  }

  // Between two boxes, and in the last bytes.
  const std::string first = bytes("index-first.mp4"), last = bytes("index-last.mp4");
  expect_refusal(last.substr(0, last.rfind("moov") - 4), "the video is cut off");
  expect_refusal(first.substr(0, first.find("mdat") - 4), "the video is cut off");
  expect_refusal(first.substr(0, first.size() - 1), "the video is cut off");
  // What follows the last box does no harm.
  EXPECT_EQ(Video::from_bytes(first + "signed by a phone").info().frames, 100);
}

TEST_F(VideoRefusal, OfALiveRecordingThatEndsInsideAPicture) {
  make(numbered(50) + " " + kVp8 + " -live 1", "a.webm");
  // A browser also leaves its clusters' lengths unknown: all ones, after the bit that marks the width.
  std::string live = bytes("a.webm");
  for (std::size_t at = 0; (at = live.find("\x1F\x43\xB6\x75", at)) != live.npos;) {
    const int width = std::countl_zero(static_cast<std::uint8_t>(live[at += 4])) + 1;
    live.replace(at, width, big_endian((std::size_t{2} << 7 * width) - 1, width));
  }
  EXPECT_THAT(numbers_on(Video::from_bytes(live), {49}), testing::ElementsAre(49));
  expect_refusal(live.substr(0, live.size() - 3), "the video is cut off");
}

TEST_F(VideoRefusal, OfZerosThatADownloadLeft) {
  make(numbered(500) + " " + kH264 + " a.mkv -movflags faststart " + kH264, "a.mp4");
  for (const char* name : {"a.mp4", "a.mkv"}) {
    const std::string whole = bytes(name);
    const std::size_t quarter = whole.size() / 4;
    expect_refusal(std::string(whole).replace(whole.size() - quarter, quarter, quarter, '\0'),
                   "the video is cut off", name);

    // A hole in the middle shows only when a frame lies in it.
    const Video video =
        Video::from_bytes(std::string(whole).replace(2 * quarter, quarter, quarter, '\0'), name);
    EXPECT_THAT(numbers_on(video, {10, 490}), testing::ElementsAre(10, 490)) << name;
    EXPECT_THAT([&] { decoded(video, {300}); }, fails_with(name + ": the video is corrupt at 12.0 s"s));
  }
}

TEST_F(VideoRefusal, OfAFileWithoutPictures) {
  make("-f lavfi -i color=s=32x32 -frames:v 1", "cover.png");
  make(
      "-f lavfi -i sine=d=0.2 -i cover.png -map 0 -map 1 -c:v copy -disposition:v attached_pic song.mp4 -map "
      "0 a.webm "
      "-map 0 a.m4a -map 0",
      "a.ts");
  for (const char* name : {"song.mp4", "a.webm", "a.ts"})
    expect_refusal(bytes(name), "the video has no pictures", name);
  expect_refusal(bytes("a.m4a"), "this is audio, and has no pictures");
  expect_refusal(bytes("cover.png"), "this is an image, not a video");
}

TEST_F(VideoRefusal, OfWhatIsNoVideo) {
  expect_refusal("", "the file is empty");
  for (const std::string& start :
       {"I'm free to go"s, std::string(1024, 'G'), "%PDF-1.4"s, std::string(1024, '\0')}) {
    EXPECT_FALSE(Video::is_video(start));
    expect_refusal(start, "not a video in a supported format");
  }
  for (const char* brand : {"heic", "avif", "avis", "M4A "})
    EXPECT_FALSE(Video::is_video("\0\0\0\x10"s + "ftyp" + brand + "0000"));
  EXPECT_TRUE(Video::is_video("\0\0\0\x10"s + "ftypqt  0000"));

  EXPECT_THAT([&] { open("absent"); }, fails_with("absent: cannot open the file"));
  ASSERT_EQ(mkfifo(path("pipe").c_str(), 0600), 0);
  EXPECT_THAT([&] { open("pipe"); }, fails_with("pipe: not a regular file"));
}

TEST_F(VideoRefusal, OfPlaylistsAndReferences) {
  const std::string other = make(numbered(5) + " " + kH264, "other.mov");
  for (const std::string& list : {"#EXTM3U\n#EXTINF:1,\n" + other, "ffconcat version 1.0\nfile " + other,
                                  "<?xml version='1.0'?><MPD><BaseURL>" + other}) {
    EXPECT_THAT([&] { Video::from_file(folder_.write("a.mp4", list)); }, fails_with("this is a playlist"));
  }

  // QuickTime's alias record, with a path, takes the place of the entry that means "this file".
  const std::string alias = "alis" + std::string(154, '\0') + big_endian(2, 2) + big_endian(other.size(), 2) +
                            other + std::string(other.size() % 2, '\0') + "\xFF\xFF\0\0"s;
  std::string movie = bytes("other.mov");
  movie.replace(movie.rfind("dref") + 12, 12, big_endian(alias.size() + 4) + alias);
  for (const char* box : {"moov", "trak", "mdia", "minf", "dinf", "dref"}) {
    const std::size_t at = movie.find(box, movie.rfind("moov")) - 4;
    const std::size_t length =
        static_cast<std::uint8_t>(movie[at + 2]) << 8 | static_cast<std::uint8_t>(movie[at + 3]);
    movie.replace(at, 4, big_endian(length + alias.size() - 8));
  }
  expect_refusal(movie, "the video refers to another file or a URL");
}

TEST_F(VideoRefusal, BeyondTheLimitsOfLength) {
  const std::string timing = " -vsync passthrough -c:v ffv1";
  make(numbered(2, "25", "setpts=N*25*3600/TB") + timing, "long.mkv");
  expect_refusal(bytes("long.mkv"), "the video is too long: 25 hours, and the limit is 24");
  make(numbered(2, "100", "setpts=N*20*3600/TB") + timing, "many.mkv");
  expect_refusal(bytes("many.mkv"), "the video has too many frames: 7200001, and the limit is 5000000");
}

TEST_F(VideoRefusal, OfASmallFileThatClaimsHugeFrames) {
  make(numbered(2) + " a.gif " + kVp8, "a.webm");
  expect_refusal(bytes("a.gif").replace(6, 4, "\x20\x4E\x10\x27"),
                 "the video's frames are too large: 20000x10000");
  // Only the key frame claims it, and the container does not.
  std::string webm = bytes("a.webm");
  expect_refusal(webm.replace(webm.find("\x9D\x01\x2A") + 3, 4, "\x80\x3E\x80\x3E"),
                 "the video's frames are too large");
}

TEST_F(VideoRefusal, OfWhatWouldBeShownWrongly) {
  make(numbered(100) + " " + kH264 + " a.ts " + kH264, "a.mp4");
  expect_refusal(bytes("a.ts") + bytes("a.ts"), "the video's clock restarts in the middle");
  std::string dolby = bytes("a.mp4");
  expect_refusal(dolby.replace(dolby.rfind("pasp"), 8, "dvcC\x01\0\x0A\x05"s),
                 "the video is in Dolby Vision profile 5");
}

}  // namespace
}  // namespace fovea::test
