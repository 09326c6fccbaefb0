#pragma once

#include <climits>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "chat/chat.h"
#include "chat/reply_form.h"
#include "fovea/types/token.h"
#include "models/video_tiler.h"

namespace fovea {

struct TokenizedPrompt {
  /// Each placeholder has become its marker tokens, and the image token once for each embedding of its image.
  std::vector<TokenId> tokens;
  std::vector<int> image_order;   ///< the image at each placeholder; empty if they come in order
  std::vector<RowLayout> layout;  ///< empty if the tokens are causal and consecutive
};

struct FormatTokens {
  TokenId image = -1;
  std::vector<TokenId> stops;  ///< besides those that the checkpoint's settings name
  bool trims_answer = false;   ///< white space around the answer means nothing
  TokenId message_start = -1;  ///< opens every message; a recurrent model keeps snapshots before some
  int sampled = INT_MAX;       ///< ids from here on are never drawn
  TokenId video = -1;          ///< if the vocabulary has one, it takes the place of `image` in a clip
};

/// How a clip is written into a prompt. The decoder gets it as a series of images, one for each tile.
struct VideoMarkup {
  std::string_view placeholder;  ///< what a template writes for a clip
  /// The text that replaces it, with the image placeholder for each tile. That must be one for all images.
  std::function<std::string(const VideoPlan&)> expansion;
};

/// How a family turns messages and image plans into tokens.
class PromptFormat {
 public:
  explicit PromptFormat(FormatTokens tokens) : tokens_(std::move(tokens)) {}
  virtual ~PromptFormat() = default;

  const FormatTokens& tokens() const { return tokens_; }
  /// Empty if the family reads no video.
  const VideoMarkup& video() const { return video_; }

  /// The Jinja source in use, or empty.
  virtual std::string chat_template() const = 0;

  /// The conversation as text, with a placeholder for each image. Image parts come holding theirs.
  virtual PromptText render(Chat chat) const = 0;

  /// How answers to what `render` writes are laid out. `variables` as in Prompt::template_variables.
  virtual ReplyForm reply_form(std::string_view variables) const = 0;

  /// Images are numbered from 0.
  virtual PromptText placeholder(int image) const = 0;

  /// Fails unless the placeholders and the images match.
  virtual TokenizedPrompt tokenize(const PromptText& text, std::span<const ImagePlan> images) const = 0;

  /// For text that no template wrote.
  virtual TokenizedPrompt tokenize_raw(const PromptText& text, std::span<const ImagePlan> images) const {
    return tokenize(text, images);
  }

 protected:
  FormatTokens tokens_;
  VideoMarkup video_;
};

}  // namespace fovea
