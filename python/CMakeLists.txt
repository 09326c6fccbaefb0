# The Python package. pip builds it through scikit-build-core, and the tests import it from this build folder.
if(NOT Python_EXECUTABLE AND EXISTS ${PROJECT_SOURCE_DIR}/.venv/bin/python)
  set(Python_EXECUTABLE ${PROJECT_SOURCE_DIR}/.venv/bin/python)
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_DIR OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

fovea_library(fovea_calls
  SOURCES src/channel.cpp src/chat.cpp src/errors.cpp src/loading.cpp src/local_call.cpp src/ocr.cpp
  PUBLIC fovea_server
  PRIVATE fovea_documents)

nanobind_add_module(fovea_python NB_SUPPRESS_WARNINGS NOSTRIP PROTECT_STACK src/module.cpp)
get_target_property(nanobind_library fovea_python LINK_LIBRARIES)
target_compile_options(${nanobind_library} PRIVATE -w)
set_target_properties(${nanobind_library} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)  # hides it from the linter

set(package ${CMAKE_CURRENT_BINARY_DIR}/fovea)
set_target_properties(fovea_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
# The module holds its own copy of the library, as the program does. libvips cannot be unloaded.
target_link_libraries(fovea_python PRIVATE fovea_calls)
target_link_options(fovea_python PRIVATE LINKER:--exclude-libs,ALL,-z,nodelete)

# The module and the program each look for the child programs beside themselves.
if(SKBUILD)
  install(TARGETS fovea_python ${child_programs} DESTINATION fovea)
  install(TARGETS fovea_cli ${child_programs} DESTINATION ${SKBUILD_SCRIPTS_DIR})
  fovea_install_licences(${SKBUILD_METADATA_DIR}/licenses)
  file(GLOB licence ${nanobind_DIR}/../../nanobind-*.dist-info/licenses/LICENSE)
  install(FILES ${licence} DESTINATION ${SKBUILD_METADATA_DIR}/licenses RENAME nanobind)
else()
  file(MAKE_DIRECTORY ${package})
  fovea_link_child_programs(${package})
  file(GLOB files CONFIGURE_DEPENDS fovea/*.py fovea/*.pyi fovea/py.typed)
  foreach(file ${files})
    cmake_path(GET file FILENAME name)
    file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
  endforeach()
endif()
