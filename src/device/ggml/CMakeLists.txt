if(NOT FOVEA_GGML)
  fovea_library(fovea_gpu SOURCES absent.cpp PRIVATE fovea_base)
  return()
endif()

find_package(ggml REQUIRED)
fovea_library(fovea_gpu
  SOURCES attention.cpp attention_plan.cpp backend.cpp captured_steps.cpp experts.cpp gated_delta.cpp ggml_device.cpp
          graphs.cpp heap.cpp matmul.cpp paged_cache.cpp patchify.cpp recorder.cpp rope.cpp row_ops.cpp staged_inputs.cpp
          state_pool.cpp top_k.cpp
  PRIVATE fovea_base fovea_device ggml::ggml)
target_include_directories(fovea_gpu SYSTEM PUBLIC ${GGML_INCLUDE_DIR})

foreach(function prec_set_acc flash_attn_ext_rows)
  file(STRINGS ${GGML_INCLUDE_DIR}/ggml.h declarations REGEX "ggml_${function}")
  string(TOUPPER ${function} name)
  if(declarations)
    target_compile_definitions(fovea_gpu PRIVATE FOVEA_GGML_HAS_${name})
  endif()
endforeach()

# Such a ggml keeps its back ends as modules, in a folder of its choice or beside its programs.
if(GGML_BACKEND_DL)
  if(NOT GGML_BACKEND_DIR)
    cmake_path(SET GGML_BACKEND_DIR NORMALIZE ${GGML_INCLUDE_DIR}/../bin)
  endif()
  target_compile_definitions(fovea_gpu PRIVATE FOVEA_GGML_BACKENDS="${GGML_BACKEND_DIR}")
endif()

# So that the linter sees both sides.
add_library(fovea_no_gpu OBJECT EXCLUDE_FROM_ALL absent.cpp)
target_link_libraries(fovea_no_gpu PRIVATE fovea_base)
