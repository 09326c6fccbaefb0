#include "documents/model_reader.h"

#include "fovea/model.h"

namespace fovea::documents {
namespace {

// granite-docling stays above 0.97 on clean pages. A general model also chooses its wording.
constexpr float kDoubtfulTranscript = 0.9F;
constexpr float kDoubtfulAnswer = 0.5F;

}  // namespace

void place_on_page(Block& block, const Box& frame) {
  if (block.box) block.box = on_page(*block.box, frame);
  if (!block.corners) return;
  for (Point& corner : *block.corners) corner = on_page(corner, frame);
}

ReadingConvention convention_of(const Model& model) {
  const std::optional<OcrConvention>& ocr = model.info().ocr;
  if (!ocr) return {"", parse_markdown, kDoubtfulAnswer};
  if (ocr->markup == OcrConvention::Markup::plain) return {ocr->prompt, parse_plain, kDoubtfulTranscript};

  const HasToken has_token = [model](std::string_view tag) { return model.tokenize(tag, true).size() == 1; };
  const auto parse = [has_token](std::span<const AnswerToken> pieces) {
    return parse_doctags(pieces, has_token);
  };
  ReadingConvention convention{ocr->prompt, parse, kDoubtfulTranscript, true};
  if (has_token("<ecel>")) convention.empty_cell = model.tokenize("<ecel>", true).front();
  return convention;
}

ImageBudget ModelReader::budget_for(Size size, float scale) const {
  constexpr int kStep = 64;
  const float wanted = scale * static_cast<float>(std::max(size.width, size.height));
  const int most = model_.image_cost(size, options_.image_budget).image_tokens;
  for (int tokens = kStep; tokens < most; tokens += kStep) {
    const Size seen = model_.image_cost(size, {.max_tokens = tokens}).size;
    if (static_cast<float>(std::max(seen.width, seen.height)) >= wanted) return {.max_tokens = tokens};
  }
  return options_.image_budget;
}

Attempt ModelReader::read(const RgbImage& page, const ModelTask& task) {
  constexpr int kSpareLines = 4;
  Attempt result;
  std::vector<AnswerToken>& pieces = result.answer;
  LoopGuard guard({.lines = task.lines + kSpareLines});

  GenerationOptions generation{.sampling = task.sampling,
                               .max_tokens = options_.max_tokens,
                               .logprobs = 0,
                               .use_cache = options_.uses_cache,
                               .stop = stop_,
                               .speculate = options_.speculates,
                               .prediction = task.prediction};
  generation.cache_salt = options_.cache_salt;
  generation.on_progress = events_.on_progress;
  // It never sees the stop token, which is no part of the text.
  generation.cuts_answer = [&](int /*choice*/, const Completion& so_far) {
    const GeneratedToken& token = so_far.tokens.back();
    pieces.push_back({model_.token_bytes(token.id), token.logprob});
    if (events_.on_token) events_.on_token(static_cast<int>(pieces.size()));
    if (options_.guards_loops) result.loop = guard.add(token.id, pieces.back().bytes);
    return result.loop || (task.gives_up && task.gives_up(pieces.back().bytes));
  };
  Prompt prompt{.messages = {{"user", {Image::from_pixels(crop(page, task.frame), "the page")}}},
                .image_budget = task.image_budget,
                .adapter_scales = options_.adapter_scales};
  if (!task.prompt.empty()) prompt.messages[0].parts.emplace_back(task.prompt);
  const Completion completion = model_.generate(prompt, generation);
  ++attempts_;
  if (events_.on_attempt) events_.on_attempt(completion);

  if (result.loop) pieces.resize(result.loop->keep);
  result.finish = completion.finish_reason;
  result.blocks = convention_.parse(pieces);
  for (Block& block : result.blocks) place_on_page(block, task.frame);
  return result;
}

}  // namespace fovea::documents
