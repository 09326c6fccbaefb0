fovea_library(fovea_quant PUBLIC fovea_base)

# These are on the load path. GCC vectorises them only at -O3, and choices between floats only without traps.
set_source_files_properties(block_encoding.cpp block_fitting.cpp blocks.cpp codebook_blocks.cpp
  PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")
# Its input has been checked, and a clamp is then two instructions.
set_property(SOURCE block_fitting.cpp APPEND PROPERTY COMPILE_OPTIONS -ffinite-math-only -fno-signed-zeros)
