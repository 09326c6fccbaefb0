#include "documents/attempt.h"

#include <algorithm>
#include <limits>

#include "documents/concerns.h"

namespace fovea::documents {
namespace {

/// True for dot leaders and rules. Banning a word, a tag or white space would spoil the rest of the page.
bool is_ornament(const std::string& bytes) {
  return words_of(bytes).empty() && bytes.find_first_not_of(" \t\r\n<>") != std::string::npos && bytes != ".";
}

}  // namespace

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
