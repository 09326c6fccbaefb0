// Through the shared library, against the C++ API, which tests/parity holds to the reference.

#include "fovea/c_api.h"

#include <array>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <thread>

#include "fovea/fovea.h"
#include "support/helpers.h"
#include "support/tiny_kinds.h"

namespace fovea {
namespace {

using testing::HasSubstr;

/// Frees what a function writes to `out()`.
template <typename T, void (*Free)(T*)>
class Owned {
 public:
  Owned() = default;
  Owned(const Owned&) = delete;
  ~Owned() { Free(pointer_); }

  T** out() { return &pointer_; }
  T* operator->() const { return pointer_; }
  operator T*() const { return pointer_; }

 private:
  T* pointer_ = nullptr;
};

using Answer = Owned<fovea_answer, fovea_answer_free>;
using CImage = Owned<fovea_image, fovea_image_free>;
using CModel = Owned<fovea_model, fovea_model_free>;
using CRows = Owned<fovea_rows, fovea_rows_free>;
using CSequence = Owned<fovea_sequence, fovea_sequence_free>;
using Stop = Owned<fovea_stop, fovea_stop_free>;

#define ASSERT_OK(call) ASSERT_EQ(call, FOVEA_OK) << fovea_last_error()

void expect_failure(fovea_status status, const std::string& cause, fovea_status kind = FOVEA_ERROR) {
  EXPECT_EQ(status, kind) << cause;
  EXPECT_THAT(fovea_last_error(), HasSubstr(cause));
}

std::vector<float> values_of(const fovea_rows* rows) {
  return {rows->values, rows->values + rows->count * rows->width};
}

RgbImage gradient() {
  RgbImage image{{60, 40}, std::vector<std::uint8_t>(std::size_t{60} * 40 * 3)};
  for (std::size_t i = 0; i < image.pixels.size(); ++i) image.pixels[i] = static_cast<std::uint8_t>(i * 7);
  return image;
}

class CApi : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_OK(fovea_model_load(folder().c_str(), nullptr, nullptr, model_.out()));
    ASSERT_OK(fovea_image_from_pixels(gradient().pixels.data(), 60, 40, image_.out()));
    parts_ = {{{.image = image_}, {.text = "What is this?"}}};
  }

  virtual std::string folder() const { return FOVEA_TINY_MODELS "/smolvlm"; }

  fovea_status generate(fovea_generate_options options, Answer& answer, const fovea_stop* stop = nullptr) {
    options.size = sizeof options;
    return fovea_generate(model_, parts_.data(), parts_.size(), &options, stop, answer.out());
  }

  const Prompt prompt_{.messages = {{"user", {Image::from_pixels(gradient()), "What is this?"}}}};
  CModel model_;
  CImage image_;
  std::array<fovea_part, 2> parts_{};
};

class CApiVideo : public CApi {
 protected:
  using CVideo = Owned<fovea_video, fovea_video_free>;

  std::string folder() const override { return FOVEA_TINY_MODELS "/smolvlm2"; }

  void expect_answer_about(const fovea_video* given, const Video& video) {
    const Completion expected = Model::load(folder()).generate(
        Prompt{.messages = {{"user", {video, "What is this?"}}}}, {.max_tokens = 6});
    parts_[0].image = given;
    Answer answer;
    ASSERT_OK(generate({.max_tokens = 6}, answer));
    EXPECT_EQ(answer->prompt_tokens, expected.prompt_tokens);
    EXPECT_EQ(std::string(answer->text, answer->text_size), expected.text);
  }
};

