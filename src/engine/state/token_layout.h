#pragma once

// A token's RowLayout is its position and the range of tokens that it attends to. Text is causal, but some
// models attend in both directions within an image, and such a span must go through the decoder in one piece.

#include <span>

#include "fovea/types/rows.h"

namespace fovea {

/// For a token that follows `earlier` and attends to all of them.
RowLayout next_causal_layout(std::span<const RowLayout> earlier);

/// The last split point at or before `limit`: a boundary that no earlier token attends across.
int last_split_point(std::span<const RowLayout> layout, int limit);

/// Where the prefill chunk that starts at the split point `first` ends: within `tokens`, or at the first
/// split point after that.
int chunk_end(std::span<const RowLayout> layout, int first, int tokens);

}  // namespace fovea
