#include "documents/convention.h"

namespace fovea::documents {
namespace {

// granite-docling stays above 0.97 on clean pages. A general model also chooses its wording.
constexpr float kDoubtfulTranscript = 0.9F;
constexpr float kDoubtfulAnswer = 0.5F;

}  // namespace

ReadingConvention convention_of(const Model& model) {
  const std::optional<OcrConvention>& ocr = model.info().ocr;
  if (!ocr) return {"", parse_markdown, kDoubtfulAnswer};
  if (ocr->markup == OcrConvention::Markup::plain) return {ocr->prompt, parse_plain, kDoubtfulTranscript};

  const HasToken has_token = [model](std::string_view tag) { return model.tokenize(tag, true).size() == 1; };
  const auto parse = [has_token](std::span<const AnswerToken> pieces) {
    return parse_doctags(pieces, has_token);
  };
  ReadingConvention convention{ocr->prompt, parse, kDoubtfulTranscript, true};
  if (has_token("<ecel>")) convention.empty_cell = model.tokenize("<ecel>", true).front();
  return convention;
}

}  // namespace fovea::documents
