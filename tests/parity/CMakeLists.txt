add_executable(fovea_parity answers.cpp clips.cpp driver.cpp pictures.cpp)
target_link_libraries(fovea_parity PRIVATE fovea_api fmt::fmt nlohmann_json::nlohmann_json OpenSSL::Crypto)
set_target_properties(fovea_parity PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(fovea_parity tiny_models)

add_executable(random_gguf random_gguf.cpp)
target_link_libraries(random_gguf PRIVATE fovea_engine fmt::fmt)
set_target_properties(random_gguf PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
