#pragma once

#include "server/common/call.h"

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
void post_ocr(Call& call);

// llama/inspect.cpp
void post_inspect(Call& call);

// llama/text.cpp
void post_tokenize(Call& call);
void post_detokenize(Call& call);
void post_apply_template(Call& call);

// llama/status.cpp
void get_health(Call& call);
void get_models(Call& call);
void get_model(Call& call);
void get_props(Call& call);
void get_slots(Call& call);
void get_metrics(Call& call);

}  // namespace fovea::server
