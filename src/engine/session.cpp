#include "engine/session.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/image_rows.h"
#include "engine/step.h"

namespace fovea {
namespace {

/// Equal keys mean equal rows.
std::vector<std::string> image_keys(const PlannedPrompt& prompt) {
  std::vector<std::string> keys;
  for (std::size_t i = 0; i < prompt.images.size(); ++i) {
    const ImagePlan& plan = prompt.plans[i];
    keys.push_back(fmt::format("{} {}x{} {}x{}", prompt.images[i].digest(), plan.resized.width,
                               plan.resized.height, plan.grid.width, plan.grid.height));
  }
  return keys;
}

}  // namespace

int Session::start(PlannedPrompt prompt, bool reuse) {
  std::vector<std::string> keys = image_keys(prompt);
  const bool same_variant = sequence_.variant() == prompt.variant(model_.network.decoder);
  sequence_.resize(reuse && same_variant ? common_rows(prompt, keys) : 0);
  answering_ = false;
  prompt_ = std::move(prompt);
  image_keys_ = std::move(keys);
  image_rows_.clear();
  return sequence_.length();
}

void Session::append(TokenId token) {
  prompt_.append(token);
  answering_ = true;
}

int Session::common_rows(const PlannedPrompt& other, const std::vector<std::string>& other_keys) const {
  const auto is_same = [&](int row) {
    const RowRef ours = prompt_.image_rows[row];
    const RowRef theirs = other.image_rows[row];
    return prompt_.tokens[row] == other.tokens[row] && prompt_.layout[row] == other.layout[row] &&
           ours.source == theirs.source && ours.row == theirs.row &&
           (!other.is_image_row(row) || image_keys_[ours.source] == other_keys[theirs.source]);
  };
  // The last row runs again in any case, for its logits.
  const int limit = std::min(sequence_.length(), other.size() - 1);
  int row = 0;
  while (row < limit && is_same(row)) ++row;
  return last_cut(other.layout, row);
}

Rows Session::advance(const GenerationOptions& options) {
  // Keys cannot be turned again for other rotary factors, since deeper layers have seen the old ones.
  const Variant variant = prompt_.variant(model_.network.decoder);
  if (variant != sequence_.variant()) sequence_.restart(variant);
  encode_images(model_, tiles_, prompt_, sequence_.length(), options, image_rows_);
  const bool reports = options.on_progress && !answering_;
  const auto report = [&] {
    if (reports) options.on_progress({Progress::Stage::reading_prompt, sequence_.length(), prompt_.size()});
  };
  Rows logits;
  for (report(); sequence_.length() < prompt_.size(); report()) {
    logits = run_chunk(chunk_end(prompt_.layout, sequence_.length(), model_.batch_rows), options.stop);
  }
  return logits;
}

Rows Session::run_chunk(int end, const std::stop_token& stop) {
  Step step(model_, cache_);
  step.begin(sequence_);
  for (int row = sequence_.length(); row < end; ++row) {
    if (prompt_.is_image_row(row)) {
      const RowRef source = prompt_.image_rows[row];
      step.add_embedding(image_rows_[source.source], source.row, prompt_.layout[row]);
    } else {
      step.add_token(prompt_.tokens[row], prompt_.layout[row]);
    }
  }
  if (end == prompt_.size()) step.want_logits(-1);
  return step.run(stop);
}

}  // namespace fovea
