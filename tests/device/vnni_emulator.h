#pragma once

#include "device/cpu/kernels.h"

namespace fovea::test {

/// The AVX-VNNI kernels, for a Linux x86-64 processor that has only AVX2; elsewhere null. From then on, each
/// of their two extra instructions traps and is carried out by a signal handler, in some microseconds.
const cpu::Kernels* emulate_avx_vnni();

}  // namespace fovea::test
