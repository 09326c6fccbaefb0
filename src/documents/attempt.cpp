#include "documents/attempt.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <tuple>

#include "documents/concerns.h"
#include "documents/markup/markup.h"

namespace fovea::documents {
namespace {

/// True for dot leaders and rules. Banning a word, a tag or white space would spoil the rest of the page.
bool is_ornament(const std::string& bytes) {
  return words_of(bytes).empty() && bytes.find_first_not_of(" \t\r\n<>") != std::string::npos && bytes != ".";
}

}  // namespace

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

Sampling sampling_after_loop(const Loop& loop, Sampling last, const TokenBytes& bytes_of) {
  constexpr std::size_t kLongestOrnament = 4;
  const std::size_t forbidden = last.logit_bias.size();
  if (loop.cycle.size() <= kLongestOrnament) {
    for (const TokenId token : loop.cycle) {
      if (is_ornament(bytes_of(token)))
        last.logit_bias.push_back({token, -std::numeric_limits<float>::infinity()});
    }
  }
  if (last.logit_bias.size() > forbidden) return last;

  // The first retry adds a repetition penalty and the second a temperature. The seed keeps the result
  // repeatable.
  if (last.repeat_penalty > 1) last.temperature = 0.5F;
  last.repeat_penalty = 1.15F;
  last.repeat_last_n = std::max(last.repeat_last_n, 4 * static_cast<int>(loop.cycle.size()));
  last.seed = 0;
  return last;
}

}  // namespace fovea::documents
