#pragma once

#include <span>
#include <vector>

#include "engine/prompt/clips.h"
#include "fovea/types/prompt.h"

namespace fovea {

/// A tokenised prompt, known before any pixel is decoded.
struct PlannedPrompt {
  std::vector<ImageSource> images;
  std::vector<ImagePlan> image_plans;  ///< one for each image

  // One entry for each token.
  std::vector<TokenId> tokens;
  std::vector<RowLayout> layout;
  std::vector<RowRef> image_refs;  ///< which embedding of which image, or kNoImage

  bool has_squeezed_clips = false;  ///< they are smaller than they would be alone, for the rest of the prompt
  std::vector<float> adapter_scales;  ///< one for each of the model's adapters

  static constexpr int kNoImage = -1;

  int size() const { return static_cast<int>(tokens.size()); }
  bool is_image_token(int index) const { return image_refs[index].source != kNoImage; }

  Variant variant(const Decoder& decoder) const {
    Variant chosen = decoder.variant(!images.empty(), size());
    chosen.adapter_scales = adapter_scales;
    return chosen;
  }

  /// Adds a text token, with causal attention.
  void append(TokenId token);
};

/// If its clips leave no room for an answer, they are made smaller.
PlannedPrompt plan_prompt(const LoadedModel& model, const Prompt& prompt);

/// The same, but each clip is as it would be alone.
PlannedPrompt plan_unsqueezed(const LoadedModel& model, const Prompt& prompt);

/// Fails if the prompt has a video and the model reads none.
void require_video_support(const LoadedModel& model, const Prompt& prompt);

bool is_raw_with_token_ids(const Prompt& prompt);

void require_in_vocabulary(const LoadedModel& model, std::span<const TokenId> tokens);

/// Throws ContextExceeded, with its remedies, if the prompt is longer than the context.
void require_fit(const LoadedModel& model, const PlannedPrompt& prompt);

PromptCost prompt_cost(const LoadedModel& model, const PlannedPrompt& prompt);

}  // namespace fovea
