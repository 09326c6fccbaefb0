#pragma once

#include <filesystem>
#include <vector>

#include "documents/folder/input.h"

namespace fovea::documents {

/// The files that `arguments` name or hold, each once: in the arguments' order, and sorted within a folder.
/// Folders are searched without their hidden entries and fovea's own files. In `output`, which may be empty,
/// those are known by their names too, since the journal may have been deleted.
/// Fails if an argument does not exist.
///
/// A lone folder's files take their places from within it. Any other argument goes under its own name, and
/// those of one name under their paths from the folder that they share.
std::vector<Input> find_inputs(const std::vector<std::filesystem::path>& arguments,
                               const std::filesystem::path& output);

}  // namespace fovea::documents
