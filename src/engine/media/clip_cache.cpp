#include "engine/media/clip_cache.h"

#include <algorithm>

#include "engine/state/cache_salt.h"
#include "engine/state/token_keys.h"

namespace fovea {
namespace {

std::string clip_tile_key(const PlannedPrompt& prompt, int image, std::string_view cache_salt) {
  return salted_hasher(cache_salt).add(image_key(prompt.images[image], prompt.image_plans[image])).finish();
}

}  // namespace

std::size_t clip_cache_bytes(const LoadedModel& model, const ModelOptions& options) {
  if (options.video_cache_bytes) return *options.video_cache_bytes;
  if (options.tile_cache_bytes == 0) return 0;
  const std::size_t tokens =
      std::min(model.video_limits.max_tokens.value_or(kDefaultVideoTokens), model.info.context);
  const std::size_t largest_clip =
      sizeof(float) * model.info.image_row_width * tokens +
      TileCache::kBookkeepingBytes * std::min<std::size_t>(tokens, kMostSampledFrames);
  return std::max(options.tile_cache_bytes, largest_clip);
}

Tensor ClipCache::find(const PlannedPrompt& prompt, int image, const GenerationOptions& options) {
  if (!is_on_ || !options.use_cache) return {};
  const Tensor rows = TileCache::Pin(cache_, clip_tile_key(prompt, image, options.cache_salt)).rows();
  return rows ? moved(model_.network.decoder.input_device(), *model_.cpu, rows, options.stop) : rows;
}

void ClipCache::keep(const PlannedPrompt& prompt, int image, const Tensor& rows,
                     const GenerationOptions& options) {
  if (!is_on_ || !options.use_cache) return;
  const Tensor on_host = moved(*model_.cpu, model_.network.decoder.input_device(), rows, options.stop);
  TileCache::Pin(cache_, clip_tile_key(prompt, image, options.cache_salt)).fill(on_host);
}

Tensor ClipCache::moved(Device& to, Device& from, const Tensor& rows, const std::stop_token& stop) const {
  if (&to == &from) return rows;
  const auto device = model_.lock_device(stop);
  return move_to(to, from, rows);
}

}  // namespace fovea
