#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "documents/markup/loop_guard.h"
#include "documents/page.h"
#include "fovea/types/generation.h"

namespace fovea::documents {

/// One run of the model on a page, and how far it can be trusted.
struct Attempt {
  std::vector<Block> blocks;
  std::optional<Loop> loop;
  FinishReason finish = FinishReason::stop;

  bool has_text = false;    ///< besides headers and footers
  bool lacks_text = false;  ///< it has none, and nothing else that it has explains the ink
  bool is_suspect = true;   ///< worth reading another way
  double merit = 0;

  /// Fills in the four above. `text_layer` may be empty, and `prose_lines` is as in Ink.
  void judge(float doubtful_below, std::string_view text_layer, int prose_lines);

  bool is_complete() const { return finish == FinishReason::stop; }
  bool is_better_than(const Attempt& other) const;
};

}  // namespace fovea::documents
