#include "cli/flag_groups.h"

#include "base/strings.h"
#include "cli/llama_flags.h"

namespace fovea::cli {
namespace {

constexpr int kMostThreads = 1024;
constexpr int kMostFrames = 4096;

/// A check for CLI11. Its own message has no suggestion.
auto one_of(std::string flag, std::vector<std::string> words) {
  return [flag = std::move(flag), words = std::move(words)](const std::string& text) {
    if (std::ranges::count(words, text) == 0) refuse_choice(flag, text, words);
    return std::string();
  };
}

void add_cache_type(CLI::App& app, const char* name, int& bits, const char* help) {
  add_choice(app, name, bits, {{"f16", 16}, {"bf16", 16}, {"f32", 16}, {"q8_0", 8}}, help)
      ->type_name("f16|q8_0");
}

void add_grammar_flags(CLI::App& app, GrammarFlag& grammar) {
  std::vector<CLI::Option*> earlier;
  const auto add = [&](const std::string& names, decltype(grammar.compile) compile, bool is_file,
                       const char* help) {
    const auto store = [&grammar, compile, is_file,
                        name = names.substr(0, names.find(','))](const std::string& value) {
      grammar = {compile, name, value, is_file};
    };
    CLI::Option* option =
        app.add_option_function<std::string>(names, store, help)->type_name(is_file ? "FILE" : "TEXT");
    for (CLI::Option* other : earlier) option->excludes(other);
    earlier.push_back(option);
  };
  add("--json-schema-file,--schema", Grammar::from_json_schema, true, "Answer with JSON of this schema");
  add("--json-schema,-j", Grammar::from_json_schema, false, "The same, with the schema itself");
  add("--grammar-file", Grammar::from_gbnf, true, "Answer in this GBNF grammar");
  add("--grammar", Grammar::from_gbnf, false, "The same, with the grammar itself");
}

void add_reasoning_flags(CLI::App& app, AnswerFlags& answer) {
  app.option_defaults()->group("Reasoning");
  const auto store_switch = [&answer](const std::string& word) {
    if (word != "auto") answer.thinks = CLI::detail::to_flag_value(word) > 0;
  };
  app.add_option_function<std::string>("--reasoning", store_switch, "Sets the template's enable_thinking")
      ->transform(plain_boolean)
      ->check(one_of("--reasoning", {"auto", "on", "off", "true", "false", "1", "0"}))
      ->type_name("on|off|auto");
  const auto store_effort = [&answer](const std::string& word) {
    answer.effort = word == "default" ? "" : word;
  };
  app.add_option_function<std::string>("--reasoning-effort", store_effort,
                                       "none, low, medium, high or another level of the template's")
      ->type_name("LEVEL");
  const auto store_budget = [&answer](int tokens) {
    if (tokens == 0) answer.thinks = false;
    if (tokens > 0) answer.reasoning_budget = tokens;
  };
  add_number_function(app, "--reasoning-budget", store_budget, -1, kAnyCount,
                      "Most tokens of reasoning; 0 is --reasoning off, and -1 no limit");
  const auto store_format = [&answer](const std::string& name) {
    answer.separates_reasoning = name != "none";
  };
  app.add_option_function<std::string>("--reasoning-format", store_format,
                                       "none leaves reasoning in the text")
      ->type_name("NAME");
}

void add_rope_flags(CLI::App& app, ModelOptions& options) {
  add_choice(app, "--rope-scaling", options.rope_scaling,
             {{"none", "none"}, {"linear", "linear"}, {"yarn", "yarn"}},
             "How RoPE is stretched (default: the model's own way, or else linear)");
  add_number(app, "--rope-scale", options.rope_scale, 1.0F, 65536.0F,
             "Stretch RoPE by this factor; with yarn the context grows as much");
  add_number(app, "--yarn-orig-ctx", options.yarn_original_context, 0, 1 << 24,
             "The context before YaRN (default: the model's own)");
}

void add_device_flags(CLI::App& app, ModelFlags& model) {
  ModelOptions& options = model.options;
  app.add_option("--device", options.device, "auto, cpu or names from --list-devices; -dev works too")
      ->type_name("A,B");
  const auto store_layers = [&options](const std::string& text) {
    if (const std::string advice = did_you_mean(text, {"auto", "all"}); !advice.empty())
      throw UsageError(fmt::format("-ngl takes a number, auto or all, not '{}'{}", text, advice));
    // llama.cpp's numbers for the two words.
    const std::int64_t count = text == "auto" ? -1
                               : text == "all"
                                   ? -2
                                   : parse_number("-ngl", text, std::int64_t{-2}, std::int64_t{kAnyCount});
    options.gpu_layers = count == -2 ? kAllLayers : static_cast<int>(count);
    if (count == -1) options.gpu_layers.reset();
  };
  app.add_option_function<std::string>(
         "--gpu-layers,--n-gpu-layers", store_layers,
         "Layers on the GPU, or all (default: auto, which fits them); -ngl works too")
      ->type_name("N");
  // As in llama.cpp, the two flags add up.
  const auto keep_experts = [&options](int layers) {
    options.cpu_moe_layers = std::max(layers, options.cpu_moe_layers.value_or(0));
  };
  const auto keep_all = [keep_experts](std::int64_t sign) {
    if (sign > 0) keep_experts(kAllLayers);
  };
  app.add_flag_function("--cpu-moe", keep_all, "Keep all experts on the CPU; -cmoe works too")->take_last();
  add_number_function(app, "--n-cpu-moe", keep_experts, 0, kAnyCount,
                      "Keep the first N layers' experts on the CPU; -ncmoe works too");
  const auto store_mode = [&model](const std::string& word) {
    model.options.split_mode = word == "none" ? SplitMode::none : SplitMode::layer;
    model.asks_for_tensor_parallel = word == "row" || word == "tensor";
  };
  app.add_option_function<std::string>("--split-mode", store_mode,
                                       "Over several GPUs: by layer (the default), or none; -sm works too")
      ->check(one_of("--split-mode", {"layer", "none", "row", "tensor"}))
      ->type_name("layer|none");
  const auto store_split = [&options](const std::string& text) {
    options.tensor_split = parse_proportions("--tensor-split", text);
  };
  app.add_option_function<std::string>("--tensor-split", store_split,
                                       "Each GPU's proportion of the layers, such as 3,1; -ts works too")
      ->type_name("N,N");
  add_number(app, "--main-gpu", options.main_gpu, -1, kAnyCount,
             "The one GPU of --split-mode none, counted from 0; -mg works too");
}

}  // namespace

CLI::Option* add_list(CLI::App& app, const char* names, std::vector<std::string>& target, const char* help) {
  return app.add_option(names, target, help)->allow_extra_args(false)->take_all();
}

CLI::Option* add_path(CLI::App& app, const char* names, std::string& path, const char* help) {
  const auto check = [](const std::string& name) { return name.empty() ? "the name is empty" : ""; };
  return app.add_option(names, path, help)->type_name("FILE")->check(check);
}

CLI::Option* add_model_name(CLI::App& app, std::string& name, const char* help) {
  return app.add_option("-m,--model,--hf-repo", name, help)->type_name("MODEL");
}

CLI::Option* add_weight_type(CLI::App& app, const char* names, std::string& type,
                             const std::vector<std::string>& types, const char* help) {
  CLI::Option* option = app.add_option(names, type, help)->type_name(CLI::detail::join(types, "|"));
  return option->transform([](const std::string& text) { return lower_case(text); })
      ->check(one_of(option->get_name(), types));
}

void add_threads(CLI::App& app, const char* names, int& threads) {
  const auto store = [&threads](int count) { threads = std::max(0, count); };
  add_number_function(app, names, store, -1, kMostThreads, "Threads (default: the physical cores)");
}

void add_image_budget(CLI::App& app, ImageBudget& budget) {
  add_number(app, "--image-min-tokens", budget.min_tokens, 1, kAnyCount, "Fewest tokens for an image");
  add_number(app, "--image-max-tokens", budget.max_tokens, 1, kAnyCount, "Most tokens for an image");
}

void add_video_budget(CLI::App& app, VideoBudget& budget) {
  static constexpr double kEveryFrame = 1000;
  const auto store_rate = [&budget](double fps) { budget.fps = fps > 0 ? fps : kEveryFrame; };
  add_number_function(app, "--video-fps", store_rate, -1.0, kEveryFrame,
                      "Frames taken for each second of a video; 0 is all (default: the model's own)");
  add_number(app, "--video-max-frames", budget.max_frames, 1, kMostFrames,
             "Most frames taken of a video (default: the model's own)");
  add_number(app, "--video-max-tokens", budget.max_tokens, 1, kAnyCount,
             "Most tokens for a video (default: 4096)");
}

void add_speculation(CLI::App& app, bool& speculate) {
  app.add_flag("--speculate,!--no-speculate", speculate,
               "Speculative decoding; on a CPU the answer is the same (default: on)");
}

void add_pages(CLI::App& app, documents::PageRanges& pages, const char* help) {
  const auto store = [&pages](const std::string& text) { pages = parse_pages("--pages", text); };
  app.add_option_function<std::string>("--pages", store, help)->type_name("RANGES");
}

void add_password(CLI::App& app, documents::OpenOptions& open, std::string& password_file) {
  CLI::Option* password = app.add_option("--password", open.password, "For locked PDFs");
  add_path(app, "--password-file", password_file, "The same from a file's first line, which ps cannot show")
      ->excludes(password);
}

void add_renderer_limits(CLI::App& app, documents::OpenOptions& open) {
  add_seconds(app, "--render-timeout", open.time_limit, 1, "For one page of a PDF (default: 60)");
  add_mebibytes(app, "--render-memory", open.memory_limit, 1, "For the PDF renderer (default: 2048)");
}

CLI::Option* add_model_source(CLI::App& app, ModelFlags& model) {
  ModelOptions& options = model.options;
  CLI::Option* name =
      add_model_name(app, model.name, "A folder, a GGUF file or OWNER/NAME[:QUANT]; -hf works too");
  app.add_option("--hf-file", options.hub_file, "The GGUF file to take from the Hub; -hff works too")
      ->type_name("FILE")
      ->needs(name);
  app.add_option("--mmproj,--mmproj-url", options.projector,
                 "A GGUF model's projector; -mm and -mmu work too")
      ->type_name("FILE_OR_URL")
      ->needs(name);
  app.add_flag("--mmproj-auto,!--no-mmproj,!--no-mmproj-auto", options.finds_projector,
               "Take a Hub name's or a folder's projector (default: on)");
  return name;
}

void add_adapters(CLI::App& app, ModelOptions& options) {
  const auto add = [&](const char* flag, bool has_scale, const char* help) {
    const auto store = [&options, flag, has_scale](const std::string& list) {
      for (const std::string& item : parse_words(flag, {list}))
        options.adapters.push_back(parse_adapter(flag, item, has_scale));
    };
    // Adapters are numbered in the order in which the two flags come.
    app.add_option_function<std::string>(flag, store, help)
        ->trigger_on_parse()
        ->type_name(has_scale ? "ADAPTER:SCALE" : "ADAPTER");
  };
  add("--lora", false, "A LoRA adapter: a PEFT folder, a GGUF file or a Hub name; repeatable");
  add("--lora-scaled", true, "The same, with a scale other than 1");
}

void add_model_settings(CLI::App& app, ModelFlags& model) {
  ModelOptions& options = model.options;
  add_threads(app, "-t,--threads", options.threads);
  add_number(app, "-c,--ctx-size", options.context, 0, kAnyCount,
             "Context in tokens (default: the model's own, or what fits in memory)");
  add_number(app, "-b,--batch-size", options.batch_rows, 1, kAnyCount, "Prompt tokens in one prefill batch");
  add_rope_flags(app, options);
  add_device_flags(app, model);
  app.add_flag("--mmproj-offload,!--no-mmproj-offload", options.offloads_images,
               "Encode images on the GPU too (default: on)");
  app.add_flag("--warmup,!--no-warmup", options.warms_up, "Warm a GPU up at load (default: on)");
  add_choice(app, "--precision", options.precision, {{"exact", Precision::exact}, {"fast", Precision::fast}},
             "exact (the default) multiplies in 16 bits, and fast in 8");
  add_cache_type(app, "--cache-type-k", options.cache_bits.keys,
                 "Of the KV cache's keys: f16 (the default) or q8_0; -ctk works too");
  add_cache_type(app, "--cache-type-v", options.cache_bits.values, "Of its values; -ctv works too");
  add_weight_type(app, "--quantize", options.quantize, {"q8_0", "q4_k_m"},
                  "Quantise wider weights while loading");
  add_image_budget(app, model.options.image_limits);
  add_adapters(app, options);
  const auto leave_off = [&options](std::int64_t sign) { options.applies_adapters = sign <= 0; };
  app.add_flag_function("--lora-init-without-apply", leave_off,
                        "Leave the adapters off unless a request asks")
      ->take_last();
}

void add_chat_template(CLI::App& app, ModelFlags& model) {
  app.add_option("--chat-template", model.options.chat_template, "Jinja text or a built-in template's name");
  app.add_option("--chat-template-file", model.template_file, "The same from a file")->type_name("FILE");
}

CLI::Option* add_ocr_convention(CLI::App& app, ModelFlags& model) {
  return app
      .add_option("--ocr-convention", model.options.ocr_convention,
                  "Read pages with this OCR model's prompts, such as ovisocr2")
      ->type_name("NAME");
}

void add_answer_flags(CLI::App& app, AnswerFlags& answer) {
  SamplingFlags& sampling = answer.sampling;
  app.option_defaults()->group("Sampling");
  add_number(app, "-n,--n-predict,--predict", answer.max_tokens, -1, kAnyCount,
             "Most new tokens; -1 is no limit");
  add_number(app, "--temp,--temperature", sampling.temperature, 0.0F, 100.0F, "0 takes the likeliest token");
  add_number(app, "--top-k", sampling.top_k, 0, kAnyCount, "Keep this many tokens; 0 is off");
  add_number(app, "--top-p", sampling.top_p, 0.0F, 1.0F, "Keep this much probability; 1 is off");
  add_number(app, "--min-p", sampling.min_p, 0.0F, 1.0F,
             "Drop tokens below this share of the likeliest; 0 is off");
  add_number(app, "--repeat-penalty", sampling.repeat_penalty, 0.01F, 100.0F,
             "Scales the logits of recent tokens down; 1 is off");
  add_number(app, "--presence-penalty", sampling.presence_penalty, -100.0F, 100.0F,
             "Taken once from the logit of a recent token");
  add_number(app, "--frequency-penalty", sampling.frequency_penalty, -100.0F, 100.0F,
             "Taken from the logit of a recent token for each use");
  add_number(app, "--repeat-last-n", sampling.repeat_last_n, -1, kAnyCount,
             "How many tokens count as recent; -1 is all");
  add_number(app, "-s,--seed", sampling.seed, std::int64_t{-1}, std::numeric_limits<std::int64_t>::max(),
             "-1 is a random seed");
  add_list(app, "--stop", answer.stop_strings, "End the answer before this text; repeatable");
  app.add_flag("--ignore-eos", answer.ignore_stop_tokens, "Carry on past the model's stop tokens");
  add_speculation(app, answer.speculate);
  add_grammar_flags(app, answer.grammar);
  add_reasoning_flags(app, answer);
}

}  // namespace fovea::cli
