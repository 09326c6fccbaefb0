#pragma once

// RoPE by an image's rows and columns, as Qwen2-VL brought it: M-RoPE in a decoder, and 2-D RoPE in a tower.

#include "checkpoint/config.h"
#include "models/tiler.h"
#include "nn/rope.h"

namespace fovea {

/// M-RoPE: each pair keeps its frequency and follows one axis, in three sections or interleaved. `sections`
/// is the `mrope_section` of `scaling`, or its default.
void assign_mrope_axes(const Config& scaling, const std::vector<int>& sections, bool is_interleaved,
                       Rope& rope);

/// For FormatSettings::arrange: an image's tokens share one t and spread over y and x. What follows lies
/// beyond the longer of its sides.
void spread_over_grid(std::span<RowLayout> rows, int run_length, const ImagePlan& image);

/// Half of the pairs rotate with the row and half with the column, at the same frequencies.
Rope read_axial_rope(const Config& vision, std::string_view heads_key, int head_size);

}  // namespace fovea
