// Document readers that others have trained from Qwen3.5. Each prompt is the one that its model was trained
// on.

#include "models/qwen/qwen.h"

namespace fovea::qwen {
namespace {

constexpr std::string_view kReaderTypes[] = {"qwen3_5"};

constexpr const char* kOvisPrompt =
    "\nExtract all readable content from the image in natural human reading order and output the result as a "
    "single Markdown document. For charts or images, represent them using an HTML image tag: "
    "<img src=\"images/bbox_{left}_{top}_{right}_{bottom}.jpg\" />, where left, top, right, bottom are "
    "bounding "
    "box coordinates scaled to [0, 1000). Format formulas as LaTeX. Format tables as HTML: "
    "<table>...</table>. "
    "Transcribe all other text as standard Markdown. Preserve the original text without translation or "
    "paraphrasing.";

constexpr const char* kXiaomiPrompt =
    "Extract all information from the main body of the document image and represent it in markdown format, "
    "ignoring headers and footers. Tables should be expressed in OTSL format, formulas in the document "
    "should "
    "be represented using LATEX format, and the parsing should be organized according to the reading order.";

}  // namespace

std::vector<KnownConvention> ocr_conventions() {
  using enum OcrConvention::Markup;
  return {{.convention = {.prompt = kOvisPrompt,
                          .markup = markdown,
                          .name = "ovisocr2",
                          .template_variables = kWithoutThinking},
           .name_part = "ovisocr2",
           .model_types = kReaderTypes},
          {.convention = {.prompt = kXiaomiPrompt,
                          .markup = markdown,
                          .name = "xiaomi-ocr",
                          .regions = {.table = "Parse the table in the image into OTSL.",
                                      .formula = "Identify the formula in the image and represent it using "
                                                 "LATEX format."},
                          .page_side = 2048,
                          .puts_prompt_first = true,
                          .template_variables = kWithoutThinking},
           .name_part = "xiaomiocr0",
           .model_types = kReaderTypes,
           .image_tokens = kTokensOfALargePage}};
}

}  // namespace fovea::qwen