TEST_F(CApiVideo, AsksAboutAFileAndItsBytes) {
  EXPECT_TRUE(fovea_model_get_info(model_)->reads_video);
  const test::TemporaryFolder clips;
  const std::string path = clips.path() / "a.mp4";
  ASSERT_EQ(std::system(("ffmpeg -v error -f lavfi -i testsrc=s=64x48:r=4:d=3 -c:v mpeg4 " + path).c_str()),
            0);

  const fovea_video_options options = {.size = sizeof options, .fps = 2, .max_frames = 5};
  const Video expected = load_video(path).with_budget({.fps = 2, .max_frames = 5});
  CVideo from_file;
  ASSERT_OK(fovea_video_load(path.c_str(), &options, nullptr, from_file.out()));
  expect_answer_about(from_file, expected);

  const std::string bytes(std::istreambuf_iterator<char>(std::ifstream(path).rdbuf()), {});
  CVideo from_bytes;
  expect_failure(fovea_video_from_bytes("text", 4, nullptr, nullptr, from_bytes.out()), "not a video");
  ASSERT_OK(fovea_video_from_bytes(bytes.data(), bytes.size(), &options, nullptr, from_bytes.out()));
  expect_answer_about(from_bytes, expected);
}

TEST_F(CApiVideo, AsksAboutFrames) {
  std::array<const fovea_image*, 2> frames = {image_, image_};
  CVideo video;
  ASSERT_OK(fovea_video_from_frames(frames.data(), frames.size(), 0.5, nullptr, video.out()));
  expect_answer_about(video, Video::from_frames(std::vector(2, Image::from_pixels(gradient())), 0.5));

  frames[1] = video;
  CVideo nested;
  expect_failure(fovea_video_from_frames(frames.data(), frames.size(), 1, nullptr, nested.out()),
                 "frame 1 is a video");
}

TEST_F(CApi, StreamsTheAnswerOfTheCppApi) {
  const Completion expected = Model::load(folder()).generate(
      prompt_,
      {.sampling = {.temperature = 2, .top_k = 50, .top_p = 1, .min_p = 0, .seed = 7}, .max_tokens = 12});
  std::string streamed;
  const auto append = [](const char* text, size_t size, void* target) {
    static_cast<std::string*>(target)->append(text, size);
  };
  Answer answer;
  ASSERT_OK(generate(
      {.max_tokens = 12, .temperature = 2, .top_k = 50, .seed = 7, .on_text = append, .user_data = &streamed},
      answer));
  EXPECT_NE(streamed, "");
  EXPECT_EQ(streamed, expected.text);
  EXPECT_EQ(std::string(answer->text, answer->text_size), expected.text);
  EXPECT_EQ(answer->finish, FOVEA_FINISH_MAX_TOKENS);
  EXPECT_EQ(answer->prompt_tokens, expected.prompt_tokens);
  EXPECT_EQ(answer->answer_tokens, 12);
}

TEST_F(CApi, ScalesAnAdapter) {
  const std::string adapter = test::data_path("adapters/smolvlm/both");
  const char* const adapters[] = {adapter.c_str()};
  const fovea_model_options options{.size = sizeof options, .adapters = adapters, .adapter_count = 1};
  const float scales[] = {0.5F};
  CModel adapted;
  Owned<fovea_encoded, fovea_encoded_free> encoded;
  CSequence sequence;
  CRows logits;
  ASSERT_OK(fovea_model_load(folder().c_str(), &options, nullptr, adapted.out()));
  ASSERT_OK(
      fovea_encode_with_adapters(adapted, parts_.data(), parts_.size(), scales, nullptr, encoded.out()));
  ASSERT_OK(fovea_sequence_new_with_adapters(adapted, &encoded->variant, scales, sequence.out()));
  const fovea_batch_item item{sequence, encoded->segments, encoded->segment_count};
  ASSERT_OK(fovea_forward(adapted, &item, 1, nullptr, logits.out()));

  Model reference = Model::load(folder(), {.adapters = {{adapter, 0.5F}}});
  Sequence own = reference.new_sequence();
  EXPECT_EQ(values_of(logits), reference.forward({{&own, reference.encode(prompt_).segments}})[0].values);
}

