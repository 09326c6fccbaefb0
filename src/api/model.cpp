#include "fovea/model.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "engine/engine.h"
#include "engine/generation.h"
#include "engine/hidden_states.h"
#include "engine/prompt/planner.h"
#include "engine/warm_up.h"
#include "models/checkpoint.h"
#include "models/prompt_writer.h"
#include "tokenizer/text_stream.h"

namespace fovea {

struct PreparedPrompt::Data {
  std::weak_ptr<Engine> engine;
  Prompt prompt;
  PlannedPrompt planned;
  PromptCost cost;

  const PlannedPrompt& plan_for(const std::shared_ptr<Engine>& user) const {
    if (engine.lock() != user) fail("the prompt was prepared by another model");
    return planned;
  }
};

const Prompt& PreparedPrompt::prompt() const {
  return data_->prompt;
}

const PromptCost& PreparedPrompt::cost() const {
  return data_->cost;
}

Model Model::load(const std::string& name, const ModelOptions& options) {
  auto engine = std::make_shared<Engine>(load_model(name, options), options);
  if (options.warms_up && gains_from_warm_up(engine->model)) warm_up(*engine);
  return Model(std::move(engine));
}

const ModelInfo& Model::info() const {
  return engine_->model.info;
}

Completion Model::generate(const Prompt& prompt, const GenerationOptions& options) {
  return std::move(generate_choices(prompt, 1, options).front());
}

std::vector<Completion> Model::generate_choices(const Prompt& prompt, int choices,
                                                const GenerationOptions& options) {
  return fovea::generate(*engine_, prompt, plan_prompt(engine_->model, prompt), choices, options);
}

PreparedPrompt Model::prepare(Prompt prompt) const {
  PlannedPrompt planned = plan_prompt(engine_->model, prompt);
  PromptCost cost = prompt_cost(engine_->model, planned);
  return PreparedPrompt(std::make_shared<PreparedPrompt::Data>(
      PreparedPrompt::Data{engine_, std::move(prompt), std::move(planned), std::move(cost)}));
}

Completion Model::generate(const PreparedPrompt& prompt, const GenerationOptions& options) {
  return std::move(generate_choices(prompt, 1, options).front());
}

std::vector<Completion> Model::generate_choices(const PreparedPrompt& prompt, int choices,
                                                const GenerationOptions& options) {
  return fovea::generate(*engine_, prompt.prompt(), prompt.data_->plan_for(engine_), choices, options);
}

Rows Model::hidden_states(const PreparedPrompt& prompt, Pooling pooling, const GenerationOptions& options) {
  return fovea::hidden_states(*engine_, prompt.data_->plan_for(engine_), pooling, options);
}

Rows Model::hidden_states(const Prompt& prompt, Pooling pooling, const GenerationOptions& options) {
  return fovea::hidden_states(*engine_, plan_prompt(engine_->model, prompt), pooling, options);
}

Grammar Model::cached_grammar(Notation notation, std::string text, const std::string& cache_salt,
                              const std::stop_token& stop) const {
  return engine_->grammars->defer(notation, std::move(text), cache_salt, stop);
}

ModelStats Model::stats() const {
  return engine_->stats();
}

std::vector<TokenId> Model::prompt_tokens(const Prompt& prompt) const {
  return plan_prompt(engine_->model, prompt).tokens;
}

PromptCost Model::cost(const Prompt& prompt) const {
  return prompt_cost(engine_->model, plan_prompt(engine_->model, prompt));
}

ImageCost Model::image_cost(Size size, const ImageBudget& budget) const {
  const LoadedModel& model = engine_->model;
  if (!model.tiler) refuse_images("this model", model.may_take_projector);
  return model.tiler->plan(size, model.image_limits, budget).cost();
}

VideoCost Model::video_cost(const Video& video) const {
  return plan_clip(engine_->model, video)->plan.cost();
}

std::vector<TokenId> Model::tokenize(std::string_view text, bool parse_control, bool add_special) const {
  return engine_->model.tokenizer.encode(parse_control ? PromptText::markup(text) : PromptText::literal(text),
                                         add_special);
}

bool Model::is_stop_token(TokenId id) const {
  return std::ranges::count(engine_->model.stop_tokens, id) > 0;
}

std::string Model::token_bytes(TokenId id) const {
  return std::string(engine_->model.tokenizer.bytes(id));
}

Variant Model::variant(bool has_image, int length) const {
  Variant chosen = engine_->model.network.decoder.variant(has_image, length);
  chosen.adapter_scales = engine_->model.adapter_scales({});
  return chosen;
}

Rows Model::embed(std::span<const TokenId> tokens) {
  const Decoder& decoder = engine_->model.network.decoder;
  Rows rows{decoder.width(), std::vector<float>(tokens.size() * decoder.width())};
  const Variant usual = variant(false, 0);
  for (std::size_t i = 0; i < tokens.size(); ++i)
    decoder.embed(tokens[i], usual, std::span(rows.values).subspan(i * rows.width, rows.width));
  return rows;
}

EncodedPrompt Model::encode(const Prompt& prompt, const std::stop_token& stop,
                            const std::string& cache_salt) {
  const LoadedModel& model = engine_->model;
  const PlannedPrompt planned = plan_prompt(model, prompt);
  require_fit(model, planned);

  std::vector<int> all_images(planned.images.size());
  std::iota(all_images.begin(), all_images.end(), 0);
  std::vector<Rows> images;
  for (const Tensor& rows :
       engine_->images.encode(planned, all_images, {.stop = stop, .cache_salt = cache_salt})) {
    const auto device = engine_->model.lock_device(stop);
    images.push_back(model.network.decoder.input_device().read(rows));
  }

  EncodedPrompt encoded{.variant = planned.variant(model.network.decoder)};
  for (int row = 0; row < planned.size(); ++row) {
    const bool is_image = planned.is_image_token(row);
    if (row == 0 || is_image != planned.is_image_token(row - 1)) {
      encoded.segments.push_back(is_image ? Segment{Rows{info().image_row_width}} : Segment{});
    }
    Segment& segment = encoded.segments.back();
    segment.layout.push_back(planned.layout[row]);
    if (is_image) {
      const std::span<const float> values =
          images[planned.image_refs[row].source].row(planned.image_refs[row].row);
      std::vector<float>& all = std::get<Rows>(segment.rows).values;
      all.insert(all.end(), values.begin(), values.end());
    } else {
      std::get<std::vector<TokenId>>(segment.rows).push_back(planned.tokens[row]);
    }
  }
  return encoded;
}

std::string Model::prompt_text(const Prompt& prompt, std::string_view image_marker) const {
  if (is_raw_with_token_ids(prompt)) return detokenize(prompt_tokens(prompt));
  require_video_support(engine_->model, prompt);
  return write_prompt(*engine_->model.format, prompt, image_marker);
}

std::string Model::detokenize(std::span<const TokenId> tokens) const {
  const LoadedModel& model = engine_->model;
  require_in_vocabulary(model, tokens);
  std::string bytes;
  for (const TokenId token : tokens) bytes += model.tokenizer.bytes(token);
  TextStream stream;
  std::string text = stream.push(bytes);
  text += stream.finish();
  if (model.tokenizer.strips_leading_space() && text.starts_with(' ')) text.erase(0, 1);
  return text;
}

}  // namespace fovea
