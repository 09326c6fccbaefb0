include(CMakePackageConfigHelpers)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/fovea)
install(TARGETS fovea_shared EXPORT fovea INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/fovea TYPE INCLUDE)
install(EXPORT fovea NAMESPACE fovea:: FILE foveaConfig.cmake DESTINATION ${config_folder})
write_basic_package_version_file(foveaConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/foveaConfigVersion.cmake DESTINATION ${config_folder})

# Relative, so that the file holds under any `cmake --install --prefix`.
file(RELATIVE_PATH headers_from_library ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(packaging/fovea.pc.in fovea.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/fovea.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# The library runs these programs to render PDFs and to decode video.
install(TARGETS ${child_programs})
fovea_install_licences(${CMAKE_INSTALL_DOCDIR}/licences)

if(FOVEA_GGML)
  include(${CMAKE_CURRENT_LIST_DIR}/InstallGgml.cmake)
endif()

if(NOT FOVEA_PROGRAM)
  return()
endif()

install(TARGETS fovea_cli)
install(FILES packaging/fovea.service DESTINATION lib/systemd/system)
install(FILES CHANGELOG.md README.md SECURITY.md TYPE DOC)
install(DIRECTORY deploy docs examples TYPE DOC PATTERN __pycache__ EXCLUDE PATTERN benchmarks EXCLUDE)

install(FILES LICENSE TYPE DOC RENAME copyright)

# The program describes itself, so that its manual page and completions cannot fall behind its flags.
function(fovea_install_description flag file folder)
  add_custom_command(OUTPUT help/${file} DEPENDS fovea_cli VERBATIM
    COMMAND ${CMAKE_COMMAND} -E make_directory help
    COMMAND fovea_cli ${flag} ${ARGN} > help/${file})
  target_sources(fovea_help PRIVATE ${PROJECT_BINARY_DIR}/help/${file})
  install(FILES ${PROJECT_BINARY_DIR}/help/${file} DESTINATION ${folder})
endfunction()

add_custom_target(fovea_help ALL)
if(NOT CMAKE_CROSSCOMPILING)
  fovea_install_description(--manual fovea.1.gz ${CMAKE_INSTALL_MANDIR}/man1 | gzip -9n)
  fovea_install_description(--completion-bash fovea ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  fovea_install_description(--completion-zsh _fovea ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
  fovea_install_description(--completion-fish fovea.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
endif()
