#include "engine/prompt/planner.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "engine/state/token_layout.h"
#include "models/checkpoint.h"
#include "models/prompt_writer.h"

namespace fovea {
namespace {

/// Gives the image tokens, in order, to the embeddings of the images in `order`.
void assign_image_refs(PlannedPrompt& prompt, TokenId image_token, std::vector<int> order) {
  if (order.empty()) {
    order.resize(prompt.image_plans.size());
    std::iota(order.begin(), order.end(), 0);
  }
  std::vector<RowRef> rows;
  for (const int image : order) {
    for (int row = 0; row < prompt.image_plans[image].tokens(); ++row) rows.push_back({image, row});
  }
  const auto found = std::ranges::count(prompt.tokens, image_token);
  if (found != std::ssize(rows))
    fail("the prompt has {} image tokens, but its images fill {}", found, rows.size());
  auto next = rows.begin();
  for (int row = 0; row < prompt.size(); ++row) {
    if (prompt.tokens[row] == image_token) prompt.image_refs[row] = *next++;
  }
}

/// An image's own budget within its prompt's.
ImageBudget requested_budget(const ImageBudget& own, const ImageBudget& shared) {
  for (const ImageBudget* budget : {&own, &shared}) {
    if (budget->max_tokens && budget->min_tokens > budget->max_tokens)
      fail("the budget's minimum of {} tokens is above its maximum of {}", *budget->min_tokens,
           *budget->max_tokens);
  }
  const bool own_is_tighter = own.max_tokens && (!shared.max_tokens || own.max_tokens < shared.max_tokens);
  return {.min_tokens = own.min_tokens ? own.min_tokens : shared.min_tokens,
          .max_tokens = own_is_tighter ? own.max_tokens : shared.max_tokens,
          .low_detail = own.low_detail || shared.low_detail};
}

void plan_images(const LoadedModel& model, const Prompt& prompt, PlannedPrompt& planned) {
  for (const Message& message : prompt.messages) {
    for (const Part& part : message.parts) {
      const auto* image = std::get_if<Image>(&part);
      if (image == nullptr) continue;
      if (!model.tiler) refuse_images(image->name() + ": this model", model.may_take_projector);
      planned.images.emplace_back(*image);
      try {
        planned.image_plans.push_back(model.tiler->plan(
            image->info().size, model.image_limits, requested_budget(image->budget(), prompt.image_budget)));
      } catch (const Error& error) {
        fail_in(image->name(), error);
      }
    }
  }
}

/// Only text at the very start gets what the family puts before a prompt.
TokenizedPrompt join_text_and_ids(const LoadedModel& model, const Prompt& prompt) {
  check_prompt(prompt);
  std::vector<TokenId> tokens;
  PromptText text;
  const auto add_text = [&] {
    if (text.size() == 0) return;
    const std::vector<TokenId> ids =
        tokens.empty() ? model.format->tokenize_raw(text, {}).tokens : model.tokenizer.encode(text, false);
    tokens.insert(tokens.end(), ids.begin(), ids.end());
    text = {};
  };
  for (const Message& message : prompt.messages) {
    for (const Part& part : message.parts) {
      if (const auto* ids = std::get_if<std::vector<TokenId>>(&part)) {
        add_text();
        tokens.insert(tokens.end(), ids->begin(), ids->end());
      } else {
        text.append(std::get<std::string>(part), false);
      }
    }
  }
  add_text();
  return {std::move(tokens)};
}

std::vector<const Video*> videos_of(const Prompt& prompt) {
  std::vector<const Video*> videos;
  for (const Message& message : prompt.messages) {
    for (const Part& part : message.parts) {
      if (const auto* video = std::get_if<Video>(&part)) videos.push_back(video);
    }
  }
  return videos;
}

std::vector<SharedClip> plan_clips(const LoadedModel& model, const Prompt& prompt) {
  std::vector<SharedClip> clips;
  for (const Video* video : videos_of(prompt)) clips.push_back(plan_clip(model, *video));
  return clips;
}

/// Adds the clips' tiles to the images of `planned`.
TokenizedPrompt tokenize(const PromptFormat& format, const Prompt& prompt, std::span<const SharedClip> clips,
                         PlannedPrompt& planned) {
  PromptText text = write_prompt(format, prompt);
  if (!clips.empty()) text = expand_clips(format, text, clips, planned.images, planned.image_plans);
  return prompt.raw ? format.tokenize_raw(text, planned.image_plans)
                    : format.tokenize(text, planned.image_plans);
}

/// No embedding is read for these tokens, but callers and the repetition penalty see their ids.
void name_video_tokens(PlannedPrompt& prompt, TokenId video_token) {
  for (int i = 0; i < prompt.size(); ++i) {
    if (prompt.is_image_token(i) &&
        std::holds_alternative<ClipTile>(prompt.images[prompt.image_refs[i].source]))
      prompt.tokens[i] = video_token;
  }
}

template <typename Kind>
bool has_part(const Prompt& prompt) {
  return std::ranges::any_of(prompt.messages, [](const Message& message) {
    return std::ranges::any_of(message.parts,
                               [](const Part& part) { return std::holds_alternative<Kind>(part); });
  });
}

PlannedPrompt plan_with_clips(const LoadedModel& model, const Prompt& prompt,
                              std::span<const SharedClip> clips) {
  PlannedPrompt planned;
  planned.adapter_scales = model.adapter_scales(prompt.adapter_scales);
  plan_images(model, prompt, planned);
  const PromptFormat& format = *model.format;
  TokenizedPrompt tokenized = is_raw_with_token_ids(prompt) ? join_text_and_ids(model, prompt)
                                                            : tokenize(format, prompt, clips, planned);
  // A tokenizer may know more tokens than the model, and a pass that fails does so for all who share it.
  // The image token needs no embedding: each one becomes an image token below, or is refused.
  for (const TokenId& token : tokenized.tokens) {
    if (token < 0 || token != format.tokens().image) require_in_vocabulary(model, {&token, 1});
  }
  planned.tokens.reserve(tokenized.tokens.size());
  planned.layout.reserve(tokenized.tokens.size());
  planned.image_refs.reserve(tokenized.tokens.size());
  for (const TokenId token : tokenized.tokens) planned.append(token);
  if (!tokenized.layout.empty()) planned.layout = std::move(tokenized.layout);
  if (planned.tokens.empty()) fail("the prompt is empty");
  assign_image_refs(planned, format.tokens().image, std::move(tokenized.image_order));
  if (const TokenId video = format.tokens().video; video >= 0 && video < model.info.vocabulary_size)
    name_video_tokens(planned, video);
  return planned;
}

}  // namespace

void PlannedPrompt::append(TokenId token) {
  tokens.push_back(token);
  layout.push_back(next_causal_layout(layout));
  image_refs.push_back({kNoImage, 0});
}

PlannedPrompt plan_prompt(const LoadedModel& model, const Prompt& prompt) {
  std::vector<SharedClip> clips = plan_clips(model, prompt);
  PlannedPrompt planned = plan_with_clips(model, prompt, clips);
  const std::optional<int> room = room_for_clips(clips, planned.size(), model.info.context);
  if (!room) return planned;
  for (SharedClip& clip : clips) {
    if (clip->prompt_tokens > *room) clip = plan_clip(model, clip->video, room);
  }
  planned = plan_with_clips(model, prompt, clips);
  planned.has_squeezed_clips = true;
  return planned;
}

PlannedPrompt plan_unsqueezed(const LoadedModel& model, const Prompt& prompt) {
  return plan_with_clips(model, prompt, plan_clips(model, prompt));
}

void require_video_support(const LoadedModel& model, const Prompt& prompt) {
  for (const Video* video : videos_of(prompt)) model.video.tiler(video->name());
}

bool is_raw_with_token_ids(const Prompt& prompt) {
  return prompt.raw && has_part<std::vector<TokenId>>(prompt) && !has_part<Image>(prompt) &&
         !has_part<Video>(prompt);
}

void require_in_vocabulary(const LoadedModel& model, std::span<const TokenId> tokens) {
  const int size = model.info.vocabulary_size;
  for (const TokenId token : tokens) {
    if (token < 0 || token >= size)
      fail("the token id {} is outside the vocabulary of {} tokens", token, size);
  }
}

void require_fit(const LoadedModel& model, const PlannedPrompt& prompt) {
  const ModelInfo& info = model.info;
  if (prompt.size() <= info.context) return;
  const std::string beyond_training =
      prompt.size() > info.trained_context
          ? fmt::format(" (the model was trained on {})", info.trained_context)
          : "";
  std::vector<Remedy> remedies = {remedy::raise(Setting::context)};
  // Clips are as small as they can be by now.
  const auto is_still = [](const ImageSource& source) { return std::holds_alternative<Image>(source); };
  if (std::ranges::any_of(prompt.images, is_still))
    remedies.insert(remedies.begin(), remedy::lower(Setting::image_max_tokens));
  throw ContextExceeded(fmt::format("the prompt has {} tokens, more than the context of {}{}", prompt.size(),
                                    info.context, beyond_training),
                        prompt.size(), std::move(remedies));
}

PromptCost prompt_cost(const LoadedModel& model, const PlannedPrompt& prompt) {
  const Decoder& decoder = model.network.decoder;
  const Variant variant = prompt.variant(decoder);
  PromptCost cost{.tokens = prompt.size(),
                  .operations = 2 * decoder.prefill_multiply_adds(prompt.layout, variant),
                  .bytes_per_token = decoder.active_weights(variant).bytes +
                                     2.0 * static_cast<double>(decoder.state_layout.recurrent_bytes) +
                                     decoder.cache_bytes(prompt.size(), model.info.cache_bits)};
  for (std::size_t i = 0; i < prompt.image_plans.size(); ++i) {
    const ImagePlan& plan = prompt.image_plans[i];
    if (!plan.notice.empty())
      cost.notices.push_back(fmt::format("{}: {}", name_of(prompt.images[i]), plan.notice));
    cost.tiles += static_cast<int>(plan.tiles.size());
    cost.image_operations += 2 * model.network.encoder->multiply_adds(plan);
  }
  cost.operations += cost.image_operations;
  return cost;
}

}  // namespace fovea
