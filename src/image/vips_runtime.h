#pragma once

#include <vips/vips.h>

#include <functional>
#include <memory>
#include <string>

namespace fovea {

struct ObjectUnref {
  void operator()(void* object) const { g_object_unref(object); }
};

template <typename Object>
using VipsPointer = std::unique_ptr<Object, ObjectUnref>;

/// Runs `work`, which calls libvips, beside that of other threads. The first call starts libvips.
/// Returns whether libjpeg warned, which libvips overlooks in an image's last rows whatever `fail_on` says.
bool run_with_vips(const std::function<void()>& work);

/// Runs `work` while no other thread calls libvips, and returns the first message that it logged, if any.
/// libvips has one log for the whole process, so this is the only way to know whose a message is.
std::string run_alone_with_vips(const std::function<void()>& work);

}  // namespace fovea
