# It links nothing of fovea's, and nothing of fovea's links poppler: see NOTICE.
fovea_child_program(fovea_pdf fovea-pdf
  drawing.cpp forms.cpp main.cpp page_content.cpp pdf_file.cpp poppler_errors.cpp process_limits.cpp
  text_layer.cpp typefaces.cpp unicode.cpp words.cpp workers.cpp)
target_link_libraries(fovea_pdf PRIVATE
  fmt::fmt nlohmann_json::nlohmann_json PkgConfig::POPPLER PkgConfig::UTF8PROC Threads::Threads)

file(GLOB writing_sources CONFIGURE_DEPENDS writing/*.cpp)
target_sources(fovea_pdf PRIVATE ${writing_sources})
target_link_libraries(fovea_pdf PRIVATE PkgConfig::QPDF)
target_compile_definitions(fovea_pdf PRIVATE POINTERHOLDER_TRANSITION=4)  # leaves out qpdf's deprecated API
target_compile_options(fovea_pdf PRIVATE -include ${CMAKE_CURRENT_SOURCE_DIR}/writing/qpdf_for_clang.h)
