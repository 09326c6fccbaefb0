#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "documents/markup/markup.h"
#include "documents/reconcile/words.h"

// Makes one text of the model's reading of a page and Tesseract's. The two are split into words (words.h) and
// aligned (alignment.h). The model gives the structure; mending.cpp settles each word, restoring.cpp adds
// what the model passed over, and doubts.cpp turns what stays unsure into concerns.

namespace fovea::documents::reconcile {

/// What is known of a page without the model.
struct Evidence {
  Evidence(std::vector<SeenWord> seen_words, Ink page_ink, Dictionary dictionary);

  std::vector<SeenWord> seen;
  std::vector<SecondWord> words;
  Ink ink;
  Dictionary knows;
  float letter_width = 0.008F;     ///< of a usual letter, as a fraction of the page's
  float sure_share = 0;            ///< of the width of Tesseract's words, that of those which it is sure of
  bool has_foreign_words = false;  ///< in another script than Latin

  /// The words as running text, to draft from. Only those in `frame` count.
  std::string text_in(const Box& frame) const;
};

/// Tesseract reads a script whose language it lacks as Latin nonsense. Where the model found such a script,
/// this leaves out the words that the model does not have too. With `keeps_sure_words`, those of several
/// letters that Tesseract is sure of stay, for a model that may have invented the script for one crop.
void leave_out_unknown_script(Evidence& evidence, std::vector<Block> blocks, bool keeps_sure_words = false);

/// The probability of each word's least likely token, in the model's answers for a page. Blocks do not record
/// their tokens, so a word is known by its key and that of the word before.
class WordOdds {
 public:
  void add(std::span<const AnswerToken> answer);
  float of(const Key& before, const Key& key) const;

 private:
  std::unordered_map<Key, float> least_;
};

/// How well the blocks fit the evidence, in letters: those confirmed, less a part of those that are not.
float agreement(std::vector<Block> blocks, const Evidence& evidence);

struct Dispute {
  Box box;
  float letters = 0;      ///< at stake
  bool is_table = false;  ///< and nothing else
};

/// Where another reading by the model could gain most, the worst first. Each holds the blocks that it meets.
std::vector<Dispute> disputes_of(std::vector<Block> blocks, const Evidence& evidence);

/// Takes off the end of an answer that was stopped, as far as nothing on the page bears it out.
void drop_stray_end(std::vector<Block>& blocks, const Evidence& evidence);

/// Mends the blocks and adds those that the model missed. Returns the places to check.
std::vector<Concern> reconcile(std::vector<Block>& blocks, const WordOdds& odds, const Evidence& evidence);

/// The words of the blocks, with their places on the upright page. Those that Tesseract did not see are
/// spread over the lines of their block.
std::vector<PlacedWord> placed_words(std::vector<Block> blocks, const Evidence& evidence);

}  // namespace fovea::documents::reconcile
