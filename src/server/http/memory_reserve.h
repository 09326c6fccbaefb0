#pragma once

namespace fovea::server {

/// Sets some untouched memory aside, unless that is done already, and says whether it could.
/// It is given up when operator new fails, so that what must not fail gets by: destructors that
/// allocate, such as a JSON tree's, and the reply that reports the failure.
bool keep_memory_reserve();

}  // namespace fovea::server
