#include "models/gguf/shared_layouts.h"
#include "models/llama/llama.h"

namespace fovea::llama {

std::vector<gguf::ModelLayout> text_gguf_layouts() {
  // SmolVLM's and docling's text files come here too, when they have no projector.
  return {{.model_type = "llama",
           .architectures = {"llama"},
           .stop_tokens = {"<|end_of_text|>", "<|eom_id|>", "<|im_end|>", "<end_of_utterance>"},
           .text = gguf::decoder_layout({.query_and_key = gguf::Change::pair_rows})}};
}

}  // namespace fovea::llama
