// Reading by each OCR model's convention. The weights are random, so the words that come out are Tesseract's.

#include <gmock/gmock.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <thread>

#include "documents/model_reader.h"
#include "documents/reconcile/watch.h"
#include "documents/scan/boxes.h"
#include "documents/scan_regions.h"
#include "documents/tesseract/second_reading.h"
#include "fovea/estimate.h"
#include "fovea/types/error.h"

namespace fovea::documents::conventions_test {
namespace {

using enum BlockKind;
using testing::ElementsAre;
using testing::HasSubstr;

RgbImage example_page() {
  return Image::from_file(FOVEA_TEST_DATA "/../../examples/page.png").decode();
}

Model tiny(const std::string& kind, const std::string& convention = "") {
  return Model::load(FOVEA_TINY_MODELS "/" + kind, {.threads = 1, .ocr_convention = convention});
}

struct SeenPage {
  Scan scan = scan_as_it_is(example_page());
  std::vector<SeenWord> words = [this] {
    Tesseract tesseract("eng", {});
    return second_reading(scan, tesseract);
  }();

  reconcile::Evidence evidence(const std::function<bool(const SeenWord&)>& is_missed = {}) const {
    std::vector<SeenWord> kept = words;
    if (is_missed) std::erase_if(kept, is_missed);
    return {kept, scan.ink, [](const std::string&) { return false; }};
  }
};

const SeenPage& seen_page() {
  static const SeenPage page;
  return page;
}

void expect_each_mark_once(const std::vector<Block>& regions) {
  for (const Box& mark : seen_page().scan.ink.marks) {
    const auto holds_mark = [&](const Block& region) { return holds(*region.box, middle_of(mark)); };
    EXPECT_EQ(std::ranges::count_if(regions, holds_mark), 1) << mark.top_left.x << ',' << mark.top_left.y;
  }
}

TEST(RegionsOfAScan, AreItsBlocksInOrder) {
  const std::vector<Block> regions = regions_of_scan(seen_page().evidence(), rules_of(example_page()));
  std::vector<BlockKind> kinds;
  for (const Block& region : regions) kinds.push_back(region.kind);
  EXPECT_THAT(kinds, ElementsAre(title, text, heading, text, heading, text, text, table, text));
  expect_each_mark_once(regions);
}

TEST(RegionsOfAScan, IncludeInkThatTesseractMissed) {
  const auto is_in_first_paragraph = [](const SeenWord& word) {
    return word.box.top_left.y > 0.11F && word.box.top_left.y < 0.22F;
  };
  const std::vector<Block> regions =
      regions_of_scan(seen_page().evidence(is_in_first_paragraph), rules_of(example_page()));
  expect_each_mark_once(regions);
  EXPECT_TRUE(
      std::ranges::is_sorted(regions, {}, [](const Block& region) { return region.box->top_left.y; }));
}

TEST(RegionsOfAScan, TakeNoProseWithAnEqualsSignForAFormula) {
  const auto formulas_among = [](const std::string& filler) {
    std::vector<SeenWord> words = seen_page().words;
    for (std::size_t i = 0; i < words.size(); ++i) words[i].text = i % 8 == 0 ? "x=3" : filler;
    const reconcile::Evidence evidence(words, seen_page().scan.ink, [](const std::string&) { return false; });
    return std::ranges::count(regions_of_scan(evidence, {}), formula, &Block::kind);
  };
  EXPECT_GT(formulas_among("+y"), 0);
  for (const char* word : {"value", "函数", "함수는"}) EXPECT_EQ(formulas_among(word), 0) << word;
}

TEST(RegionsOfAScan, AreNoneWithoutWords) {
  EXPECT_TRUE(regions_of_scan(seen_page().evidence([](const SeenWord&) { return true; }), {}).empty());
}

TEST(AGroundedAnswer, DoesNotStrayByItsMarkersOrDescriptions) {
  const reconcile::Evidence evidence = seen_page().evidence();
  std::string description;
  for (int i = 0; i < 200; ++i) description += "unprinted ";
  reconcile::AnswerWatch watch(evidence, kWholePage);
  EXPECT_FALSE(watch.has_strayed("![image](1,2,3,4) " + description));
  for (const SeenWord& word : evidence.seen)
    ASSERT_FALSE(watch.has_strayed("\n![text](100,200,300,400) " + word.text));
  EXPECT_TRUE(watch.has_strayed(' ' + description));
}

TEST(RegionReaders, ReadAPagesCropsTogetherAndLoseNoWords) {
  for (const char* kind : {"glm-ocr", "paddleocr-vl", "falcon"}) {
    const Model model = tiny(kind);
    const Reader reader(model, {.max_tokens = 12, .straightens = false});
    int attempts = 0;
    const PageEvents events{.on_attempt = [&, own = std::this_thread::get_id()](const Completion&) {
      attempts += std::this_thread::get_id() == own;
    }};
    const Page page = reader.read({.pixels = example_page()}, events);
    EXPECT_EQ(page.attempts, 9) << kind;
    EXPECT_EQ(attempts, 9);
    EXPECT_GT(model.stats().sequences_in_passes, model.stats().passes);
    std::string all;
    for (const Block& block : page.blocks) all += plain_text(block) + ' ';
    for (const char* word : {"Measuring", "millimetres", "obstacle", "Wettest", "reliably"})
      EXPECT_THAT(all, HasSubstr(word)) << kind;
    EXPECT_FALSE(page.concerns.empty());
    EXPECT_EQ(reader.render_side(), 2339);
  }
}

TEST(RegionReaders, ReadAPageWithoutBlocksWhole) {
  RgbImage shape{{300, 300}};
  for (int i = 0; i < 300 * 300; ++i)
    shape.pixels.insert(shape.pixels.end(), 3,
                        std::abs(i % 300 - 150) + std::abs(i / 300 - 150) < 90 ? 0 : 255);
  EXPECT_EQ(Reader(tiny("glm-ocr"), {.max_tokens = 3, .straightens = false}).read({.pixels = shape}).attempts,
            1);
}

/// A ModelReader with all that it refers to.
struct Asked {
  Model model;
  ReadingConvention convention = convention_of(model);
  ReadOptions options{.max_tokens = 6};
  std::vector<std::string> answers;
  PageEvents events{.on_attempt = [this](const Completion& answer) { answers.push_back(answer.text); }};
  std::stop_token stop;
  ModelReader reader{model, convention, options, events, stop};
};

TEST(RegionReaders, GiveACropTheSameAnswerAloneAndInABatchEvenIfItIsASliver) {
  Asked asked{tiny("paddleocr-vl")};
  const std::vector<ModelTask> tasks = {
      {.frame = {{0, 0}, {1, 0.3F}}, .prompt = "OCR:", .region = text},
      {.frame = {{0, 0.13F}, {1, 0.132F}}, .prompt = "OCR:", .region = text}};
  asked.reader.read_all(example_page(), tasks);
  for (const ModelTask& task : tasks) asked.reader.read(example_page(), task);
  ASSERT_EQ(asked.answers.size(), 4);
  EXPECT_EQ(asked.answers[0], asked.answers[2]);
  EXPECT_EQ(asked.answers[1], asked.answers[3]);
}

TEST(RegionReaders, StopEachCropThatLoops) {
  Asked asked{tiny("glm-ocr")};
  asked.options.max_tokens = 400;
  const ModelTask looping{.frame = {{0, 0}, {0.2F, 0.2F}},
                          .sampling = {.logit_bias = {{asked.model.tokenize("a").front(), 1000}}},
                          .region = text};
  for (const Attempt& attempt : asked.reader.read_all(example_page(), std::vector(2, looping))) {
    EXPECT_TRUE(attempt.loop);
    EXPECT_EQ(attempt.answer.size(), 1);
  }
}

TEST(OcrConventions, HaveTheirMakersPromptsForRegions) {
  const ReadingConvention glm = convention_of(tiny("glm-ocr")), falcon = convention_of(tiny("falcon"));
  EXPECT_EQ(glm.region_prompt(table), "Table Recognition:");
  EXPECT_EQ(glm.region_prompt(formula), "Formula Recognition:");
  EXPECT_EQ(glm.region_prompt(heading), "");
  EXPECT_FLOAT_EQ(glm.ocr.sampling.repeat_penalty, 1.1F);
  EXPECT_EQ(falcon.region_prompt(heading), "Extract the section-header content from this image.");
}

TEST(OcrConventions, XiaomisPromptComesFirstAndWithoutThinking) {
  Asked asked{tiny("qwen35", "xiaomi-ocr")};
  const RgbImage picture = crop(example_page(), {{0, 0}, {0.2F, 0.2F}});
  asked.reader.read(picture, {.prompt = "Read."});
  const Prompt prompt{.messages = {{"user", {"Read.", Image::from_pixels(picture)}}},
                      .template_variables = R"({"enable_thinking": false})"};
  EXPECT_THAT(asked.answers, ElementsAre(asked.model.generate(prompt, {.max_tokens = 6}).text));
}

TEST(OcrConventions, ThoseThatSampleGiveTheSameAnswerEachTime) {
  const Model model = tiny("lightonocr");
  EXPECT_GT(model.info().ocr->sampling.temperature, 0);
  const Reader reader(model, {.prompt = "Read.", .max_tokens = 40, .straightens = false});
  const RgbImage picture = crop(example_page(), {{0, 0}, {0.4F, 0.2F}});
  EXPECT_EQ(reader.read({.pixels = picture}), reader.read({.pixels = picture}));
}

TEST(OcrConventions, LightOnsQwenModelsSeeALargerPageThanQwenDoes) {
  const std::string folder = testing::TempDir() + "/large-pages-" + std::to_string(getpid());
  std::filesystem::copy(FOVEA_TINY_MODELS "/qwen35", folder);
  auto settings = nlohmann::json::parse(std::ifstream(folder + "/preprocessor_config.json"));
  settings["size"]["longest_edge"] = 4096 * 4096;  // as in the published Qwen3.5
  std::ofstream(folder + "/preprocessor_config.json") << settings;
  EXPECT_EQ(Reader(Model::load(folder, {.threads = 1, .ocr_convention = "lightonocr-3"})).render_side(),
            2048);
  EXPECT_LT(render_side(Model::load(folder, {.threads = 1})), 2048);
  std::filesystem::remove_all(folder);
}

TEST(OcrConventions, AreKnownByAModelsNameAndDesignUnlessOneIsNamed) {
  const std::filesystem::path folder = testing::TempDir() + "/conventions-" + std::to_string(getpid());
  std::filesystem::create_directories(folder);
  const auto convention = [&](const std::string& kind, const std::string& name,
                              const std::string& chosen = "") {
    std::filesystem::remove(folder / name);
    std::filesystem::create_directory_symlink(FOVEA_TINY_MODELS "/" + kind, folder / name);
    const auto ocr = estimate_model((folder / name).string(), {.ocr_convention = chosen}).ocr;
    return ocr ? ocr->name : "";
  };
  EXPECT_EQ(convention("qwen35", "LightOnOCR-3-0.8B"), "lightonocr-3");
  EXPECT_EQ(convention("lightonocr-mistral3", "LightOnOCR-3-1B"), "lightonocr-3");
  EXPECT_EQ(convention("lightonocr-mistral3", "LightOnOCR-2-1B"), "lightonocr");
  EXPECT_EQ(convention("qwen35", "my_ovisocr2_bf16"), "ovisocr2");
  EXPECT_EQ(convention("qwen35", "Xiaomi-OCR-0"), "xiaomi-ocr");
  EXPECT_EQ(convention("qwen35", "Qwen3.5-0.8B"), "");
  EXPECT_EQ(convention("gemma3", "OvisOCR2"), "");
  EXPECT_EQ(convention("qwen35", "OvisOCR2", "none"), "");
  EXPECT_EQ(convention("qwen35", "OvisOCR2", "lightonocr-3"), "lightonocr-3");
  EXPECT_THAT([&] { convention("qwen35", "a", "ovis"); },
              testing::ThrowsMessage<Error>(HasSubstr("ovisocr2")));
  std::filesystem::remove_all(folder);
}

TEST(OcrConventions, ChangeAJournalsSettingsOnlyForRegions) {
  const ReadOptions options{.uses_text_layer = false};
  EXPECT_THAT(Reader(tiny("docling"), options).settings(), testing::StartsWith("revision=2 side="));
  EXPECT_THAT(Reader(tiny("falcon", "falcon-ocr-page"), options).settings(),
              testing::StartsWith("revision=2 side="));
  EXPECT_THAT(Reader(tiny("falcon"), options).settings(), testing::StartsWith("regions "));
}

}  // namespace
}  // namespace fovea::documents::conventions_test
