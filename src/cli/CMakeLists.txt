add_executable(fovea_cli
  answer.cpp arguments.cpp chat.cpp convert.cpp files.cpp flag_checks.cpp flag_groups.cpp
  inspect.cpp interrupt.cpp llama_flags.cpp loading.cpp main.cpp pull.cpp reporter.cpp run.cpp
  serve.cpp serve_arguments.cpp streams.cpp
  batch/arguments.cpp batch/batch.cpp
  bench/bench.cpp bench/json_report.cpp bench/own.cpp bench/peer.cpp
  bench/results.cpp bench/task_report.cpp bench/text_report.cpp
  attachments.cpp inspect_video.cpp list.cpp shorthand.cpp spelling.cpp suggestions.cpp typed_paths.cpp
  help/completions.cpp help/help_text.cpp help/manual.cpp help/outline.cpp
  ocr/display.cpp ocr/ocr.cpp ocr/step_line.cpp ocr/steps.cpp ocr/summary.cpp)
set_target_properties(fovea_cli PROPERTIES OUTPUT_NAME fovea RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(fovea_cli PRIVATE ${PROJECT_SOURCE_DIR}/src)

# fovea_net is here for the HTTP client with which attachments are fetched and bench calls its peers.
target_link_libraries(fovea_cli PRIVATE
  fovea_api fovea_net fovea_documents fovea_server CLI11::CLI11 fmt::fmt
  nlohmann_json::nlohmann_json PkgConfig::EDIT PkgConfig::GLIB Threads::Threads)

# Nothing in these is worth the time that the optimiser takes over their templates.
set_source_files_properties(
  arguments.cpp flag_checks.cpp flag_groups.cpp llama_flags.cpp serve_arguments.cpp
  spelling.cpp help/completions.cpp help/manual.cpp help/outline.cpp bench/json_report.cpp bench/peer.cpp
  batch/arguments.cpp
  PROPERTIES COMPILE_OPTIONS -O0)
