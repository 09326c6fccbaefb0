#include "documents/markup/answer.h"

#include <algorithm>
#include <cmath>

#include "documents/markup/text.h"

namespace fovea::documents::markup {
namespace {

/// Stands in for minus infinity and NaN, which would spoil every later sum.
constexpr float kLeastLogprob = -100;

}  // namespace

AnswerText::AnswerText(std::span<const AnswerToken> pieces) {
  std::string bytes;
  for (const AnswerToken& piece : pieces) bytes += piece.bytes;

  std::string_view rest = bytes;
  std::size_t bytes_after = bytes.size();
  for (const AnswerToken& piece : pieces) {
    if (piece.bytes.empty()) continue;
    bytes_after -= piece.bytes.size();
    while (rest.size() > bytes_after) move_printable(rest, text_);
    starts_.push_back(text_.size());
    const float logprob = piece.logprob > kLeastLogprob ? std::min(piece.logprob, 0.0F) : kLeastLogprob;
    logprob_sums_.push_back(logprob_sums_.back() + logprob);
  }
}

std::size_t AnswerText::tokens_before(const char* place) const {
  const auto offset = static_cast<std::size_t>(place - text_.data());
  return std::ranges::upper_bound(starts_, offset) - starts_.begin() - 1;
}

bool AnswerText::is_one_token(std::string_view part) const {
  const std::size_t token = tokens_before(part.data());
  return start_of(token) == part.data() && start_of(token + 1) == part.data() + part.size();
}

void Confidence::add(std::string_view part) {
  part = trimmed(part);
  if (part.empty()) return;
  const char* const end = part.data() + part.size();
  const std::size_t first = std::max(next_token_, answer_->tokens_before(part.data()));
  next_token_ = answer_->tokens_before(end);
  if (answer_->start_of(next_token_) < end) ++next_token_;
  count_ += next_token_ - first;
  sum_ += answer_->logprob_sums_[next_token_] - answer_->logprob_sums_[first];
}

float Confidence::value() const {
  return count_ == 0 ? 1 : static_cast<float>(std::exp(sum_ / static_cast<double>(count_)));
}

}  // namespace fovea::documents::markup
