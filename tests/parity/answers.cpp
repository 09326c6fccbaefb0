#include "answers.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace fovea::parity {
namespace {

using nlohmann::json;

/// The log-probability of each of `ids`, then of all other tokens together.
std::vector<double> bucket_logprobs(std::span<const float> logits, const std::vector<TokenId>& ids) {
  const double highest = std::ranges::max(logits);
  std::vector<double> weights(logits.size());
  std::ranges::transform(logits, weights.begin(), [&](double logit) { return std::exp(logit - highest); });
  const double total = std::reduce(weights.begin(), weights.end());

  std::vector<double> logprobs;
  for (const TokenId id : ids) {
    logprobs.push_back(std::log(weights.at(id) / total));
    weights[id] = 0;
  }
  logprobs.push_back(std::log(std::reduce(weights.begin(), weights.end()) / total));
  return logprobs;
}

json step(std::span<const float> logits, const std::vector<TokenId>& ids) {
  return {{"ids", ids}, {"logprobs", bucket_logprobs(logits, ids)}};
}

int row_count(const Segment& segment) {
  if (const auto* rows = std::get_if<Rows>(&segment.rows)) return rows->count();
  return static_cast<int>(std::get<std::vector<TokenId>>(segment.rows).size());
}

/// Gives every row a layout, `offset` positions further on. Returns the number of rows.
int move_rows(std::vector<Segment>& segments, int offset) {
  int index = 0;
  float previous = -1;
  for (Segment& segment : segments) {
    const bool implied = segment.layout.empty();
    segment.layout.resize(row_count(segment));
    for (RowLayout& row : segment.layout) {
      if (implied) row = {.position = {.t = previous + 1}, .visible = {.first = 0, .last = index}};
      previous = row.position.t;
      row.position.t += static_cast<float>(offset);
      ++index;
    }
  }
  return index;
}

}  // namespace

json force_answer(Model& model, const Prompt& prompt, const StepIds& step_ids) {
  json steps = json::array();
  GenerationOptions options;
  options.max_tokens = static_cast<int>(step_ids.size());
  options.ignore_stop_tokens = true;
  options.choose_token = [&](std::span<const float> logits) {
    const std::vector<TokenId>& ids = step_ids.at(steps.size());
    steps.push_back(step(logits, ids));
    return ids.front();
  };
  model.generate(prompt, options);
  return steps;
}

json force_moved_answer(Model& model, const Prompt& prompt, const StepIds& step_ids, int offset) {
  std::vector<Segment> segments = model.encode(prompt).segments;
  const int length = offset + move_rows(segments, offset);
  Sequence sequence = model.new_sequence(model.variant(model.cost(prompt).tiles > 0, length));
  json steps = json::array();
  for (const std::vector<TokenId>& ids : step_ids) {
    const std::vector<Rows> logits = model.forward({{.sequence = &sequence, .segments = segments}});
    steps.push_back(step(logits.front().row(0), ids));
    segments = {Segment{.rows = std::vector{ids.front()}, .layout = {}}};
  }
  return steps;
}

bool ends_answer(Model& model, const Prompt& prompt, TokenId token) {
  if (token >= model.info().vocabulary_size) return false;  // only the tokenizer has it
  GenerationOptions options;
  options.max_tokens = 2;
  options.choose_token = [token](std::span<const float> /*logits*/) { return token; };
  return model.generate(prompt, options).finish_reason == FinishReason::stop;
}

}  // namespace fovea::parity
