fovea_library(fovea_image
  SOURCES bmp.cpp canvas.cpp decode.cpp encode.cpp filter_taps.cpp flatten.cpp format.cpp image.cpp
          precheck.cpp resample.cpp tiff_pages.cpp tiff_source.cpp vips_decode.cpp vips_file.cpp
          vips_runtime.cpp
  PUBLIC fovea_base
  PRIVATE PkgConfig::VIPS)

# GCC vectorises these loops only at -O3.
set_source_files_properties(flatten.cpp resample.cpp PROPERTIES COMPILE_OPTIONS -O3)
