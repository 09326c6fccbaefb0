# fovea_install_licences(FOLDER): the PDF renderer's notice, and the licences of the libraries that are compiled
# into the program, where Debian keeps them.
function(fovea_install_licences folder)
  install(FILES ${PROJECT_SOURCE_DIR}/src/pdf/NOTICE DESTINATION ${folder} RENAME fovea-pdf)
  if(NOT FOVEA_PROGRAM)
    return()
  endif()
  foreach(package libcli11-dev libhwy-dev libjs-katex libjs-marked nlohmann-json3-dev node-dompurify)
    file(REAL_PATH /usr/share/doc/${package}/copyright licence)
    install(FILES ${licence} DESTINATION ${folder} RENAME ${package} OPTIONAL)
  endforeach()
endfunction()
