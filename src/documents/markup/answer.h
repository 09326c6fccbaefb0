#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "documents/markup/markup.h"

namespace fovea::documents::markup {

/// A model's answer as printable text, with the offset and log-probability of each token. A `part` is a view
/// into text().
class AnswerText {
 public:
  explicit AnswerText(std::span<const AnswerToken> pieces);

  std::string_view text() const { return text_; }

  bool is_one_token(std::string_view part) const;

 private:
  friend class Confidence;

  /// How many tokens end at or before `place`.
  std::size_t tokens_before(const char* place) const;
  const char* start_of(std::size_t token) const { return text_.data() + starts_[token]; }

  std::string text_;
  std::vector<std::size_t> starts_ = {0};  ///< of each token, and then the end
  std::vector<double> logprob_sums_ = {0};
};

/// The geometric mean of the probabilities of the tokens that wrote some parts of an answer.
class Confidence {
 public:
  explicit Confidence(const AnswerText& answer) : answer_(&answer) {}

  /// Parts come in order. White space around one does not count.
  void add(std::string_view part);

  float value() const;

 private:
  const AnswerText* answer_;
  std::size_t next_token_ = 0;
  std::size_t count_ = 0;
  double sum_ = 0;
};

}  // namespace fovea::documents::markup
