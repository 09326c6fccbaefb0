#pragma once

#include <span>
#include <vector>

#include "fovea/types/token.h"
#include "models/tiler.h"
#include "text/chat_template.h"

namespace fovea {

/// How a family turns messages and image plans into tokens.
class PromptFormat {
 public:
  virtual ~PromptFormat() = default;

  /// The conversation as text that asks for an answer, with a placeholder for each image.
  virtual PromptText render(std::vector<TemplateMessage> messages) const = 0;

  /// For raw prompts. Images are numbered from 0.
  virtual PromptText placeholder(int image) const = 0;

  /// Each placeholder becomes its image's marker tokens and one image_token() for each of the plan's rows.
  /// Fails unless the placeholders and the images match.
  virtual std::vector<TokenId> tokenize(const PromptText& text, std::span<const ImagePlan> images) const = 0;

  virtual TokenId image_token() const = 0;
};

}  // namespace fovea
