#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "base/strings.h"
#include "chat/adapt.h"
#include "models/common/chat_renderer.h"
#include "models/falcon_ocr/falcon_ocr.h"

namespace fovea::falcon_ocr {
namespace {

constexpr std::string_view kImage = "<|image|>";
constexpr std::string_view kImageEnd = "<|end_of_image|>";
constexpr std::array<std::string_view, 5> kImageStart{"<|image_cls|>", "<|image_reg_1|>", "<|image_reg_2|>",
                                                      "<|image_reg_3|>", "<|image_reg_4|>"};
constexpr std::string_view kTask = "<|OCR_PLAIN|>";
constexpr std::string_view kAnswerEnd = "<|end_of_query|>";

constexpr std::array<std::string_view, 10> kCategories{
    "text",      "table",       "formula",     "caption",        "footnote",
    "list-item", "page-footer", "page-header", "section-header", "title"};

/// A category's name, or nothing, stands for its instruction. Every instruction ends with the task token.
PromptText instruction(const PromptText& text) {
  const std::size_t end = without_trailing_space(text.str()).size();
  std::string name = text.str().substr(0, end);
  if (name.ends_with(kTask)) return text.substr(0, end - kTask.size()) += PromptText::markup(kTask);

  name = lower_case(trimmed(name));
  if (name.empty() || name == "plain") name = "text";
  PromptText result = std::ranges::count(kCategories, name) > 0
                          ? PromptText::markup(fmt::format("Extract the {} content from this image.", name))
                          : text.substr(0, end);
  return result += PromptText::markup(fmt::format("\n{}", kTask));
}

/// There are no roles: each request is its images and then its instruction.
PromptText requests_and_answers(Chat chat) {
  PromptText prompt;
  if (!chat.tools.empty()) (prompt += describe_tools(chat.tools)).append("\n\n", true);
  for (ChatMessage& message : chat.messages) {
    write_calls_as_text(message);
    for (ChatPart& part : message.parts) {
      if (part.is_image) prompt += std::exchange(part.text, {});
    }
    PromptText text = joined_text(message.parts);
    if (message.role == "system") {
      if (text.size() > 0) fail("Falcon-OCR takes no system prompt");
    } else if (chat.ending == Ending::open_message && &message == &chat.messages.back()) {
      prompt += text;
    } else {
      prompt += message.role == "assistant" ? text += PromptText::markup(kAnswerEnd) : instruction(text);
    }
  }
  return prompt;
}

/// From minus to plus sqrt(count / other). A lone patch lies at the negative end.
float coordinate(int index, int count, int other) {
  const double limit = std::sqrt(static_cast<double>(count) / other);
  return static_cast<float>(count == 1 ? -limit : limit * (2.0 * index / (count - 1) - 1));
}

class FalconFormat final : public PromptFormat {
 public:
  FalconFormat(const ModelFolder& folder, const Tokenizer& tokenizer, std::string_view chat_template)
      : PromptFormat(
            {.image = required_token(tokenizer, kImage),
             .stops = {required_token(tokenizer, kAnswerEnd), required_token(tokenizer, "<|end_of_text|>")},
             .trims_answer = true}),
        tokenizer_(tokenizer) {
    required_token(tokenizer, kTask);
    if (!chat_template.empty())
      renderer_.emplace(folder,
                        TemplateChoice{.chosen_template = chat_template, .image_placeholder = kImage});
  }

  std::string chat_template() const override { return renderer_ ? renderer_->source() : ""; }

  PromptText render(Chat chat) const override {
    return renderer_ ? renderer_->render(std::move(chat)) : requests_and_answers(std::move(chat));
  }

  ReplyForm reply_form(std::string_view variables) const override {
    return renderer_ ? renderer_->reply_form(variables) : ReplyForm();
  }

  PromptText placeholder(int /*image*/) const override { return PromptText::markup(kImage); }

  TokenizedPrompt tokenize(const PromptText& text, std::span<const ImagePlan> images) const override {
    const auto expand = [&](std::size_t i) {
      std::string block;
      for (const std::string_view token : kImageStart) block += token;
      for (int patch = 0; patch < images[i].tokens(); ++patch) block += kImage;
      return block += kImageEnd;
    };
    TokenizedPrompt prompt{
        tokenizer_.encode(expand_placeholders(text, kImage, images.size(), expand), false)};
    prompt.layout = arrange(prompt.tokens, images);
    return prompt;
  }

 private:
  /// An image and its markers take one position, with bidirectional attention, except the end token, which is
  /// causal.
  std::vector<RowLayout> arrange(std::span<const TokenId> tokens, std::span<const ImagePlan> images) const {
    constexpr int kStart = kImageStart.size();
    std::vector<RowLayout> layout;
    for (int position = 0; layout.size() < tokens.size(); ++position) {
      const auto t = static_cast<float>(position);
      const std::size_t row = layout.size();
      if (!images.empty() && row + kStart < tokens.size() && tokens[row + kStart] == tokens_.image) {
        const Size grid = images.front().grid;
        images = images.subspan(1);
        const Visible span{0, static_cast<int>(row) + kStart + grid.width * grid.height - 1};
        layout.insert(layout.end(), kStart, {{t}, span});
        for (int y = 0; y < grid.height; ++y) {
          for (int x = 0; x < grid.width; ++x) {
            layout.push_back(
                {{t, coordinate(y, grid.height, grid.width), coordinate(x, grid.width, grid.height)}, span});
          }
        }
      }
      layout.push_back({{t}, {0, static_cast<int>(layout.size())}});
    }
    return layout;
  }

  Tokenizer tokenizer_;
  std::optional<ChatRenderer> renderer_;  ///< only if the caller chose a template
};

}  // namespace

std::unique_ptr<PromptFormat> load_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                          std::string_view chat_template) {
  const Config config = folder.config("config.json");
  const auto require_id = [&](const std::string& key, std::string_view token) {
    const TokenId id = required_token(tokenizer, token);
    if (config.get(key, id) != id) config.reject(key, fmt::format("must be {}, the id of {}", id, token));
  };
  require_id("img_id", kImage);
  require_id("img_end_id", kImageEnd);
  require_id("image_cls_token_id", kImageStart[0]);
  for (std::size_t i = 1; i < kImageStart.size(); ++i)
    require_id(fmt::format("image_reg_{}_token_id", i), kImageStart[i]);
  return std::make_unique<FalconFormat>(folder, tokenizer, chat_template);
}

}  // namespace fovea::falcon_ocr
