#pragma once

#include "server/common/request/prompt_reader.h"
#include "server/common/request/settings.h"

namespace fovea::server {

/// A body of /api/chat or /api/generate.
struct OllamaRequest {
  RequestSettings settings;
  NamedPrompt prompt;
};

OllamaRequest read_ollama_chat(Call& call);
OllamaRequest read_ollama_generate(Call& call);

}  // namespace fovea::server
