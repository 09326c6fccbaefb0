// What is particular to the families that read documents, apart from their arithmetic.

#include "engine/tiny.h"
#include "support/helpers.h"

namespace fovea::test {
namespace {

TEST(OcrFamilies, HaveTheirMakersPromptsForText) {
  for (const auto& [kind, prompt] : {std::pair{"lightonocr", ""},
                                     {"lightonocr-mistral3", ""},
                                     {"glm-ocr", "Text Recognition:"},
                                     {"paddleocr-vl", "OCR:"}}) {
    const Model model = load_tiny(kind);
    ASSERT_TRUE(model.info().ocr) << kind;
    EXPECT_EQ(model.info().ocr->prompt, prompt);
  }
  EXPECT_FALSE(load_tiny("mistral3").info().ocr);
}

TEST(OcrFamilies, PaddleKeepsTheControlTokensOfItsTablesAndPlaces) {
  Model model = load_tiny("paddleocr-vl");
  const std::string table = "<fcel>a b<ecel><nl><ucel><lcel><xcel><nl><|LOC_0|>";
  ASSERT_EQ(model.tokenize("<fcel>", true).size(), 1);
  EXPECT_EQ(dictate(model, table + "</s>more").text, table);
  EXPECT_GT(model.tokenize("<fcel>").size(), 1);
}

TEST(OcrFamilies, GlmStopsAtTheUsersNextTurn) {
  Model model = load_tiny("glm-ocr");
  EXPECT_EQ(dictate(model, "<table></table><|user|>more").text, "<table></table>");
}

class OcrCrops : public testing::TestWithParam<std::string> {};

// The tower caches its tables by grid, and a wide crop has as many patches as a tall one.
TEST_P(OcrCrops, OfManySizesAreReadAsEachIsAlone) {
  Model busy = load_tiny(GetParam());
  int seed = 0;
  for (const Size size : {Size{200, 19}, {19, 200}, {200, 19}, {140, 112}, {112, 140}, {3, 3}}) {
    const Prompt prompt = ask({picture(++seed, size)});
    Model fresh = load_tiny(GetParam());
    EXPECT_EQ(trace(busy, prompt, 1).logits, trace(fresh, prompt, 1).logits) << seed;
  }
}

INSTANTIATE_TEST_SUITE_P(, OcrCrops, testing::Values("glm-ocr", "paddleocr-vl"), kind_as_name);

}  // namespace
}  // namespace fovea::test
