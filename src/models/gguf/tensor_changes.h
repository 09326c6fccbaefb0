#pragma once

// Does and undoes what llama.cpp's converter does to tensors. Quantised rows move whole, so nothing is lost.

#include "models/gguf/layout.h"

namespace fovea::gguf {

/// From the keys of either file of a pair.
int head_size(const Metadata& metadata);

/// Of each part that a tensor of this shape is stored as, and the reverse.
Shape stored_shape(Change change, Shape shape);
Shape folder_shape(Change change, Shape stored);

/// One of the parts that a folder's tensor is stored as. `head` is a head's size, for Change::pair_rows.
TensorView to_stored(Change change, const TensorView& values, int part, int head);

/// The folder's tensor, from all its parts. A copy releases the file pages behind them.
TensorView from_stored(Change change, const std::vector<TensorView>& parts, int head);

/// Some rows of a matrix, or some values of a vector.
TensorView sliced(const TensorView& values, int first, int count);

}  // namespace fovea::gguf
