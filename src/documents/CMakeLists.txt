fovea_library(fovea_documents
  PUBLIC fovea_api fovea_base
  PRIVATE
    fovea_image nlohmann_json::nlohmann_json PkgConfig::GUMBO PkgConfig::LEPTONICA PkgConfig::MD4C
    PkgConfig::TESSERACT PkgConfig::UTF8PROC)

# Whatever reads PDFs needs the renderer.
add_dependencies(fovea_documents fovea_pdf)