TEST_F(CApi, ARoleBeginsAMessage) {
  const fovea_part parts[] = {
      {"system", "Be brief."}, {"user", "One"}, {nullptr, "Two"}, {"assistant", "No."}, {"user", "Why?"}};
  const fovea_generate_options options{.size = sizeof options, .max_tokens = 6};
  Answer answer;
  ASSERT_OK(fovea_generate(model_, parts, std::size(parts), &options, nullptr, answer.out()));
  const Completion expected = Model::load(folder()).generate({.messages = {{"system", {"Be brief."}},
                                                                           {"user", {"One", "Two"}},
                                                                           {"assistant", {"No."}},
                                                                           {"user", {"Why?"}}}},
                                                             {.max_tokens = 6});
  EXPECT_EQ(answer->prompt_tokens, expected.prompt_tokens);
  EXPECT_EQ(std::string(answer->text, answer->text_size), expected.text);
}

TEST_F(CApi, HoldsAnImageFilesAnswerToASchema) {
  const std::string png = to_png(gradient());
  CImage file;
  ASSERT_OK(fovea_image_from_bytes(png.data(), png.size(), file.out()));
  parts_[0].image = file;
  Answer answer;
  ASSERT_OK(generate({.json_schema = R"({"const": "cup"})"}, answer));
  EXPECT_THAT(answer->text, HasSubstr("\"cup\""));
  EXPECT_EQ(answer->finish, FOVEA_FINISH_STOP);
}

TEST_F(CApi, SetsReasoningApartUnlessTheEffortIsNone) {
  const test::TemporaryFolder copy;
  std::filesystem::copy(folder(), copy.path());
  std::filesystem::remove(copy.path() / "chat_template.json");
  copy.write("chat_template.jinja", "{{ messages[0].content }}{{ '<think>' if enable_thinking }}");
  CModel thinker;
  ASSERT_OK(fovea_model_load(copy.path().c_str(), nullptr, nullptr, thinker.out()));
  for (const std::string effort : {"none", "high"}) {
    const fovea_generate_options options{
        .size = sizeof options, .max_tokens = 12, .reasoning_effort = effort.c_str()};
    Answer answer;
    ASSERT_OK(fovea_generate(thinker, &parts_[1], 1, &options, nullptr, answer.out()));
    EXPECT_STREQ(effort == "none" ? answer->reasoning : answer->text, "");
    EXPECT_STRNE(effort == "none" ? answer->text : answer->reasoning, "");
  }
}

TEST_F(CApi, AnotherThreadCancelsAnAnswerAndTheModelGoesOn) {
  Stop stop;
  ASSERT_OK(fovea_stop_new(stop.out()));
  const auto cancel = [](const char*, size_t, void* handle) {
    std::thread(fovea_stop_request, static_cast<fovea_stop*>(handle)).join();
  };
  Answer answer;
  expect_failure(generate({.on_text = cancel, .user_data = stop}, answer, stop), "interrupted",
                 FOVEA_CANCELLED);
  EXPECT_EQ(static_cast<fovea_answer*>(answer), nullptr);
  CModel other;
  expect_failure(fovea_model_load(folder().c_str(), nullptr, stop, other.out()), "interrupted",
                 FOVEA_CANCELLED);
  ASSERT_OK(generate({.max_tokens = 2}, answer));
}

TEST_F(CApi, ACallbacksExceptionDoesNotPass) {
  Answer answer;
  expect_failure(generate({.on_text = [](const char*, size_t, void*) { throw 1; }}, answer), "callback");
  expect_failure(generate({.on_text = [](const char*, size_t, void*) { throw std::bad_alloc(); }}, answer),
                 "memory", FOVEA_ENGINE_FAILURE);
}

