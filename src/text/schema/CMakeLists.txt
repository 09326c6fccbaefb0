add_library(fovea_schema OBJECT
  arrays.cpp automaton.cpp branches.cpp char_set.cpp compiler.cpp constants.cpp exclusion.cpp formats.cpp
  goals.cpp json.cpp keywords.cpp number_range.cpp numbers.cpp objects.cpp regex.cpp regex_escapes.cpp
  regex_parser.cpp schema.cpp shape.cpp source.cpp strings.cpp syntax.cpp)
target_link_libraries(fovea_schema PRIVATE fovea_base nlohmann_json::nlohmann_json PkgConfig::UTF8PROC)
target_sources(fovea_text PRIVATE $<TARGET_OBJECTS:fovea_schema>)
