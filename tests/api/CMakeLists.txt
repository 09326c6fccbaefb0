fovea_test(c_api_test SOURCES c_api_test.cpp LIBRARIES fovea::fovea)

add_executable(fovea_timer timer.cpp)
target_link_libraries(fovea_timer PRIVATE fovea::fovea nlohmann_json::nlohmann_json)
target_compile_options(fovea_timer PRIVATE -O0)  # the time is spent in the library
set_target_properties(fovea_timer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
