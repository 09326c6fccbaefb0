fovea_library(fovea_documents
  PUBLIC fovea_api fovea_base
  PRIVATE
    fovea_image nlohmann_json::nlohmann_json PkgConfig::GUMBO PkgConfig::LEPTONICA PkgConfig::MD4C
    PkgConfig::TESSERACT PkgConfig::UTF8PROC ${CMAKE_DL_LIBS})

# Whatever reads PDFs needs the renderer, and looks for it relative to its own place.
add_dependencies(fovea_documents fovea_pdf)
file(RELATIVE_PATH programs_from_library ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_BINDIR})
target_compile_definitions(fovea_documents PRIVATE FOVEA_PROGRAMS_FROM_LIBRARY="${programs_from_library}")
