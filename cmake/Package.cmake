set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The fovea maintainers" CACHE STRING "The package's Maintainer field")
set(CPACK_PACKAGE_DESCRIPTION
  "fovea answers questions about pictures and video, turns PDFs and scans into
text, and serves the OpenAI, Anthropic, Ollama and llama-server APIs. It reads
Hugging Face checkpoints and GGUF files. The package has the program, its PDF
renderer, its video decoder, the library and its C++ and C headers.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
# Libraries are found by dpkg-shlibdeps.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
# The fonts are for PDFs that do not embed theirs: the standard ones, and Chinese, Japanese and Korean.
set(CPACK_DEBIAN_PACKAGE_DEPENDS
  "ca-certificates, fonts-dejavu-core, fonts-urw-base35, fonts-wqy-microhei | fonts-noto-cjk, poppler-data, \
tesseract-ocr-eng, tesseract-ocr-osd")
if(FOVEA_GGML)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "mesa-vulkan-drivers | vulkan-icd")
endif()
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA postinst postrm prerm triggers)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${PROJECT_SOURCE_DIR}/packaging/debian/)

include(CPack)
