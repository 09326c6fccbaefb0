#pragma once

#include <mutex>

#include "engine/session.h"

namespace fovea {

/// A loaded model with the caches that its requests share.
class Engine {
 public:
  Engine(const std::string& name, const ModelOptions& options)
      : model(load_model(name, options)),
        cache(model.device->make_cache(static_cast<int>(model.network.decoder.blocks.size()),
                                       model.network.decoder.heads)),
        session(model, cache, pages, tiles) {}

  const LoadedModel model;
  const std::shared_ptr<PagePool> pages = std::make_shared<PagePool>();

  /// Held while the device or anything below is in use.
  std::mutex turn;
  KvCache cache;
  TileCache tiles{std::size_t{128} << 20};
  Session session;
};

}  // namespace fovea
