fovea_library(fovea_nn
  SOURCES cache_layout.cpp decoder.cpp rotary.cpp tower.cpp weight_loader.cpp
  PUBLIC fovea_checkpoint fovea_device)
