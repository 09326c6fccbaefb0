fovea_test(engine_test
  SOURCES
    batch_test.cpp cache_salt_test.cpp chunk_queue_test.cpp grammar_cache_test.cpp context_shift_test.cpp drafter_test.cpp families_test.cpp generation_test.cpp kv_blocks_test.cpp
    layers_test.cpp long_chat_test.cpp mtp_test.cpp ocr_families_test.cpp runtime_test.cpp
    parts_test.cpp prompt_test.cpp serving_test.cpp speculation_test.cpp tile_batcher_test.cpp tile_cutter_test.cpp
  LIBRARIES fovea_api fovea_engine nlohmann_json::nlohmann_json)

fovea_test(split_plan_test SOURCES split_plan_test.cpp LIBRARIES fovea_api fovea_engine)
fovea_test(yarn_test SOURCES yarn_test.cpp LIBRARIES fovea_api fovea_engine)
fovea_test(clip_test SOURCES clip_cache_test.cpp clip_plan_test.cpp LIBRARIES fovea_api fovea_engine)
fovea_test(adapters_test SOURCES adapters_test.cpp LIBRARIES fovea_api)
fovea_test(constraint_test SOURCES constraint_test.cpp LIBRARIES fovea_engine)

find_package(benchmark REQUIRED)
add_executable(grammar_benchmark grammar_benchmark.cpp)
target_link_libraries(grammar_benchmark PRIVATE fovea_engine benchmark::benchmark)
fovea_test(structured_test SOURCES structured_test.cpp LIBRARIES fovea_api)
