#pragma once

#include <cstddef>
#include <string_view>

#include "base/child_limits.h"

namespace fovea::pdf {

/// From now on, running out of memory ends the process with kOutOfMemoryStatus.
void limit_memory(std::size_t bytes);

/// Takes over standard error, where poppler's allocator and libjpeg report. A forked process calls it again.
void capture_messages();

/// What was printed there.
std::string_view captured_messages();

/// Poppler leaves out a picture that does not fit, and carries on.
void exit_if_out_of_memory();

}  // namespace fovea::pdf
