fovea_library(fovea_device
  SOURCES
    device.cpp
    devices.cpp
    log_sum_exp.cpp
    lora_scales.cpp
    cpu/attention.cpp
    cpu/block_matrix.cpp
    cpu/block_widening.cpp
    cpu/cpu_device.cpp
    cpu/dispatch.cpp
    cpu/experts.cpp
    cpu/gated_delta.cpp
    cpu/input_scales.cpp
    cpu/kv_cache.cpp
    cpu/linear.cpp
    cpu/machine_limits.cpp
    cpu/matmul_tiles.cpp
    cpu/memory.cpp
    cpu/packed_matrix.cpp
    cpu/row_ops.cpp
  PUBLIC fovea_quant
  PRIVATE fovea_gpu PkgConfig::HWY)
target_compile_options(fovea_device PRIVATE -O3 -fno-math-errno)

# Only these files are compiled with an instruction set's flags; cpu/dispatch.cpp picks one at run time.
function(fovea_kernels isa)
  target_sources(fovea_device PRIVATE cpu/${isa}/kernels.cpp)
  set_source_files_properties(cpu/${isa}/kernels.cpp PROPERTIES COMPILE_OPTIONS "${ARGN}")
endfunction()

fovea_kernels(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2 -mavx2 -mfma -mf16c -mbmi -mbmi2 -DHWY_DISABLE_PCLMUL_AES)
  fovea_kernels(avx2 ${avx2})
  fovea_kernels(avxvnni ${avx2})  # its own two instructions are written in assembly
  fovea_kernels(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC's first scheduler moves loads up until the sums spill.
    set(neon -fno-schedule-insns -Wno-psabi)
  endif()
  # Highway's NEON functions are inlined only under +crypto. None of those instructions is used.
  fovea_kernels(portable ${neon} -march=armv8-a+crypto)
  fovea_kernels(neon ${neon} -march=armv8-a+crypto)
  fovea_kernels(dotprod ${neon} -march=armv8.2-a+crypto+dotprod)
  fovea_kernels(i8mm ${neon} -march=armv8.2-a+crypto+dotprod+i8mm)
endif()

add_subdirectory(ggml)
