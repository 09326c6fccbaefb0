fovea_library(fovea_engine
  SOURCES
    generation.cpp
    image_rows.cpp
    kv_sequence.cpp
    loaded_model.cpp
    planner.cpp
    sampler.cpp
    session.cpp
    step.cpp
    tile_cache.cpp
  PUBLIC fovea_models)
