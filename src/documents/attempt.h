#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fovea/documents/loop_guard.h"
#include "fovea/documents/page.h"
#include "fovea/types/generation.h"

namespace fovea::documents {

/// One reading of a page by the model, with an assessment of its quality.
struct Attempt {
  std::vector<Block> blocks;
  std::optional<Loop> loop;
  FinishReason finish = FinishReason::stop;

  bool has_text = false;    ///< besides headers and footers
  bool lacks_text = false;  ///< no text was found, although the page's ink suggests some
  bool is_suspect = true;   ///< the page should be read again with other settings
  double merit = 0;

  /// Sets the four fields above. `text_layer` may be empty, and `prose_lines` is as in Ink.
  void judge(float doubtful_below, std::string_view text_layer, int prose_lines);

  bool is_complete() const { return finish == FinishReason::stop; }
  bool is_better_than(const Attempt& other) const;
};

using TokenBytes = std::function<std::string(TokenId)>;

/// The sampling settings for another attempt, after `last` led to `loop`.
Sampling sampling_after_loop(const Loop& loop, Sampling last, const TokenBytes& bytes_of);

}  // namespace fovea::documents
