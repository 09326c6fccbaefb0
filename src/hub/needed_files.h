#pragma once

#include <string>
#include <vector>

#include "hub/cache.h"
#include "hub/model_source.h"

namespace fovea {

/// The files other than weights to download if the repository has them, in the order to download them.
/// `listing` is all that it has.
std::vector<std::string> small_files(ModelFiles files, const std::vector<std::string>& listing);

/// Whether the cached snapshot holds `files`, whichever program filled it and wherever that program stopped.
bool is_cached(const HubCache& cache, const std::string& commit, ModelFiles files);

}  // namespace fovea
