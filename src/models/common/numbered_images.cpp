#include "models/common/numbered_images.h"

#include <algorithm>
#include <charconv>
#include <set>

#include "base/error.h"
#include "models/common/chat_renderer.h"

namespace fovea {
namespace {

// A tag of a few bytes stands for thousands of tokens, so repeating it could exhaust memory.
constexpr std::size_t kMostRepeatedTags = 64;

struct MediaTag {
  std::size_t first;
  std::size_t end;
  int number;  ///< 0 if it is too large to read
};

/// Every <|KIND_digits|> in the text.
std::vector<MediaTag> find_tags(const std::string& text, std::string_view kind) {
  const std::string opening = fmt::format("<|{}_", kind);
  std::vector<MediaTag> tags;
  for (std::size_t at = 0; (at = text.find(opening, at)) != std::string::npos; ++at) {
    const std::size_t digits = at + opening.size();
    const std::size_t closing = text.find_first_not_of("0123456789", digits);
    if (closing == digits || closing == std::string::npos || text.compare(closing, 2, "|>") != 0) continue;
    MediaTag& tag = tags.emplace_back(MediaTag{at, closing + 2, 0});
    std::from_chars(&text[digits], &text[closing], tag.number);
  }
  return tags;
}

[[noreturn]] void refuse_audio() {
  fail("the prompt places an audio clip, but audio input is not supported");
}

/// Makes the image tags in a user's text markup, and adds their numbers to `placed`.
PromptText honour_tags(const PromptText& text, std::set<int>& placed) {
  if (!find_tags(text.str(), "audio").empty()) refuse_audio();
  PromptText result;
  for (const MediaTag& tag : find_tags(text.str(), "image")) {
    result += text.substr(result.size(), tag.first - result.size());
    result += PromptText::markup(text.str().substr(tag.first, tag.end - tag.first));
    placed.insert(tag.number);
  }
  return result += text.substr(result.size());
}

class NumberedImageFormat final : public PromptFormat {
 public:
  NumberedImageFormat(const ModelFolder& folder, const Tokenizer& tokenizer, std::string_view chat_template,
                      const NumberedImages& settings)
      : PromptFormat({.image = required_token(tokenizer, settings.image_token)}),
        tokenizer_(tokenizer),
        renderer_(folder, {.chosen_template = chat_template}),
        after_image_(PromptText::markup(settings.after_image)) {
    for (const std::string_view token : settings.stop_tokens)
      tokens_.stops.push_back(required_token(tokenizer, token));
  }

  std::string chat_template() const override { return renderer_.source(); }

  PromptText render(Chat chat) const override {
    std::set<int> placed;
    for (ChatMessage& message : chat.messages) {
      for (ChatPart& part : message.parts) {
        if (!part.is_image && message.role == "user") part.text = honour_tags(part.text, placed);
      }
    }
    int number = 0;
    for (ChatMessage& message : chat.messages) {
      for (ChatPart& part : message.parts) {
        if (part.is_image) part.text = placed.contains(++number) ? PromptText() : part.text += after_image_;
      }
    }
    return renderer_.render(std::move(chat));
  }

  ReplyForm reply_form(std::string_view variables) const override { return renderer_.reply_form(variables); }

  PromptText placeholder(int image) const override {
    return PromptText::markup(fmt::format("<|image_{}|>", image + 1));
  }

  // The text between images is tokenised piece by piece, so a tokenizer's start token follows every image.
  TokenizedPrompt tokenize(const PromptText& text, std::span<const ImagePlan> images) const override {
    for (const char* audio : {"<|audio_", "<|endoftext11|>"}) {
      if (text.find_markup(audio) != std::string::npos) refuse_audio();
    }
    TokenizedPrompt prompt;
    const auto add_text = [&](const PromptText& piece) {
      for (const TokenId token : tokenizer_.encode(piece, true)) prompt.tokens.push_back(token);
    };
    std::size_t from = 0;
    for (const MediaTag& tag : find_tags(text.str(), "image")) {
      if (text.has_literal(tag.first, tag.end - tag.first)) continue;
      if (tag.number < 1 || tag.number > std::ssize(images)) {
        fail("the prompt has the placeholder {}, but {} image(s) are attached",
             text.str().substr(tag.first, tag.end - tag.first), images.size());
      }
      if (prompt.image_order.size() == images.size() + kMostRepeatedTags)
        fail("the prompt repeats its image placeholders more than {} times", kMostRepeatedTags);
      add_text(text.substr(from, tag.first - from));
      prompt.tokens.insert(prompt.tokens.end(), images[tag.number - 1].rows.size(), tokens_.image);
      prompt.image_order.push_back(tag.number - 1);
      from = tag.end;
    }
    add_text(text.substr(from));
    for (int image = 0; image < std::ssize(images); ++image) {
      if (std::ranges::count(prompt.image_order, image) == 0) {
        fail("the prompt has no placeholder {} for an attached image", placeholder(image).str());
      }
    }
    return prompt;
  }

 private:
  Tokenizer tokenizer_;
  ChatRenderer renderer_;
  PromptText after_image_;
};

}  // namespace

std::unique_ptr<PromptFormat> numbered_image_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                                    std::string_view chat_template,
                                                    const NumberedImages& settings) {
  return std::make_unique<NumberedImageFormat>(folder, tokenizer, chat_template, settings);
}

}  // namespace fovea
