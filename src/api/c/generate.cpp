#include <string>
#include <utility>

#include "api/c/bridge.h"
#include "base/json.h"

namespace fovea::c {
namespace {

fovea_finish finish_of(FinishReason reason) {
  if (reason == FinishReason::max_tokens) return FOVEA_FINISH_MAX_TOKENS;
  return reason == FinishReason::context_full ? FOVEA_FINISH_CONTEXT_FULL : FOVEA_FINISH_STOP;
}

struct OwnedAnswer : fovea_answer {
  explicit OwnedAnswer(Completion completion)
      : fovea_answer{},
        storage(std::move(completion.text)),
        reasoning_storage(std::move(completion.reasoning)) {
    text = storage.c_str();
    text_size = storage.size();
    finish = finish_of(completion.finish_reason);
    prompt_tokens = completion.prompt_tokens;
    answer_tokens = static_cast<int>(completion.tokens.size());
    reasoning = reasoning_storage.c_str();
  }

  std::string storage;
  std::string reasoning_storage;
};

GenerationOptions generation_options_of(const Model& model, const fovea_generate_options& given,
                                        const fovea_stop* stop) {
  GenerationOptions options{.sampling = {.temperature = given.temperature,
                                         .top_k = given.top_k,
                                         .top_p = given.top_p == 0 ? 1 : given.top_p,
                                         .min_p = 0},
                            .stop = token_of(stop)};
  options.separates_reasoning = true;
  if (given.seed != 0) options.sampling.seed = given.seed;
  if (given.max_tokens != 0) options.max_tokens = given.max_tokens;
  if (given.cache_salt != nullptr) options.cache_salt = given.cache_salt;
  if (given.json_schema != nullptr)
    options.grammar =
        model.cached_grammar(Notation::json_schema, given.json_schema, options.cache_salt, options.stop);
  if (given.on_text != nullptr) {
    options.on_text = [given](std::string_view text) {
      given.on_text(text.data(), text.size(), given.user_data);
    };
  }
  return options;
}

}  // namespace
}  // namespace fovea::c

fovea_status fovea_generate(fovea_model* model, const fovea_part* parts, size_t part_count,
                            const fovea_generate_options* options, const fovea_stop* stop,
                            fovea_answer** answer) {
  using namespace fovea::c;
  return produce(answer, [&] {
    fovea::Model& loaded = required(model, "model")->model;
    const fovea_generate_options given = options_or_defaults(options);
    fovea::Prompt prompt = prompt_of(parts, part_count);
    prompt.adapter_scales = adapter_scales_of(loaded, given.adapter_scales);
    if (given.reasoning_effort != nullptr) {
      prompt.template_variables =
          fmt::format(R"({{"reasoning_effort": {}}})", fovea::json_string(given.reasoning_effort));
    }
    return new OwnedAnswer(loaded.generate(prompt, generation_options_of(loaded, given, stop)));
  });
}

void fovea_answer_free(fovea_answer* answer) {
  delete static_cast<fovea::c::OwnedAnswer*>(answer);
}
