#pragma once

// A prompt's clips become runs of images, one for each tile, so the rest of the engine needs no other kind of
// token.

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "engine/load/loaded_model.h"

namespace fovea {

struct PlannedClip {
  Video video;
  std::string key;  ///< Video::cache_key
  VideoPlan plan;
  int prompt_tokens = 0;  ///< with its timestamps and markers
};

using SharedClip = std::shared_ptr<const PlannedClip>;

struct ClipTile {
  SharedClip clip;
  int index = 0;
};

/// Where the pixels of one of a prompt's images come from.
using ImageSource = std::variant<Image, ClipTile>;

const std::string& name_of(const ImageSource& source);

/// The clip takes at most `room` tokens of its prompt, if it can. Unset, that is three quarters of the
/// context, or all of it for a clip with a chosen budget of tokens. It does not depend on the rest of the
/// prompt, so that other chats about the clip find its embeddings.
SharedClip plan_clip(const LoadedModel& model, const Video& video, std::optional<int> room = {});

/// The room for each of a prompt's `clips` with which it leaves some of the context for an answer. Empty if
/// it does so already, or never could.
std::optional<int> room_for_clips(std::span<const SharedClip> clips, int prompt_tokens, int context);

/// Replaces each clip's placeholder by its markup, and puts its tiles among the `images` and their `plans` in
/// the order of the text.
PromptText expand_clips(const PromptFormat& format, const PromptText& text, std::span<const SharedClip> clips,
                        std::vector<ImageSource>& images, std::vector<ImagePlan>& plans);

}  // namespace fovea
