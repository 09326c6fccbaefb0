#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "documents/reconcile/alignment.h"
#include "documents/reconcile/reconcile.h"

// The steps of reconcile(), in order.

namespace fovea::documents::reconcile {

/// Tesseract's confidence in a word that is nearly always right, and in one that is more often right than
/// not.
inline constexpr float kSure = 0.88F, kLikely = 0.6F;

/// How much of a block the second reading bears out, in letters.
struct Support {
  float letters = 0;
  float agreed = 0;
  float unlinked = 0;
  float repeated = 0;        ///< the part of those in words that the second reading has elsewhere
  float missed = 0;          ///< likely words in its box that no block has
  float free_ink = 0;        ///< in its box, and under no linked word
  float unread_ink = 0;      ///< the part of that which is under no likely word either
  bool holds_words = false;  ///< its box has likely words, whoever they are linked to
};

std::vector<Support> support_of(const Alignment& alignment, const Evidence& evidence);

/// Whether only the model has letters beyond ASCII there, which Tesseract's languages may not have.
bool lacks_accents(const Alignment& alignment, const Link& link);

/// Whether the model has over a fifth of the words otherwise than Tesseract is sure of, as in a script that
/// it hardly knows.
bool is_beyond_the_model(const Alignment& alignment);

/// The parts of marks of a letter's size that lie under none of `words`.
std::vector<Box> marks_outside(const Ink& ink, const std::vector<Box>& words);

/// Takes out blocks that repeat others, or that say something else than is plainly printed in their box.
void drop_unfounded_blocks(std::vector<Block>& blocks, const Evidence& evidence);

/// A place where the text may be wrong.
struct Doubt {
  enum class Cause : std::uint8_t {
    readings_differ,
    only_model,
    only_tesseract,
    unread_ink,
    outside_table,
    out_of_order
  };

  Cause cause = Cause::readings_differ;
  std::optional<Box> box;
  float errors = 0;  ///< the wrong words to expect
  std::string text;
  std::string other_text;  ///< of the reading that lost
};

/// Passages of a paragraph that are printed above the one before them, in the same column.
std::vector<Doubt> passages_out_of_order(const Alignment& alignment, const Evidence& evidence);

/// What became of the second reading's words.
struct Outcome {
  std::vector<int> block_of_second;  ///< that has or outvoted each word, or kUnlinked
  std::vector<Doubt> doubts;
};

/// Rewrites the blocks' words where the second reading is likelier. The alignment no longer holds afterwards.
Outcome mend(const Alignment& alignment, const WordOdds& odds, const Evidence& evidence);

/// The fewer letters a run has, the surer Tesseract must be that they are not specks.
bool is_worth_restoring(std::span<const SecondWord> words, Run run);

/// Adds blocks for the likely words that are in none.
void restore(std::vector<Block>& blocks, const Evidence& evidence, Outcome& outcome);

/// None if the doubts add up to little on a page of so many words. Neighbours are joined.
std::vector<Concern> concerns_from(std::vector<Doubt> doubts, std::size_t words, const Ink& ink);

// Of a run of the second reading, which is not empty.
std::string text_of(std::span<const SecondWord> words, Run run);
Box box_of(std::span<const SecondWord> words, Run run);
float confidence_of(std::span<const SecondWord> words, Run run);

/// The wrong words to expect in a run that only Tesseract read.
float errors_of(std::span<const SecondWord> words, Run run);

}  // namespace fovea::documents::reconcile
