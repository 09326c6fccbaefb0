fovea_library(fovea_image
  PUBLIC fovea_base
  PRIVATE PkgConfig::CODECS PkgConfig::VIPS)

# GCC vectorises these loops only at -O3.
set_source_files_properties(colour.cpp flatten.cpp resample.cpp tiff_samples.cpp PROPERTIES COMPILE_OPTIONS -O3)
