#pragma once

namespace fovea::video {

/// From now on the process can only use its open descriptors, allocate memory and run threads. Any other
/// system call fails, so it can open no file and no socket. Does nothing where the kernel has no seccomp.
void enter_sandbox();

}  // namespace fovea::video
