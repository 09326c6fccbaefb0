#pragma once

#include <optional>
#include <vector>

#include "documents/model_reader.h"
#include "documents/tesseract/tesseract.h"

namespace fovea::documents {

/// The text of an upright page, or of a piece of a tall one. All places are on that piece.
struct PieceText {
  std::vector<Block> blocks;
  std::vector<Concern> concerns;
  std::vector<PlacedWord> words;
};

/// Has Tesseract and the model read the piece, reads again where they disagree, and reconciles them.
/// The model drafts from `prediction`, or from Tesseract's words if that is empty.
PieceText transcribe(const Scan& piece, const std::string& prediction, ModelReader& model,
                     Tesseract& tesseract, const ReadOptions& options);

/// The model's answer to a prompt of the user's own. It may be about a part of the page, so it is not checked
/// against the rest.
PieceText answer_about(const Scan& piece, const std::string& prediction, ModelReader& model,
                       const ReadOptions& options);

}  // namespace fovea::documents
