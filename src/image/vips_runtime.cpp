#include "image/vips_runtime.h"

#include "base/error.h"

namespace fovea {
namespace {

thread_local std::string vips_warning;

void note_warning(const gchar* /*domain*/, GLogLevelFlags /*level*/, const gchar* text, gpointer /*user*/) {
  try {
    vips_warning = text;
  } catch (const std::bad_alloc&) {
    vips_warning.clear();  // An exception must not pass through libvips.
  }
}

struct VipsRuntime {
  VipsRuntime() {
    g_log_set_handler("VIPS", G_LOG_LEVEL_WARNING, note_warning, nullptr);
    if (VIPS_INIT("fovea") != 0) fail("libvips could not start");
    // A cached operation would outlive the bytes that it reads.
    vips_cache_set_max(0);
  }
};

}  // namespace

void begin_vips_call() {
  static const VipsRuntime runtime;
  vips_warning.clear();
}

const std::string& last_vips_warning() {
  return vips_warning;
}

}  // namespace fovea
