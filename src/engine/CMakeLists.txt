fovea_library(fovea_engine
  SOURCES
    constraint.cpp draw.cpp
    answer.cpp batcher.cpp context_shift.cpp drafter.cpp engine.cpp generation.cpp gpu_plan.cpp hidden_states.cpp
    image_encoder.cpp kv_sequence.cpp loaded_model.cpp lookup_text.cpp memory_plan.cpp page_pool.cpp pass.cpp
    planner.cpp prefix_cache.cpp row_keys.cpp row_layout.cpp sampler.cpp scheduler.cpp session.cpp speculation.cpp
    step.cpp tile_cache.cpp tile_cutter.cpp turns.cpp
    chunk_queue.cpp grammar_cache.cpp reply_plan.cpp structured_reply.cpp
  PUBLIC fovea_models)
