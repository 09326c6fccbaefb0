#include "documents/model_reader.h"

#include "documents/paced_tasks.h"
#include "documents/scan/steps.h"
#include "fovea/model.h"

namespace fovea::documents {
namespace {

// granite-docling stays above 0.97 on clean pages. A general model also chooses its wording.
constexpr float kDoubtfulTranscript = 0.9F;
constexpr float kDoubtfulAnswer = 0.5F;

/// Models refuse a sliver, or shrink it until its letters are lost, so paper is added along its sides.
RgbImage without_sliver(RgbImage picture) {
  constexpr int kLongestAspect = 16, kShortestSide = 32;
  const auto [width, height] = picture.size;
  const int least = std::max(kShortestSide, std::max(width, height) / kLongestAspect);
  const int across = std::max(0, least - width + 1) / 2, down = std::max(0, least - height + 1) / 2;
  if (across == 0 && down == 0) return picture;
  const float x = static_cast<float>(across) / static_cast<float>(width),
              y = static_cast<float>(down) / static_cast<float>(height);
  return projected(picture, Projection(corners_of({{-x, -y}, {1 + x, 1 + y}})),
                   {width + 2 * across, height + 2 * down});
}

}  // namespace

std::string ReadingConvention::region_prompt(BlockKind kind) const {
  using enum BlockKind;
  const OcrConvention::RegionPrompts& own = ocr.regions;
  const std::pair<BlockKind, const std::string*> prompts[] = {
      {table, &own.table},     {formula, &own.formula},   {title, &own.title},       {heading, &own.heading},
      {caption, &own.caption}, {footnote, &own.footnote}, {page_footer, &own.footer}};
  for (const auto& [known, words] : prompts) {
    if (known == kind) return *words;
  }
  return "";
}

void place_on_page(Block& block, const Box& frame) {
  if (block.box) block.box = on_page(*block.box, frame);
  for (Box& box : block.more_boxes) box = on_page(box, frame);
  if (!block.corners) return;
  for (Point& corner : *block.corners) corner = on_page(corner, frame);
}

ReadingConvention convention_of(const Model& model) {
  const std::optional<OcrConvention>& ocr = model.info().ocr;
  if (!ocr) return {"", parse_markdown, kDoubtfulAnswer};
  using enum OcrConvention::Markup;
  ReadingConvention convention{.prompt = ocr->prompt,
                               .parse = ocr->markup == plain      ? parse_plain
                                        : ocr->markup == markdown ? parse_markdown
                                                                  : parse_grounded,
                               .doubtful_below = kDoubtfulTranscript,
                               .ocr = *ocr};
  if (ocr->markup != doctags) return convention;

  const HasToken has_token = [model](std::string_view tag) { return model.tokenize(tag, true).size() == 1; };
  convention.parse = [has_token](std::span<const AnswerToken> pieces) {
    return parse_doctags(pieces, has_token);
  };
  convention.prefers_cleaned_page = true;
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

std::pair<Attempt, Completion> ModelReader::answer(const RgbImage& page, const ModelTask& task,
                                                   const PageEvents& events, const std::stop_token& stop) {
  constexpr int kSpareLines = 4;
  Attempt result;
  std::vector<AnswerToken>& pieces = result.answer;
  LoopGuard guard({.lines = task.lines + kSpareLines});

  GenerationOptions generation{.sampling = task.sampling,
                               .max_tokens = options_.max_tokens,
                               .logprobs = 0,
                               .use_cache = options_.uses_cache,
                               .stop = stop,
                               .speculate = options_.speculates,
                               .prediction = task.prediction};
  generation.cache_salt = options_.cache_salt;
  generation.on_progress = events.on_progress;
  // It never sees the stop token, which is no part of the text.
  generation.cuts_answer = [&](int /*choice*/, const Completion& so_far) {
    const GeneratedToken& token = so_far.tokens.back();
    pieces.push_back({model_.token_bytes(token.id), token.logprob});
    if (events.on_token) events.on_token(static_cast<int>(pieces.size()));
    if (options_.guards_loops) result.loop = guard.add(token.id, pieces.back().bytes);
    return result.loop || (task.gives_up && task.gives_up(pieces.back().bytes));
  };
  // DocTags has the same markup for a crop as for a page, and its boxes refer to the crop as it is.
  const bool is_region = task.region && convention_.ocr.markup != OcrConvention::Markup::doctags;
  RgbImage picture = crop(page, task.frame);
  if (is_region) picture = without_sliver(std::move(picture));
  Prompt prompt{.messages = {{"user", {Image::from_pixels(std::move(picture), "the page")}}},
                .image_budget = task.image_budget,
                .template_variables = convention_.ocr.template_variables,
                .adapter_scales = options_.adapter_scales};
  std::vector<Part>& parts = prompt.messages[0].parts;
  if (!task.prompt.empty())
    parts.emplace(convention_.ocr.puts_prompt_first ? parts.begin() : parts.end(), task.prompt);
  Completion completion = model_.generate(prompt, generation);

  if (result.loop) pieces.resize(result.loop->keep);
  result.finish = completion.finish_reason;
  result.blocks =
      is_region && task.region == BlockKind::formula ? parse_formula(pieces) : convention_.parse(pieces);
  for (Block& block : result.blocks) place_on_page(block, task.frame);
  return {std::move(result), std::move(completion)};
}

Attempt ModelReader::read(const RgbImage& page, const ModelTask& task) {
  auto [attempt, completion] = answer(page, task, events_, stop_);
  ++attempts_;
  if (events_.on_attempt) events_.on_attempt(completion);
  return std::move(attempt);
}

std::vector<Attempt> ModelReader::read_all(const RgbImage& page, std::span<const ModelTask> tasks) {
  constexpr int kMostAtOnce = 64;
  std::vector<Attempt> all;
  int tokens = 0;
  const auto report_progress = [&] {
    if (events_.on_progress)
      events_.on_progress({.done = static_cast<int>(all.size()), .total = static_cast<int>(tasks.size())});
  };
  const auto deliver = [&](const Attempt& attempt, const Completion& completion) {
    all.push_back(attempt);
    ++attempts_;
    report_progress();
    // As in `read`, a stop token is not announced.
    const auto written = std::ssize(completion.tokens) - (attempt.is_complete() ? 1 : 0);
    for (int i = 0; events_.on_token && i < written; ++i) events_.on_token(++tokens);
    if (events_.on_attempt) events_.on_attempt(completion);
  };
  const auto next = [&, task = tasks.begin()]() mutable -> PacedTask {
    if (task == tasks.end()) return {};
    return [&, own = task++](const Pacing& /*paced*/, const std::stop_token& stop) -> Delivery {
      return [&deliver, read = answer(page, *own, {}, stop)] { deliver(read.first, read.second); };
    };
  };
  report_progress();
  // Crops that waited for each other could hold the KV blocks that the others need.
  run_paced(next, {.parallel = kMostAtOnce, .decodes_together = false}, stop_);
  return all;
}

}  // namespace fovea::documents
