#pragma once

// What several families' video tilers share.

#include <string>
#include <vector>

#include "checkpoint/model_folder.h"
#include "device/ops.h"

namespace fovea {

/// The video processor's settings, from the first of their three places; empty if there are none.
Config read_video_settings(const ModelFolder& folder);

/// Frames go through the images' tower, so this fails unless they are resized, and normalised as those are.
void require_same_colours(const Config& video_settings, const Patching& images);

/// A number of frames for each second.
double read_fps(const Config& settings, double fallback);

/// `count` places from `first` to `last`, as numpy's linspace has them.
std::vector<double> evenly_spaced(int first, int last, int count);

/// The first frame of each of `count` equal parts of a clip.
std::vector<int> starts_of_parts(int frames, int count);

/// MM:SS, where the minutes may pass 59.
std::string minutes_and_seconds(double seconds);

}  // namespace fovea
