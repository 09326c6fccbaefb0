#include "documents/convention.h"

namespace fovea::documents {
namespace {

// granite-docling stays above 0.97 on clean pages. A general model also chooses its wording.
constexpr float kDoubtfulTranscript = 0.9F;
constexpr float kDoubtfulAnswer = 0.5F;

}  // namespace

Convention convention_of(const Model& model) {
  if (model.info().family == "falcon_ocr")
    return {"Extract the text content from this image.", parse_plain, kDoubtfulTranscript};

  // granite-docling and SmolDocling are of SmolVLM's family; only their vocabularies tell them from it.
  const HasToken has_token = [model](std::string_view tag) { return model.tokenize(tag, true).size() == 1; };
  if (!has_token("<doctag>")) return {"", parse_markdown, kDoubtfulAnswer};
  const auto parse = [has_token](std::span<const Piece> pieces) { return parse_doctags(pieces, has_token); };
  Convention convention{"Convert this page to docling.", parse, kDoubtfulTranscript, true};
  if (has_token("<ecel>")) convention.empty_cell = model.tokenize("<ecel>", true).front();
  return convention;
}

}  // namespace fovea::documents
