#pragma once

#include "server/common/call.h"
#include "server/router/router_call.h"

namespace fovea::server {

// openai/chat.cpp
void post_chat_completion(Call& call);

// openai/text_completion.cpp
void post_text_completion(Call& call);

// llama/completion.cpp
void post_native_completion(Call& call);

// responses/responses.cpp
void post_response(Call& call);
void post_input_tokens(Call& call);

// anthropic/messages.cpp
void post_message(Call& call);
void post_count_tokens(Call& call);

// openai/embeddings.cpp
void post_openai_embeddings(Call& call);
void post_native_embeddings(Call& call);

// ollama/chat.cpp
void post_ollama_chat(RouterCall& call);
void post_ollama_generate(RouterCall& call);

// ollama/embed.cpp
void post_ollama_embed(RouterCall& call);
void post_ollama_embeddings(RouterCall& call);

// ollama/models.cpp
void get_ollama_tags(RouterCall& call);
void get_ollama_ps(RouterCall& call);
void post_ollama_show(RouterCall& call);
void post_ollama_pull(RouterCall& call);
void get_ollama_version(RouterCall& call);
/// Throws if the path is one by which Ollama changes its models.
void refuse_ollama_management(std::string_view path);

// ocr/ocr.cpp
void post_ocr(RouterCall& call);

// llama/inspect.cpp
void post_inspect(Call& call);

// llama/text.cpp
void post_tokenize(Call& call);
void post_detokenize(Call& call);
void post_apply_template(Call& call);

// llama/models.cpp
void get_models(RouterCall& call);
void get_model(RouterCall& call);
void post_load_model(RouterCall& call);
void post_unload_model(RouterCall& call);

// llama/adapters.cpp
void get_lora_adapters(RouterCall& call);
void post_lora_adapters(RouterCall& call);

// llama/status.cpp
void get_health(RouterCall& call);
void get_props(RouterCall& call);
void get_slots(RouterCall& call);
void get_metrics(RouterCall& call);

}  // namespace fovea::server
