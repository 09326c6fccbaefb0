#include "checkpoint/hub/pull.h"

#include "base/error.h"
#include "checkpoint/hub/environment.h"
#include "checkpoint/hub/needed_files.h"

namespace fovea {

std::filesystem::path pull(const HubName& name, ModelFiles files, const DownloadOptions& options) {
  throw_if_stopped(options.stop);
  const HubCache cache(hub_environment::cache_folder(), name);
  const std::optional<std::string> commit = cache.commit();
  if (commit && is_cached(cache, *commit, files)) return cache.snapshot(*commit);
  fail("{} is neither a folder nor in the cache", name.text());
}

}  // namespace fovea
