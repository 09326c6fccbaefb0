#include "documents/attempt.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "documents/concerns.h"
#include "documents/markup/markup.h"

namespace fovea::documents {

void Attempt::judge(float doubtful_below, std::string_view text_layer, int prose_lines) {
  constexpr double kMostDoubtfulShare = 0.25;
  constexpr double kMostMissingShare = 0.15;
  constexpr std::size_t kShortestSentence = 20;
  constexpr int kMostLinesWithoutABody = 4;
  // When a model starts to hallucinate, only the first invented sentence has a low confidence.
  const float invented_below = std::pow(doubtful_below, 5.0F);

  double letters = 0;
  double doubtful = 0;
  bool has_invention = false;
  std::set<std::string> seen;
  for (const Block& block : blocks) {
    const auto [text, is_new] = seen.insert(plain_text(block));
    has_text |= !text->empty() && !is_header_or_footer(block);
    if (!is_new) continue;
    const auto length = static_cast<double>(text->size());
    letters += length;
    if (block.confidence < doubtful_below) doubtful += length;
    has_invention |= text->size() >= kShortestSentence && block.confidence < invented_below;
  }
  const MissingWords missing = missing_words(blocks, text_layer);
  const bool has_picture = std::ranges::count(blocks, BlockKind::picture, &Block::kind) > 0;
  lacks_text = !has_text && ((letters == 0 && !has_picture) || prose_lines > kMostLinesWithoutABody);
  is_suspect = !is_complete() || lacks_text || has_invention || doubtful > kMostDoubtfulShare * letters ||
               missing.share > kMostMissingShare;
  merit = (letters - doubtful / 2) * (1 - missing.share);
}

bool Attempt::is_better_than(const Attempt& other) const {
  const auto rank = [](const Attempt& attempt) {
    return std::tuple(!attempt.is_suspect, attempt.is_complete() && attempt.has_text, attempt.merit);
  };
  return rank(*this) > rank(other);
}

}  // namespace fovea::documents
