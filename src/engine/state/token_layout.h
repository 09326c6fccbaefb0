#pragma once

#include <span>

#include "fovea/types/rows.h"

namespace fovea {

/// The row after `earlier` that sees them all and lies one position further.
RowLayout causal_row_after(std::span<const RowLayout> earlier);

/// The last place at or before `limit` where rows can be cut: no row before it sees one after it.
int last_cut(std::span<const RowLayout> layout, int limit);

/// Where the chunk that starts at the cut `first` ends: within `rows` rows, or as soon after as a cut allows.
int chunk_end(std::span<const RowLayout> layout, int first, int rows);

}  // namespace fovea