TEST_F(CApi, NamesEachMistake) {
  CModel other;
  expect_failure(fovea_model_load("/no/such/model", nullptr, nullptr, other.out()), "/no/such/model");
  expect_failure(fovea_model_load(nullptr, nullptr, nullptr, other.out()), "name is null");
  expect_failure(fovea_model_load(folder().c_str(), nullptr, nullptr, nullptr), "result is null");
  fovea_model_options options{.context = 8, .precision = "rough"};
  expect_failure(fovea_model_load(folder().c_str(), &options, nullptr, other.out()), "sizeof");
  options.size = sizeof options;
  expect_failure(fovea_model_load(folder().c_str(), &options, nullptr, other.out()), "rough");
  options.precision = "fast";
  ASSERT_OK(fovea_model_load(folder().c_str(), &options, nullptr, other.out()));
  EXPECT_EQ(fovea_model_get_info(other)->context, 8);

  Answer answer;
  expect_failure(fovea_generate(other, parts_.data(), 2, nullptr, nullptr, answer.out()), "context",
                 FOVEA_CONTEXT_EXCEEDED);
  expect_failure(fovea_generate(nullptr, parts_.data(), 2, nullptr, nullptr, answer.out()), "model is null");
  expect_failure(fovea_generate(model_, nullptr, 2, nullptr, nullptr, answer.out()), "parts is null");
  expect_failure(generate({.json_schema = R"({"uniqueItems": true, "type": "array"})"}, answer),
                 "uniqueItems");
  parts_[1].image = image_;
  expect_failure(generate({}, answer), "part 1");

  CImage image;
  expect_failure(fovea_image_load("/no/such.png", nullptr, image.out()), "/no/such.png");
  expect_failure(fovea_image_from_bytes("text", 4, image.out()), "image");
  expect_failure(fovea_image_from_pixels(nullptr, -1, 2, image.out()), "-1x2");
}

TEST_F(CApi, EachThreadHasItsOwnError) {
  expect_failure(fovea_stop_new(nullptr), "result is null");
  std::thread([] { expect_failure(fovea_sequence_truncate(nullptr, 0), "sequence is null"); }).join();
  EXPECT_THAT(fovea_last_error(), HasSubstr("result is null"));
}

TEST_F(CApi, GivesATokensBytesWithinTheCapacity) {
  Owned<fovea_tokens, fovea_tokens_free> tokens;
  ASSERT_OK(fovea_tokenize(model_, "naïve café", false, tokens.out()));
  std::string text;
  for (const int32_t id : std::span(tokens->ids, tokens->count)) {
    size_t size = 0;
    ASSERT_OK(fovea_token_bytes(model_, id, nullptr, 0, &size));
    text.resize(text.size() + size);
    ASSERT_OK(fovea_token_bytes(model_, id, text.data() + text.size() - size, size, &size));
  }
  EXPECT_EQ(text, "naïve café");
  size_t size = 0;
  expect_failure(fovea_token_bytes(model_, -1, nullptr, 0, &size), "outside the vocabulary");
}

TEST_F(CApi, KnowsTheTokenThatEndsATurn) {
  const Model reference = Model::load(folder());
  EXPECT_TRUE(fovea_is_stop_token(model_, reference.tokenize("<end_of_utterance>", true).at(0)));
  EXPECT_FALSE(fovea_is_stop_token(model_, reference.tokenize("a").at(0)));
}

TEST_F(CApi, TakesTheOptionsOfOtherVersions) {
  struct {
    fovea_model_options known;
    size_t later;
  } options{{.size = offsetof(fovea_model_options, device), .context = 32, .device = "beyond the size"}};
  CModel older;
  ASSERT_OK(fovea_model_load(folder().c_str(), &options.known, nullptr, older.out()));
  EXPECT_EQ(fovea_model_get_info(older)->context, 32);

  options.known = {.size = sizeof options};
  CModel newer;
  ASSERT_OK(fovea_model_load(folder().c_str(), &options.known, nullptr, newer.out()));
  options.later = 1;
  CModel refused;
  expect_failure(fovea_model_load(folder().c_str(), &options.known, nullptr, refused.out()), version());
}

