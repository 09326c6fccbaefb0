#pragma once

#include <memory>
#include <string_view>

#include "checkpoint/model_folder.h"
#include "models/prompt_format.h"
#include "tokenizer/tokenizer.h"

namespace fovea {

struct NumberedImages {
  std::string_view image_token;
  std::string_view after_image;  ///< follows the tag of an image that the text does not place
  std::span<const std::string_view> stop_tokens;
};

/// The Phi models' format: <|image_1|>, <|image_2|>, ... in the text place the conversation's images.
/// An image whose tag no user message holds goes where its part stands.
std::unique_ptr<PromptFormat> numbered_image_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                                    std::string_view chat_template,
                                                    const NumberedImages& settings);

}  // namespace fovea
