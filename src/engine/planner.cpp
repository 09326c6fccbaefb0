#include "engine/planner.h"

#include <algorithm>
#include <climits>
#include <numeric>

#include "base/error.h"
#include "engine/kv_sequence.h"
#include "text/utf8.h"

namespace fovea {
namespace {

PromptText chat_text(const PromptFormat& format, const Prompt& prompt) {
  std::vector<TemplateMessage> messages;
  for (const Message& message : prompt.messages) {
    // Templates write the role into their markup, so it cannot be free text.
    if (message.role != "system" && message.role != "user" && message.role != "assistant") {
      fail("a message's role must be system, user or assistant, not '{}'", message.role);
    }
    auto& parts = messages.emplace_back(TemplateMessage{message.role}).parts;
    for (const Part& part : message.parts) {
      const auto* text = std::get_if<std::string>(&part);
      parts.push_back(text != nullptr ? std::optional(PromptText::literal(*text)) : std::nullopt);
    }
    if (parts.empty()) parts.emplace_back(PromptText());
  }
  return format.render(std::move(messages));
}

PromptText raw_text(const PromptFormat& format, const Prompt& prompt) {
  PromptText text_alone;
  PromptText with_placeholders;
  int images = 0;
  for (const Message& message : prompt.messages) {
    for (const Part& part : message.parts) {
      const auto* text = std::get_if<std::string>(&part);
      if (text != nullptr) text_alone += PromptText::markup(*text);
      with_placeholders += text != nullptr ? PromptText::markup(*text) : format.placeholder(images++);
    }
  }
  const bool places_images = text_alone.find_markup(format.placeholder(0).str()) != std::string::npos;
  return places_images ? text_alone : with_placeholders;
}

/// Gives the image tokens, in order, to the rows of the images in `order`.
void assign_image_rows(PlannedPrompt& prompt, TokenId image_token, std::vector<int> order) {
  if (order.empty()) {
    order.resize(prompt.plans.size());
    std::iota(order.begin(), order.end(), 0);
  }
  std::vector<RowRef> rows;
  for (const int image : order) {
    for (int row = 0; row < prompt.plans[image].tokens(); ++row) rows.push_back({image, row});
  }
  const auto found = std::ranges::count(prompt.tokens, image_token);
  if (found != std::ssize(rows))
    fail("the prompt has {} image tokens, but its images fill {}", found, rows.size());
  auto next = rows.begin();
  for (int row = 0; row < prompt.size(); ++row) {
    if (prompt.tokens[row] == image_token) prompt.image_rows[row] = *next++;
  }
}

/// A prompt's own budget may narrow the model's limits, but not raise them.
ImageBudget within_limits(ImageBudget budget, const ImageBudget& limits) {
  if (limits.max_tokens)
    budget.max_tokens = std::min(budget.max_tokens.value_or(INT_MAX), *limits.max_tokens);
  if (limits.min_tokens && !budget.min_tokens)
    budget.min_tokens = std::min(*limits.min_tokens, budget.max_tokens.value_or(INT_MAX));
  return budget;
}

}  // namespace

void PlannedPrompt::append(TokenId token) {
  tokens.push_back(token);
  layout.push_back(causal_row_after(layout));
  image_rows.push_back({kNoImage, 0});
}

PlannedPrompt plan_prompt(const LoadedModel& model, const Prompt& prompt) {
  if (prompt.messages.empty()) fail("the prompt has no messages");
  const ImageBudget budget = within_limits(prompt.image_budget, model.image_limits);
  PlannedPrompt planned;
  for (const Message& message : prompt.messages) {
    for (const Part& part : message.parts) {
      if (const auto* text = std::get_if<std::string>(&part)) {
        require_utf8(*text, "the prompt");
        continue;
      }
      const Image& image = planned.images.emplace_back(std::get<Image>(part));
      try {
        planned.plans.push_back(model.tiler->plan(image.info().size, budget));
      } catch (const Error& error) {
        fail("{}: {}", image.name(), error.what());
      }
    }
  }

  const PromptFormat& format = *model.format;
  const PromptText text = prompt.raw ? raw_text(format, prompt) : chat_text(format, prompt);
  TokenizedPrompt tokenized = format.tokenize(text, planned.plans);
  for (const TokenId token : tokenized.tokens) planned.append(token);
  if (!tokenized.layout.empty()) planned.layout = std::move(tokenized.layout);
  if (planned.tokens.empty()) fail("the prompt is empty");
  assign_image_rows(planned, format.tokens().image, std::move(tokenized.image_order));
  return planned;
}

void require_fit(const LoadedModel& model, const PlannedPrompt& prompt) {
  const ModelInfo& info = model.info;
  if (prompt.size() <= info.context) return;
  const std::string beyond_training =
      prompt.size() > info.trained_context
          ? fmt::format(" (the model was trained on {})", info.trained_context)
          : "";
  fail("the prompt has {} tokens, more than the context of {}; {}raise -c{}", prompt.size(), info.context,
       prompt.images.empty() ? "shorten it or " : "lower --image-max-tokens or ", beyond_training);
}

PromptCost prompt_cost(const LoadedModel& model, const PlannedPrompt& prompt) {
  const Decoder& decoder = model.network.decoder;
  const Variant variant = prompt.variant(decoder);
  PromptCost cost{.tokens = prompt.size(),
                  .operations = 2 * decoder.prefill_multiply_adds(prompt.layout, variant),
                  .bytes_per_token =
                      2 * decoder.weight_elements(variant) + prompt.size() * cache_bytes_per_token(decoder)};
  for (const ImagePlan& plan : prompt.plans) {
    cost.tiles += static_cast<int>(plan.tiles.size());
    cost.operations += 2 * model.network.encoder->multiply_adds(plan);
  }
  return cost;
}

}  // namespace fovea