TEST_F(CApi, TellsAFullContextFromAMistake) {
  const fovea_model_options options{.size = sizeof options, .context = 40};
  CModel small;
  ASSERT_OK(fovea_model_load(folder().c_str(), &options, nullptr, small.out()));
  Answer answer;
  ASSERT_OK(fovea_generate(small, &parts_[1], 1, nullptr, nullptr, answer.out()));
  EXPECT_EQ(answer->finish, FOVEA_FINISH_CONTEXT_FULL);

  CSequence sequence;
  ASSERT_OK(fovea_sequence_new(small, nullptr, sequence.out()));
  const std::vector<int32_t> ids(41, 5);
  fovea_segment segment{.tokens = {ids.data(), ids.size()}};
  const fovea_batch_item item{sequence, &segment, 1};
  CRows logits;
  expect_failure(fovea_forward(small, &item, 1, nullptr, logits.out()), "40 tokens", FOVEA_CONTEXT_EXCEEDED);
  segment.tokens.count = SIZE_MAX;
  expect_failure(fovea_forward(small, &item, 1, nullptr, logits.out()), "cannot have");
}

class CBatch : public CApi, public testing::WithParamInterface<std::string> {
  std::string folder() const override { return std::string(FOVEA_TINY_MODELS "/") + GetParam(); }
};

TEST_P(CBatch, GivesTheLogitsOfTheCppApi) {
  Model reference = Model::load(std::string(FOVEA_TINY_MODELS "/") + GetParam());
  const std::vector<TokenId> ids = reference.tokenize("Once upon a time");
  const EncodedPrompt question = reference.encode(prompt_);
  Sequence one = reference.new_sequence(question.variant);
  Sequence two = reference.new_sequence();
  std::vector<float> expected;
  // Only with per-layer embeddings does a token differ from its embedding.
  const Segment again = GetParam() == "gemma4" ? Segment{reference.embed(ids)} : Segment{ids};
  for (const Rows& rows : reference.forward({{&one, question.segments}, {&two, {{ids}, again}, {0, -1}}}))
    expected.insert(expected.end(), rows.values.begin(), rows.values.end());

  Owned<fovea_encoded, fovea_encoded_free> encoded;
  CRows embeddings;
  CSequence first;
  CSequence second;
  ASSERT_OK(fovea_encode(model_, parts_.data(), parts_.size(), nullptr, encoded.out()));
  ASSERT_OK(fovea_embed(model_, ids.data(), ids.size(), embeddings.out()));
  fovea_variant variant{};
  ASSERT_OK(fovea_model_variant(model_, true, one.length(), &variant));
  EXPECT_EQ((Variant{variant.adapter, variant.long_rope}), question.variant);
  ASSERT_OK(fovea_sequence_new(model_, &encoded->variant, first.out()));
  ASSERT_OK(fovea_sequence_new(model_, nullptr, second.out()));
  fovea_segment mixed[] = {{.tokens = {ids.data(), ids.size()}}, {.embeddings = *embeddings}};
  const int wanted[] = {0, -1};
  const fovea_batch_item items[] = {{first, encoded->segments, encoded->segment_count},
                                    {second, mixed, 2, wanted, 2}};

  CRows logits;
  --mixed[1].embeddings.width;
  expect_failure(fovea_forward(model_, items, 2, nullptr, logits.out()), "whole rows");
  EXPECT_EQ(fovea_sequence_length(first), 0);
  ++mixed[1].embeddings.width;

  ASSERT_OK(fovea_forward(model_, items, 2, nullptr, logits.out()));
  EXPECT_EQ(logits->count, 3U);
  EXPECT_EQ(values_of(logits), expected);
  EXPECT_EQ(fovea_sequence_length(first), one.length());
  const bool is_recurrent = GetParam().starts_with("qwen35");
  if (is_recurrent) expect_failure(fovea_sequence_truncate(second, 1), "recurrent state");
  const int kept = is_recurrent ? 0 : 1;
  ASSERT_OK(fovea_sequence_truncate(second, kept));
  EXPECT_EQ(fovea_sequence_length(second), kept);
}

INSTANTIATE_TEST_SUITE_P(Families, CBatch, test::kinds_in({"vision_families"}), test::kind_as_name);

}  // namespace
}  // namespace fovea
