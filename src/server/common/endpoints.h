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

// llama/status.cpp
void get_health(RouterCall& call);
void get_props(RouterCall& call);
void get_slots(RouterCall& call);
void get_metrics(RouterCall& call);

}  // namespace fovea::server
