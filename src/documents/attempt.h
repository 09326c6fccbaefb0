#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "documents/markup/markup.h"
#include "fovea/documents/loop_guard.h"
#include "fovea/documents/page.h"
#include "fovea/types/generation.h"

namespace fovea::documents {

/// One reading of a page, or of a part of it, by the model.
struct Attempt {
  std::vector<Block> blocks;
  std::vector<AnswerToken> answer;
  std::optional<Loop> loop;
  FinishReason finish = FinishReason::stop;  ///< `cut` after a loop, or if the task gave the answer up

  bool is_complete() const { return finish == FinishReason::stop; }
};

using TokenBytes = std::function<std::string(TokenId)>;

/// The sampling settings for another attempt, after `last` led to `loop`.
Sampling sampling_after_loop(const Loop& loop, Sampling last, const TokenBytes& bytes_of);

}  // namespace fovea::documents
