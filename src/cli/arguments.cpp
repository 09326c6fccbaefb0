#include "cli/arguments.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cli/flag_checks.h"
#include "cli/flag_groups.h"
#include "cli/llama_flags.h"
#include "fovea/system.h"

namespace fovea::cli {
namespace {

constexpr int kMostThreads = 1024;

// Thrown by a flag that is a whole request, so that the flags which a command requires may be absent.
struct VersionRequested : std::exception {};
struct DevicesRequested : std::exception {};

CLI::Option* add_list(CLI::App& app, const char* names, std::vector<std::string>& target, const char* help) {
  return app.add_option(names, target, help)->allow_extra_args(false)->take_all();
}

CLI::Option* add_model_name(CLI::App& app, std::string& name, const char* help) {
  return app.add_option("-m,--model,--hf-repo", name, help)->type_name("MODEL");
}

/// The type's name may be in capitals, as it is in file names.
CLI::Option* add_weight_type(CLI::App& app, const char* names, std::string& type,
                             const std::vector<std::string>& types, const char* help) {
  return app.add_option(names, type, help)
      ->type_name("TYPE")
      ->transform(CLI::IsMember(types, CLI::ignore_case));
}

void add_cache_type(CLI::App& app, const char* name, int& bits, const char* help) {
  const auto store = [&bits, name](const std::string& text) { bits = parse_cache_bits(name, text); };
  app.add_option_function<std::string>(name, store, help)->type_name("TYPE");
}

void add_threads(CLI::App& app, const char* names, int& threads) {
  const auto store = [&threads](int count) { threads = std::max(0, count); };
  add_number_function(app, names, store, -1, kMostThreads, "Threads (default: the physical cores)");
}

void add_image_budget(CLI::App& app, ImageBudget& budget) {
  add_number(app, "--image-min-tokens", budget.min_tokens, 1, kAnyCount, "Fewest tokens for an image");
  add_number(app, "--image-max-tokens", budget.max_tokens, 1, kAnyCount, "Most tokens for an image");
}

void add_speculation(CLI::App& app, bool& speculate) {
  app.add_flag("--speculate,!--no-speculate", speculate,
               "Check several guessed tokens in one pass; the answer is the same (default: on)");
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

void add_program_flags(CLI::App& app, bool& offline) {
  const auto show_version = [] { throw VersionRequested(); };
  const auto show_devices = [] { throw DevicesRequested(); };
  app.add_flag_callback("--version", show_version, "Print the version");
  app.add_flag_callback("--list-devices", show_devices, "List the names that --device accepts");
  app.add_flag("--offline", offline, "Use cached models only");
}

void describe(CLI::App& app, RunCommand& run) {
  add_model_source(app, run.model)->required();
  CLI::Option* prompt = app.add_option("-p,--prompt", run.prompt, "The question");
  app.add_option("-f,--file", run.prompt_file, "Read the question from a file; - is standard input")
      ->type_name("FILE")
      ->excludes(prompt);
  app.add_option("--prediction", run.prediction_file,
                 "Text that the answer may repeat, which makes it faster")
      ->type_name("FILE");
  add_list(app, "--image", run.images, "A file, a URL, or - for standard input; repeatable")
      ->type_name("IMAGE");
  CLI::Option* system = app.add_option("--system,--system-prompt", run.system, "A system message");
  app.add_flag("--raw", run.raw, "Skip the chat template and read control tokens")->excludes(system);
  CLI::Option* json = app.add_flag("--json", run.json, "Print a chat.completion object");
  add_number(app, "--logprobs", run.logprobs, 0, kAnyCount, "Add log-probabilities, and the N likeliest")
      ->needs(json);
  add_model_settings(app, run.model);
  add_answer_flags(app, run.answer);
}

void describe(CLI::App& app, ChatCommand& chat) {
  add_model_source(app, chat.model)->required();
  add_list(app, "--image", chat.images, "A file or a URL for the first message; repeatable")
      ->type_name("IMAGE");
  app.add_option("--system,--system-prompt", chat.system, "A system message");
  add_model_settings(app, chat.model);
  add_answer_flags(app, chat.answer);
}

void describe(CLI::App& app, OcrCommand& ocr) {
  app.add_option("input", ocr.inputs, "PDFs, TIFFs, pictures and folders of them, or - for standard input")
      ->type_name("FILE_OR_FOLDER")
      ->take_all()
      ->required();
  app.add_option("-o,--output", ocr.folder, "Write a file for each input here, and resume from it")
      ->type_name("FOLDER")
      ->check([](const std::string& path) { return path.empty() ? "the name is empty" : ""; });
  const auto store_format = [&ocr](const std::string& text) { ocr.format = parse_format("--format", text); };
  app.add_option_function<std::string>("--format", store_format, "md (the default), txt, html or json");
  const auto store_pages = [&ocr](const std::string& text) { ocr.run.pages = parse_pages("--pages", text); };
  app.add_option_function<std::string>("--pages", store_pages, "Of each document, such as 1-3,7,10-");
  app.add_option("--password", ocr.run.open.password, "For locked PDFs");
  app.add_flag("--force", ocr.run.reads_again, "Read finished pages again, and replace edited files");
  app.add_option("-p,--prompt", ocr.read.prompt,
                 "What to ask of each page (default: a document model's own)");
  add_number(app, "-n,--n-predict,--predict", ocr.read.max_tokens, 1, kAnyCount,
             "Most tokens for a page (default: 8192)");
  add_number(app, "--parallel", ocr.run.pipeline.parallel, 1, kMostParallel,
             "Pages in flight (default: 8); -np works too");
  app.add_flag("--straighten,!--no-straighten", ocr.read.straightens,
               "Set pages upright first (default: on)");
  app.add_flag("--loop-guard,!--no-loop-guard", ocr.read.guards_loops,
               "Cut a repetition loop and try the page again (default: on)");
  add_speculation(app, ocr.read.speculates);
  add_seconds(app, "--render-timeout", ocr.run.open.time_limit, 1, "For one page of a PDF (default: 60)");
  add_mebibytes(app, "--render-memory", ocr.run.open.memory_limit, 1, "For the PDF renderer (default: 2048)");
  add_model_source(app, ocr.model)->default_str(ocr.model.name);
  add_model_settings(app, ocr.model);
}

void describe(CLI::App& app, InspectCommand& inspect) {
  app.add_option("image", inspect.image, "A file, a URL, or - for standard input")->required();
  CLI::Option* model = add_model_source(app, inspect.model);
  app.add_option("--save", inspect.picture_file, "Write the decoded, upright picture")->type_name("OUT.png");
  app.add_option("--tiles", inspect.tiles_file, "Draw the model's tiles")->type_name("OUT.png")->needs(model);
  app.add_flag("--json", inspect.json, "Print JSON");
  add_image_budget(app, inspect.image_budget);
}

void describe(CLI::App& app, PullCommand& pull) {
  CLI::Option* repository = app.add_option("repo", pull.model.name, "A Hub name: OWNER/NAME[:QUANT]");
  CLI::Option* model = add_model_source(app, pull.model);
  model->description("The same, as other commands spell it")->excludes(repository);
  for (CLI::Option* option : app.get_options()) option->remove_needs(model);
}

void describe(CLI::App& app, ConvertCommand& convert) {
  CLI::Option* source = app.add_option("source", convert.model, "A folder or a Hub name")->type_name("MODEL");
  add_model_name(app, convert.model, "The same, as other commands spell it")->excludes(source);
  app.add_option("-o,--output", convert.folder, "Where the files go")->type_name("FOLDER")->required();
  add_weight_type(app, "-t,--type,--outtype", convert.options.type, {"f16", "bf16", "q8_0", "q4_k_m"},
                  "The weights' type (default: f16)");
  add_threads(app, "--threads", convert.options.threads);
}

void describe(CLI::App& app, BenchCommand& bench) {
  CLI::Option* model = add_model_source(app, bench.model);
  app.add_option("--image", bench.image, "The picture that each run varies (default: a generated one)")
      ->type_name("IMAGE")
      ->needs(model);
  const auto store_size = [&bench](const std::string& text) { bench.size = parse_size("--size", text); };
  app.add_option_function<std::string>("--size", store_size, "Its size (default: --image's own, or 640x480)")
      ->type_name("WxH")
      ->needs(model);
  add_number(app, "--pictures", bench.pictures, 1, 1000, "How many the prompt holds (default: 1)")
      ->needs(model);
  app.add_option("-p,--prompt", bench.prompt, "The question")->needs(model);
  add_number(app, "-n,--n-predict,--predict", bench.tokens, 2, kAnyCount, "Tokens to generate (default: 64)");
  add_number(app, "--runs", bench.runs, 1, 10000, "Runs of each side (default: 5)");
  const auto store_peers = [&bench](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) bench.peers.push_back(parse_peer("--peer", text));
  };
  app.add_option_function<std::vector<std::string>>(
         "--peer", store_peers, "A running llama-server or fovea serve to take turns with; repeatable")
      ->allow_extra_args(false)
      ->take_all()
      ->type_name("[NAME=]URL")
      ->needs(model);
  app.add_flag("--repeat-picture", bench.repeats_picture,
               "Also time the same picture under another system prompt")
      ->needs(model);
  app.add_flag("--json", bench.json, "Print JSON");
  add_model_settings(app, bench.model);
}

template <typename Flags>
void add_command(CLI::App& app, const char* name, const char* help, Invocation& invocation) {
  const auto flags = std::make_shared<Flags>();
  CLI::App& command = *app.add_subcommand(name, help)->group("Commands");
  add_program_flags(command, invocation.offline);
  describe(command, *flags);
  command.callback([flags, &invocation] {
    check_flags(*flags);
    invocation.command = *flags;
  });
}

bool takes_value(const CLI::App& app, const std::string& argument) {
  return argument.starts_with('-') &&
         std::ranges::any_of(app.get_subcommands({}), [&](const CLI::App* command) {
           const CLI::Option* option = command->get_option_no_throw(argument);
           return option != nullptr && option->get_items_expected_min() > 0;
         });
}

// CLI11 would read -hf as -h -f, and a file named [a,b] as a list.
void respell_flags(const CLI::App& app, std::vector<std::string>& arguments) {
  bool is_value = false;
  bool has_flags_left = true;
  for (std::string& argument : arguments) {
    if (std::exchange(is_value, false)) continue;
    if (argument.starts_with('[') && argument.ends_with(']')) argument.insert(0, "./");
    if (argument == "--") has_flags_left = false;
    if (!has_flags_left) continue;
    argument = respelled(std::move(argument));
    is_value = takes_value(app, argument);
  }
}

}  // namespace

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

void add_model_settings(CLI::App& app, ModelFlags& model) {
  ModelOptions& options = model.options;
  add_threads(app, "-t,--threads", options.threads);
  add_number(app, "-c,--ctx-size", options.context, 0, kAnyCount,
             "Context in tokens (default: the model's own, or what fits in memory)");
  add_number(app, "-b,--batch-size", options.batch_rows, 1, kAnyCount, "Prompt rows in one forward pass");
  app.add_option("--device", options.device, "auto, cpu or a name from --list-devices")->type_name("NAME");
  const auto store_layers = [&model](const std::string& text) {
    model.gpu_layers.reset();
    if (text == "auto") return;
    const std::int64_t count =
        text == "all" ? -1 : parse_number("-ngl", text, std::int64_t{-2}, std::int64_t{kAnyCount});
    model.gpu_layers = count < 0 ? kAnyCount : static_cast<int>(count);
  };
  app.add_option_function<std::string>("--gpu-layers,--n-gpu-layers", store_layers,
                                       "-ngl: 0 runs on the CPU; any other number puts all layers on the GPU")
      ->type_name("N");
  app.add_flag("--mmproj-offload,!--no-mmproj-offload", options.offloads_images,
               "Encode images on the GPU too (default: on)");
  const auto store_precision = [&options](const std::string& text) {
    options.precision = parse_precision("--precision", text);
  };
  app.add_option_function<std::string>("--precision", store_precision,
                                       "exact (the default) multiplies in 16 bits, and fast in 8")
      ->type_name("NAME");
  add_cache_type(app, "--cache-type-k", options.cache_bits.keys,
                 "Of cached keys: f16 (the default) or q8_0; -ctk works too");
  add_cache_type(app, "--cache-type-v", options.cache_bits.values, "Of cached values; -ctv works too");
  add_weight_type(app, "--quantize", options.quantize, {"q8_0", "q4_k_m"},
                  "Quantise wider weights while loading");
  add_image_budget(app, model.options.image_limits);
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
}

Invocation parse_arguments(std::vector<std::string> arguments) {
  Invocation invocation;
  CLI::App app("Runs vision-language models.", "fovea");
  app.footer(
      R"(Example: fovea run -m HuggingFaceTB/SmolVLM-256M-Instruct --image photo.jpg -p "What is this?")");
  app.option_defaults()->take_last();
  app.require_subcommand(0, 1);
  add_program_flags(app, invocation.offline);
  add_command<RunCommand>(app, "run", "Answer one question", invocation);
  add_command<ChatCommand>(app, "chat", "Hold a conversation in the terminal", invocation);
  add_command<OcrCommand>(app, "ocr", "Turn documents into text", invocation);
  add_command<ServeCommand>(app, "serve", "Serve the OpenAI and llama-server APIs", invocation);
  add_command<InspectCommand>(app, "inspect", "Show what a model sees of an image", invocation);
  add_command<PullCommand>(app, "pull", "Download a model and print its path", invocation);
  add_command<ConvertCommand>(app, "convert", "Write a model as GGUF files", invocation);
  add_command<BenchCommand>(app, "bench", "Measure the machine, a model and its peers", invocation);

  respell_flags(app, arguments);
  std::ranges::reverse(arguments);  // CLI11 takes them from the back
  try {
    app.parse(arguments);
  } catch (const VersionRequested&) {
    return {PrintCommand{fmt::format("fovea {}\n", version())}};
  } catch (const DevicesRequested&) {
    return {ListDevicesCommand{}};
  } catch (const CLI::CallForHelp&) {
    return {PrintCommand{app.help()}};
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  if (app.get_subcommands().empty())
    throw UsageError("name a command: run, chat, ocr, serve, inspect, pull, convert or bench");
  return invocation;
}

}  // namespace fovea::cli
