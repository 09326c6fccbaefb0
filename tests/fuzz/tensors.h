#pragma once

#include "base/mapped_file.h"
#include "checkpoint/weights.h"
#include "fuzz/target.h"

namespace fovea::fuzz {

/// AddressSanitizer does not watch mapped files, so each view is also checked to lie inside its own.
inline void read_all_tensors(const Weights& weights) {
  for (const std::string& name : weights.names()) {
    const TensorView view = weights.get(name, weights.shape(name));
    const std::span<const std::byte> file = view.file->bytes();
    const auto offset = static_cast<std::size_t>(view.data - file.data());
    require(view.rows >= 0 && view.columns >= 0 && offset <= file.size() &&
                view.rows * view.row_bytes <= file.size() - offset,
            "a tensor lies inside its file");
    if (view.rows == 0 || view.columns == 0) continue;
    std::vector<float> row(view.columns);
    view.read_row(view.rows - 1, row.data());
  }
}

}  // namespace fovea::fuzz
