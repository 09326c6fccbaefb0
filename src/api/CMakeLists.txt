fovea_library(fovea_api
  PRIVATE fovea_engine)
target_compile_definitions(fovea_api PRIVATE FOVEA_VERSION="${PROJECT_VERSION}")

# What other projects link. The objects are those of the folders that define public functions.
add_library(fovea_shared SHARED
  $<TARGET_OBJECTS:fovea_api> $<TARGET_OBJECTS:fovea_base> $<TARGET_OBJECTS:fovea_image> $<TARGET_OBJECTS:fovea_constraints>
  $<TARGET_OBJECTS:fovea_documents> $<TARGET_OBJECTS:fovea_video>)
add_library(fovea::fovea ALIAS fovea_shared)
set_target_properties(fovea_shared PROPERTIES
  OUTPUT_NAME fovea EXPORT_NAME fovea VERSION ${PROJECT_VERSION} SOVERSION ${fovea_abi_version}
  LINKER_LANGUAGE CXX LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_features(fovea_shared INTERFACE cxx_std_20)
target_include_directories(fovea_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(fovea_shared PRIVATE fovea_documents fovea_engine)
if(NOT APPLE)
  # libvips cannot be unloaded once it has started.
  target_link_options(fovea_shared PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,--gc-sections,-z,nodelete)
  set_target_properties(fovea_shared PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
endif()
