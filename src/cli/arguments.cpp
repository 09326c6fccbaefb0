#include "cli/arguments.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "cli/files.h"
#include "cli/flag_checks.h"
#include "cli/flag_groups.h"
#include "cli/help/outline.h"
#include "cli/shorthand.h"
#include "cli/spelling.h"
#include "cli/suggestions.h"
#include "fovea/system.h"

namespace fovea::cli {
namespace {

// Thrown by a flag that is a whole request, so that the flags which a command requires may be absent.
struct TextRequested : std::exception {
  explicit TextRequested(std::string requested) : text(std::move(requested)) {}

  std::string text;
};
struct DevicesRequested : std::exception {};

void add_program_flags(CLI::App& app, bool& offline) {
  const auto show_version = [] { throw TextRequested(fmt::format("fovea {}\n", version())); };
  const auto show_devices = [] { throw DevicesRequested(); };
  app.add_flag_callback("--version", show_version, "Print the version");
  app.add_flag_callback("--list-devices", show_devices, "List the names that --device accepts");
  app.add_flag("--offline", offline, "Use cached models only");
}

void add_description_flags(CLI::App& app) {
  const auto add = [&app](const char* name, std::string (*write)(const Outline&), const char* help) {
    app.add_flag_callback(
        name, [&app, write] { throw TextRequested(write(outline_of(app))); }, help);
  };
  add("--manual", manual_page, "Print the manual page, in roff");
  add("--completion-bash", bash_completions, "Print completions for bash");
  add("--completion-zsh", zsh_completions, "The same for zsh");
  add("--completion-fish", fish_completions, "The same for fish");
}

void add_default_model(CLI::App& app, ModelFlags& model) {
  add_model_source(app, model)->default_str(model.name)->each([&model](const std::string&) {
    model.is_default = false;
  });
}

void describe(CLI::App& app, RunCommand& run) {
  app.footer(
      "Examples:\n  fovea run \"What is this?\" photo.jpg\n"
      "  fovea run \"What happens?\" clip.mp4\n"
      "  fovea run \"Who signed it?\" contract.pdf --pages 3 -m Qwen/Qwen3-VL-2B-Instruct");
  app.add_option("arguments", run.arguments, "The question, in quotes, and any pictures, videos and PDFs")
      ->type_name("FILE_OR_QUESTION")
      ->take_all()
      ->transform(
          [](const std::string& text) { return text.substr(text.starts_with(kVerbatimMark) ? 1 : 0); });
  add_default_model(app, run.model);
  CLI::Option* prompt = app.add_option("-p,--prompt", run.prompt, "The question");
  app.add_option("-f,--file", run.prompt_file, "Read the question from a file; - is standard input")
      ->type_name("FILE")
      ->excludes(prompt);
  app.add_option("--prediction", run.prediction_file,
                 "Text that the answer may repeat, which makes it faster")
      ->type_name("FILE");
  add_list(app, "--image", run.images,
           "A picture or a PDF: a file, a URL, or - for standard input; repeatable")
      ->type_name("IMAGE");
  add_list(app, "--video", run.videos, "A video or an animated GIF, given in the same ways; repeatable")
      ->type_name("VIDEO");
  add_pages(app, run.pages, "Of each PDF, such as 1-3,7,10-");
  CLI::Option* system = app.add_option("--system,--system-prompt", run.system, "A system message");
  app.add_flag("--raw", run.raw, "Skip the chat template and read control tokens")->excludes(system);
  CLI::Option* json = app.add_flag("--json", run.json, "Print a chat.completion object");
  add_number(app, "--logprobs", run.logprobs, 0, kAnyCount,
             "With --json, add log-probabilities and the N likeliest")
      ->needs(json);
  add_model_settings(app, run.model);
  add_video_budget(app, run.model.options.video_limits);
  add_chat_template(app, run.model);
  add_answer_flags(app, run.answer);
}

void describe(CLI::App& app, ChatCommand& chat) {
  app.footer("Example:\n  fovea chat photo.jpg --system \"Answer in one sentence.\"");
  app.add_option("files", chat.arguments, "Pictures, videos and PDFs for the first message")
      ->type_name("FILE")
      ->take_all();
  add_default_model(app, chat.model);
  add_list(app, "--image", chat.images,
           "A picture or a PDF for the first message: a file or a URL; repeatable")
      ->type_name("IMAGE");
  add_list(app, "--video", chat.videos, "The same for a video or an animated GIF")->type_name("VIDEO");
  add_pages(app, chat.pages, "Of each PDF, such as 1-3,7,10-");
  app.add_option("--system,--system-prompt", chat.system, "A system message");
  add_model_settings(app, chat.model);
  add_video_budget(app, chat.model.options.video_limits);
  add_chat_template(app, chat.model);
  add_answer_flags(app, chat.answer);
}

void describe(CLI::App& app, OcrCommand& ocr) {
  app.footer("Examples:\n  fovea ocr report.pdf -o report.md\n  fovea ocr scans/ -o text/");
  app.add_option("input", ocr.inputs, "PDFs, TIFFs, pictures and folders of them, or - for standard input")
      ->type_name("FILE_OR_FOLDER")
      ->take_all()
      ->required();
  add_path(app, "-o,--output", ocr.folder,
           "A folder, which gets a file for each input, or for one input a file such as page.md")
      ->type_name("FOLDER_OR_FILE");
  using enum documents::Format;
  add_choice(app, "--format", ocr.format,
             {{"md", md}, {"txt", txt}, {"html", html}, {"json", json}, {"pdf", pdf}},
             "Of the output; pdf is the pages made searchable (default: md, or as -o's file ends)")
      ->each([&ocr](const std::string&) { ocr.has_format = true; });
  add_pages(app, ocr.run.pages, "Of each document, such as 1-3,7,10-");
  add_choice(app, "--step", ocr.step,
             {{"list", OcrStep::list}, {"read", OcrStep::read}, {"report", OcrStep::report}},
             "One part of a run that a scheduler divides");
  add_password(app, ocr.run.open, ocr.password_file);
  app.add_flag("--force", ocr.run.overwrites,
               "Read finished pages again, and replace edited files, keeping copies");
  app.add_option("-p,--prompt", ocr.read.prompt,
                 "What to ask of each page (default: a document model's own)");
  add_number(app, "-n,--n-predict,--predict", ocr.read.max_tokens, 1, kAnyCount,
             "Most tokens for a page or a region (default: 8192)");
  add_number(app, "--parallel", ocr.run.pipeline.parallel, 1, kMostParallel,
             "Pages in flight (default: 8); -np works too");
  add_choice(app, "--text-layer", ocr.read.uses_text_layer, {{"auto", true}, {"never", false}},
             "Take the words from a PDF's own text where it is sound (default: auto)");
  app.add_option("--languages", ocr.read.languages, "Of scans, as Tesseract names them (default: eng)")
      ->type_name("LANG[+LANG]");
  add_choice(app, "--turn", ocr.read.turn,
             {{"auto", std::nullopt}, {"0", 0}, {"90", 90}, {"180", 180}, {"270", 270}},
             "Degrees clockwise that set the pages upright (default: auto)");
  app.add_flag("--straighten,!--no-straighten", ocr.read.straightens,
               "Set pages upright first (default: on)");
  app.add_flag("--loop-guard,!--no-loop-guard", ocr.read.guards_loops,
               "Stop an answer that loops or strays from the page (default: on)");
  add_speculation(app, ocr.read.speculates);
  add_renderer_limits(app, ocr.run.open);
  add_model_source(app, ocr.model)->default_str(ocr.model.name);
  add_model_settings(app, ocr.model);
  add_chat_template(app, ocr.model);
  add_ocr_convention(app, ocr.model);
}

void describe(CLI::App& app, InspectCommand& inspect) {
  app.footer("Example:\n  fovea inspect photo.jpg -m HuggingFaceTB/SmolVLM-256M-Instruct --tiles tiles.png");
  app.add_option("image", inspect.image, "A picture or a video: a file, a URL, or - for standard input")
      ->type_name("IMAGE")
      ->required();
  CLI::Option* model = add_model_source(app, inspect.model);
  app.add_option("--save", inspect.picture_file,
                 "Write the decoded, upright picture, or a video's first frame")
      ->type_name("OUT.png");
  app.add_option("--tiles", inspect.tiles_file, "With -m, draw the model's tiles or frames")
      ->type_name("OUT.png")
      ->needs(model);
  app.add_flag("--json", inspect.json, "Print JSON");
  add_image_budget(app, inspect.image_budget);
  add_video_budget(app, inspect.model.options.video_limits);
}

void describe(CLI::App& app, ListCommand& list) {
  app.footer("Examples:\n  fovea list\n  fovea list --models-dir models/ --all");
  add_path(app, "--models-dir", list.folder, "List this folder's models instead")->type_name("DIR");
  app.add_flag("-a,--all", list.shows_all, "Also those that fovea cannot run, and why");
  app.add_flag("--json", list.json, "Print JSON");
}

void describe(CLI::App& app, PullCommand& pull) {
  app.footer("Example:\n  fovea pull HuggingFaceTB/SmolVLM-256M-Instruct");
  CLI::Option* repository =
      app.add_option("repo", pull.model.name, "A Hub name: OWNER/NAME[:QUANT]")->type_name("NAME");
  CLI::Option* model = add_model_source(app, pull.model);
  model->description("The same, as other commands spell it")->excludes(repository);
  for (CLI::Option* option : app.get_options()) option->remove_needs(model);
  add_adapters(app, pull.model.options);
}

void describe(CLI::App& app, ConvertCommand& convert) {
  app.footer("Example:\n  fovea convert HuggingFaceTB/SmolVLM-256M-Instruct -o models/ --type q8_0");
  CLI::Option* source = app.add_option("source", convert.model, "A folder or a Hub name")->type_name("MODEL");
  add_model_name(app, convert.model, "The same, as other commands spell it")->excludes(source);
  app.add_option("-o,--output", convert.folder, "Where the files go")->type_name("FOLDER")->required();
  add_weight_type(app, "-t,--type,--outtype", convert.options.type, {"f16", "bf16", "q8_0", "q4_k_m"},
                  "The weights' type (default: f16)");
  add_threads(app, "--threads", convert.options.threads);
  app.add_flag("--force", convert.options.overwrites, "Replace files that are there already");
}

void describe(CLI::App& app, BenchCommand& bench) {
  app.footer(
      "Example:\n  fovea bench -m HuggingFaceTB/SmolVLM-256M-Instruct --runs 3\n\nWithout -m, it measures "
      "only the machine.");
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
  add_path(app, "--video", bench.video, "Ask about this clip instead of a picture")
      ->type_name("VIDEO")
      ->needs(model)
      ->excludes("--image", "--size", "--pictures", "--repeat-picture");
  app.add_flag("--json", bench.json, "Print JSON");
  app.add_flag("--tasks", bench.records_tasks, "Time each task instead, and predict the speed-up on -t cores")
      ->needs(model)
      ->excludes("--peer", "--repeat-picture", "--json");
  add_model_settings(app, bench.model);
  add_video_budget(app, bench.model.options.video_limits);
  add_chat_template(app, bench.model);
}

/// Each is read once, since it may be a pipe.
template <typename Flags>
void read_flag_files(Flags& flags) {
  if constexpr (requires { flags.model.template_file; }) {
    ModelFlags& model = flags.model;
    if (!model.template_file.empty()) {
      model.options.chat_template = read_text(model.template_file);
      if (model.options.chat_template.empty()) fail("{} is empty", input_name(model.template_file));
    }
  }
  if constexpr (requires { flags.password_file; }) {
    if (!flags.password_file.empty()) {
      const std::string text = read_text(flags.password_file);
      flags.run.open.password = text.substr(0, text.find('\n'));
    }
  }
}

template <typename Flags>
void add_command(CLI::App& app, const char* name, const char* help, Command& chosen, bool& offline) {
  const auto flags = std::make_shared<Flags>();
  CLI::App& command = *app.add_subcommand(name, help)->group("Commands");
  add_program_flags(command, offline);
  describe(command, *flags);
  command.callback([flags, &chosen, &offline] {
    if constexpr (requires { expand_shorthand(*flags); }) expand_shorthand(*flags);
    check_flags(*flags);
    read_flag_files(*flags);
    if constexpr (std::is_same_v<Flags, ConvertCommand>) {
      flags->options.download.offline = offline;
    } else if constexpr (requires { flags->model; }) {
      flags->model.options.download.offline = offline;
    }
    chosen = *flags;
  });
}

void add_help_command(CLI::App& app, Command& chosen) {
  const std::string names = CLI::detail::join(command_names(app), "|");
  CLI::App& help = *app.add_subcommand("help", "Show a command's flags and an example")->group("Commands");
  help.footer("Example:\n  fovea help ocr");
  const CLI::Option* topic = help.add_option("command", "The command to explain")->type_name(names);
  help.callback([&app, &chosen, topic] {
    chosen = PrintCommand{
        help_text(outline_of(topic->empty() ? app : command_named(app, topic->results().front())))};
  });
}

}  // namespace

Command parse_arguments(std::vector<std::string> arguments) {
  Command chosen;
  bool offline = false;
  CLI::App app("Run vision-language models on your own machine", "fovea");
  app.option_defaults()->take_last();
  app.require_subcommand(0, 1);
  add_program_flags(app, offline);
  add_description_flags(app);
  add_command<RunCommand>(app, "run", "Answer one question", chosen, offline);
  add_command<ChatCommand>(app, "chat", "Hold a conversation in the terminal", chosen, offline);
  add_command<OcrCommand>(app, "ocr", "Turn documents into text", chosen, offline);
  add_command<BatchCommand>(app, "batch", "Ask one question about many pictures", chosen, offline);
  add_command<ServeCommand>(app, "serve", "Serve the OpenAI, Anthropic, Ollama and llama-server APIs", chosen,
                            offline);
  add_command<InspectCommand>(app, "inspect", "Show what a model sees of an image or a video", chosen,
                              offline);
  add_command<ListCommand>(app, "list", "List the cached models and their sizes", chosen, offline);
  add_command<PullCommand>(app, "pull", "Download a model and print its path", chosen, offline);
  add_command<ConvertCommand>(app, "convert", "Write a model as GGUF files", chosen, offline);
  add_command<BenchCommand>(app, "bench", "Measure the machine, a model and its peers", chosen, offline);
  add_help_command(app, chosen);
  app.footer(
      "Examples:\n  fovea run \"What is this?\" photo.jpg\n  fovea ocr report.pdf -o report.md\n  fovea help "
      "ocr");

  respell_arguments(app, arguments);
  std::ranges::reverse(arguments);  // CLI11 takes them from the back
  try {
    app.parse(arguments);
  } catch (const TextRequested& request) {
    return PrintCommand{request.text};
  } catch (const DevicesRequested&) {
    return ListDevicesCommand{};
  } catch (const CLI::CallForHelp&) {
    return PrintCommand{
        help_text(outline_of(app.get_subcommands().empty() ? app : *app.get_subcommands()[0]))};
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  if (app.get_subcommands().empty())
    throw UsageError("name a command: " + as_alternatives(command_names(app)));
  return chosen;
}

}  // namespace fovea::cli
