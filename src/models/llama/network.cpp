#include "models/common/decoder_layouts.h"
#include "models/common/template_format.h"
#include "models/llama/llama.h"

namespace fovea::llama {
namespace {

Network load_network(const ModelFolder& folder, const WeightLoader& weights) {
  const Config config = folder.config("config.json");
  return {.decoder = load_llama(config, weights, {.tied = config.get("tie_word_embeddings", false)})};
}

// Llama models differ too much in their templates for one to stand in.
std::unique_ptr<PromptFormat> load_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                          std::string_view chat_template) {
  return std::make_unique<TemplateFormat>(
      folder, tokenizer, FormatSettings{.chosen_template = chat_template, .stop_tokens = {"<|eot_id|>"}});
}

constexpr std::string_view kModelTypes[] = {"llama"};

}  // namespace

const Family kTextFamily{.name = "Llama, SmolLM2",
                         .model_types = kModelTypes,
                         .load_format = load_format,
                         .load_network = load_network,
                         .gguf_layouts = text_gguf_layouts};

}  // namespace fovea::llama
