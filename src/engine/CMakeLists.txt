fovea_library(fovea_engine PUBLIC fovea_models)
