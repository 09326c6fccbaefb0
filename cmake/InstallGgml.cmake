# A ggml from outside the system's folders is installed with fovea, in a folder of fovea's own. The system's ggml becomes
# a dependency of the package instead, and a static one is in the program already.
find_package(ggml REQUIRED)
cmake_path(GET GGML_LIBRARY PARENT_PATH ggml_folder)
if(APPLE OR NOT GGML_SHARED_LIB OR ggml_folder IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
  return()
endif()

# fovea looks for such back ends where they were when it was built.
if(GGML_BACKEND_DL)
  set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_BINARY_DIR}/no-package.cmake)
  file(WRITE ${CPACK_PRE_BUILD_SCRIPTS}
    "message(FATAL_ERROR \"A package cannot include a ggml that was built with GGML_BACKEND_DL.\")")
  return()
endif()

set(own_folder ${CMAKE_INSTALL_LIBDIR}/fovea)
file(RELATIVE_PATH own_folder_from_program ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/fovea)
function(fovea_use_own_ggml target folder)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN/${folder} INSTALL_RPATH_USE_LINK_PATH OFF)
  # RPATH, unlike RUNPATH, also holds for the libraries that ggml links.
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
endfunction()
fovea_use_own_ggml(fovea_shared fovea)
if(FOVEA_PROGRAM)
  fovea_use_own_ggml(fovea_cli ${own_folder_from_program})
endif()

cmake_path(GET GGML_INCLUDE_DIR PARENT_PATH ggml_prefix)
string(CONFIGURE [[
  set(prefix "@ggml_prefix@")
  file(GET_RUNTIME_DEPENDENCIES LIBRARIES "@GGML_LIBRARY@" DIRECTORIES "@ggml_folder@"
    RESOLVED_DEPENDENCIES_VAR libraries UNRESOLVED_DEPENDENCIES_VAR from_the_driver CONFLICTING_DEPENDENCIES_PREFIX twice)
  foreach(name IN LISTS twice_FILENAMES)
    list(APPEND libraries ${twice_${name}})
  endforeach()
  foreach(library "@GGML_LIBRARY@" ${libraries})
    cmake_path(IS_PREFIX prefix "${library}" NORMALIZE is_ggmls)
    if(is_ggmls)
      file(INSTALL "${library}" DESTINATION "${CMAKE_INSTALL_PREFIX}/@own_folder@" FOLLOW_SYMLINK_CHAIN)
    endif()
  endforeach()
]] copy_libraries @ONLY)
install(CODE "${copy_libraries}")
install(DIRECTORY ${ggml_prefix}/share/licenses/ DESTINATION ${CMAKE_INSTALL_DOCDIR}/licences OPTIONAL)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${ggml_folder})
