#pragma once

#include <vips/vips.h>

#include <string>

#include "base/owned.h"

namespace fovea {

template <typename Object>
using VipsPointer = Owned<Object, g_object_unref>;

/// Comes before each use of libvips. It starts the library once, and forgets this thread's last warning.
void begin_vips_call();

/// What libvips last warned of on this thread, which is where libpng's errors go. libvips's own error log is
/// not used: it is one for the whole process, so nobody can tell whose a message is.
const std::string& last_vips_warning();

}  // namespace fovea
