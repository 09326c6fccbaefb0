#include "tokenizer/text_stream.h"

#include "base/utf8.h"
#include "support/helpers.h"

namespace fovea {
namespace {

std::string stream_in_chunks(std::string_view bytes, std::size_t chunk,
                             const std::vector<std::string>& stops) {
  TextStream stream(stops);
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += chunk) {
    const std::string piece = stream.push(bytes.substr(at, chunk));
    EXPECT_NO_THROW(require_utf8(piece, "a piece"));
    text += piece;
  }
  return text + stream.finish();
}

void expect_for_every_chunk_size(std::string_view bytes, const std::vector<std::string>& stops,
                                 std::string_view text) {
  for (std::size_t chunk = 1; chunk <= bytes.size(); ++chunk) {
    EXPECT_EQ(stream_in_chunks(bytes, chunk, stops), text) << "in chunks of " << chunk;
  }
}

TEST(TextStream, HoldsBackOnlyWhatIsUncertain) {
  TextStream stream({"END"});
  EXPECT_EQ(stream.push("a\xC3"), "a");
  EXPECT_EQ(stream.push("\xA9 EN"), "é ");
  EXPECT_EQ(stream.push("E"), "EN");
  EXPECT_EQ(stream.finish(), "E");
  EXPECT_FALSE(stream.stopped());
}

TEST(TextStream, EndsAtAStopString) {
  TextStream stream({"END"});
  EXPECT_EQ(stream.push("aENDb"), "a");
  EXPECT_TRUE(stream.stopped());
  EXPECT_EQ(stream.push("c") + stream.finish(), "");
}

TEST(TextStream, StopsAtTheSamePlaceHoweverBytesArrive) {
  expect_for_every_chunk_size("xaaab!", {"aab"}, "xa");
  expect_for_every_chunk_size("xabcd", {"abcd", "bc"}, "xa");
  expect_for_every_chunk_size("xabc", {"bc", "abc"}, "x");
  expect_for_every_chunk_size("日本語", {"", "語"}, "日本");
}

TEST(TextStream, ReplacesBytesThatCannotBeUtf8) {
  expect_for_every_chunk_size("\xF0\x9F\x98 😀\xE2\x82", {}, "\uFFFD 😀\uFFFD");
  expect_for_every_chunk_size("\xED\xA0\x80", {}, "\uFFFD\uFFFD\uFFFD");
}

TEST(Utf8, RefusesEachKindOfBadSequence) {
  EXPECT_NO_THROW(require_utf8("\x7F\u0080\u0800\uD7FF\U00010000\U0010FFFF", "the text"));
  for (const char* bad : {"a\x80", "a\xC0\x80", "a\xE0\x9F\xBF", "a\xED\xA0\x80", "a\xF0\x8F\xBF\xBF",
                          "a\xF4\x90\x80\x80", "a\xE2\x82"}) {
    EXPECT_THAT([&] { require_utf8(bad, "the text"); },
                test::fails_with("the text is not valid UTF-8 at byte 1"));
  }
}

}  // namespace
}  // namespace fovea
