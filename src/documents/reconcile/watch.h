#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

#include "documents/reconcile/reconcile.h"

namespace fovea::documents::reconcile {

/// Follows an answer as it is written, to stop a model that invents text without repeating itself exactly, as
/// it does in a script that it does not know.
class AnswerWatch {
 public:
  /// `frame` is the part of the page that the model is shown.
  AnswerWatch(const Evidence& evidence, const Box& frame);

  /// Takes the next token. True once the answer has gone on without a word of Tesseract's for longer than the
  /// ink that Tesseract could not read has room for, or is far longer than all the ink has.
  bool has_strayed(std::string_view token);

 private:
  void add_word(const Key& key);

  bool checks_foreign_words_;
  std::unordered_map<Key, int> unused_;  ///< how often Tesseract has each word, less how often the model has
  float most_unconfirmed_ = 0;
  float most_letters_ = 0;
  std::string word_;
  bool is_in_picture_ = false;  ///< by the last marker of a grounded answer
  float letters_ = 0;
  float unconfirmed_ = 0;
};

}  // namespace fovea::documents::reconcile
