#include "cli/arguments.h"
#include "cli/flag_groups.h"
#include "cli/llama_flags.h"

namespace fovea::cli {
namespace {

using Words = std::vector<std::string>;

CLI::Option* add_words(CLI::App& app, const char* names, Words& words, const char* help) {
  const auto store = [&words, names](const Words& lists) { words = parse_words(names, lists); };
  return app.add_option_function<Words>(names, store, help)
      ->allow_extra_args(false)
      ->take_all()
      ->type_name("A,B");
}

void add_model_flags(CLI::App& app, ServeCommand& serve) {
  ModelOptions& options = serve.model.options;
  CLI::Option* model = add_model_source(app, serve.model);
  // A script's unset variable must not open every model to the clients.
  model->each([](const std::string& name) {
    if (name.empty()) throw UsageError("--model is empty; leave it out to serve every model");
  });
  add_words(app, "-a,--alias", serve.api.aliases, "The model's ids (default: its name)")->needs(model);
  app.add_option("--hf-token", options.download.token, "For gated and private models");
  add_model_settings(app, serve.model);
  app.get_option("--device")->transform([](std::string name) { return name == "none" ? "cpu" : name; });
  add_number(app, "--ubatch-size", serve.micro_batch_rows, 1, kAnyCount, "Replaces -b; -ub works too");
  add_video_budget(app, options.video_limits);
  add_chat_template(app, serve.model);
  app.add_option("--chat-template-kwargs", serve.api.template_variables, "More variables for the template")
      ->type_name("JSON");
  add_ocr_convention(app, serve.model)->needs(model);
}

void add_router_flags(CLI::App& app, ServeCommand& serve) {
  server::RouterOptions& router = serve.router;
  app.option_defaults()->group("Several models, without -m");
  app.add_option("--models-dir", router.folder, "Serve this folder's models beside the cached ones")
      ->type_name("DIR")
      ->excludes("--model");
  const auto store_idle = [&router](int count) { router.idle_time = std::chrono::seconds(count); };
  for (CLI::Option* option :
       {add_number(app, "--models-max", router.max_models, 0, kAnyCount,
                   "Models loaded at once; 0 is any number (default: 4)"),
        add_number_function(app, "--sleep-idle-seconds", store_idle, -1, kMostSeconds,
                            "Unload a model that is idle this long; -1 is never (default: 300)")
            ->type_name("SECONDS"),
        app.add_flag("--models-autoload,!--no-models-autoload", router.autoloads,
                     "Load the model that a request names (default: on)"),
        app.add_flag("--models-allow-download", router.allows_downloads,
                     "Let a request download a model from the Hub"),
        app.add_flag("--models-allow-paths", router.allows_paths,
                     "Let a request name a model by its path")}) {
    option->each([&serve, option](const std::string&) {
      serve.router_flags.insert("--" + option->get_lnames().front());
    });
  }
  add_mebibytes(app, "--models-memory", router.memory_bytes, 1,
                "For their weights and KV caches (default: 3/4 of the memory)");
  app.get_option("--models-memory")->excludes("--model");
}

void add_memory_flags(CLI::App& app, ServeCommand& serve) {
  ModelOptions& options = serve.model.options;
  app.option_defaults()->group("Memory and caches");
  add_number(app, "--kv-tokens", options.kv_tokens, 0, kAnyCount,
             "KV cache size, for all running requests together");
  add_mebibytes(app, "--cache-ram", options.prefix_cache_bytes, -1, "The prefix cache (default: 8192)");
  add_mebibytes(app, "--tile-cache-ram", options.tile_cache_bytes, -1, "For encoded tiles (default: 512)");
  const auto store_clips = [&options](int count) {
    options.video_cache_bytes = std::size_t{1 << 20} * (count < 0 ? kMostMebibytes : count);
  };
  add_number_function(app, "--video-cache-ram", store_clips, -1, kMostMebibytes,
                      "For encoded clips (default: as for tiles, and at least one clip)")
      ->type_name("MiB");
  app.add_flag("--cache-prompt,!--no-cache-prompt", serve.api.defaults.use_cache, "Use them (default: on)");
  app.add_flag("--context-shift,!--no-context-shift", serve.api.defaults.context_shift,
               "Drop a chat's oldest turns when the context is full");
}

void add_access_flags(CLI::App& app, ServeCommand& serve) {
  server::ServerOptions& options = serve.server;
  app.option_defaults()->group("Address and access");
  app.add_option("--host", options.http.host, "An address, or a Unix socket NAME.sock (default: 127.0.0.1)");
  add_number(app, "--port", options.http.port, 0, 65535, "0 takes a free one (default: 8080)");
  app.add_option("--api-prefix", options.access.path_prefix, "Put before every route")->type_name("/PATH");
  add_words(app, "--api-key", options.access.keys, "Keys, of which a client needs one");
  add_path(app, "--api-key-file", serve.key_file, "One key a line");
  add_words(app, "--cors-origins", options.access.origins, "Origins whose pages may call; * is any");
  add_words(app, "--allowed-hosts", options.access.hosts, "More names for a keyless server; * is any");
  app.add_flag("--webui,--ui,!--no-webui,!--no-ui", options.web_page, "Serve the web page (default: on)");
  app.add_flag("--log,!--log-disable", options.log, "Log each request (default: on)");
}

void add_media_flags(CLI::App& app, server::ApiOptions& api) {
  app.option_defaults()->group("Images and videos");
  app.add_option("--media-path", api.media.folder, "Allow file:// URLs under this folder")->type_name("DIR");
  add_words(app, "--allowed-media-domains", api.media.allowed_hosts, "Fetch from these hosts only")
      ->allow_extra_args();
  app.add_flag("--media-allow-private-urls", api.media.allow_private_addresses,
               "Fetch from local and private addresses too");
  app.add_option("--media-marker", api.media_marker, "An image's place in a raw prompt (default: random)");
}

void add_limit_flags(CLI::App& app, server::HttpOptions& http, server::ApiOptions& api) {
  app.option_defaults()->group("Limits");
  const auto store_parallel = [&api](int count) {
    if (count == 0) throw UsageError("--parallel cannot be 0");
    if (count > 0) api.parallel = count;
  };
  add_number_function(app, "--parallel", store_parallel, -1, kMostParallel,
                      "Running requests (default: 16); -np works too");
  add_number(app, "--max-queue", api.max_queue, 0, kAnyCount, "Requests that wait (default: 128)");
  add_number(app, "--max-connections", http.max_connections, 1, kAnyCount, "Open connections (default: 512)");
  add_number(app, "--max-images", api.max_images, 0, kAnyCount,
             "Images in a request (default: 256; 1024 with --context-shift)");
  add_number(app, "--max-videos", api.max_videos, 0, kAnyCount,
             "Videos in a request (default: 16; 64 with --context-shift)");
  add_number(app, "--max-pages", api.max_pages, 1, kAnyCount, "Pages that /v1/ocr reads (default: 2000)");
  add_mebibytes(app, "--max-body-size", http.max_body_bytes, 1, "One request's body (default: 100)");
  add_mebibytes(app, "--max-total-body-size", http.max_total_body_bytes, 1, "All at once (default: 1024)");
  add_mebibytes(app, "--max-download-size", api.media.max_bytes, 1, "What a URL names (default: 100)");
  add_seconds(app, "--download-timeout", api.media.timeout, 1,
              "For an image's or a video's URL (default: 60)");
  add_seconds(app, "--timeout", http.timeout, 1, "For a client's silence (default: 60)");
}

void add_route_flags(CLI::App& app, server::ApiOptions& api) {
  app.option_defaults()->group("Routes");
  app.add_flag("--embeddings,--embedding", api.embeddings, "Serve embeddings");
  add_choice(
      app, "--pooling", api.pooling,
      {{"none", Pooling::none}, {"mean", Pooling::mean}, {"cls", Pooling::first}, {"last", Pooling::last}},
      "Of embeddings (default: mean)");
  app.add_flag("--metrics", api.metrics, "Serve /metrics");
  app.add_flag("--slots,!--no-slots", api.slots, "Serve /slots (default: on)");
  app.add_flag("--prefill-assistant,!--no-prefill-assistant", api.prefill_assistant,
               "Continue a final assistant message (default: on)");
  add_seconds(app, "--sse-ping-interval", api.ping, -1,
              "Comment in a silent stream; 0 is never (default: 30)");
}

void add_foreign_flags(CLI::App& app, Words& notices) {
  app.option_defaults()->group("");  // hidden from the help
  for (const ForeignFlag& flag : foreign_flags()) {
    const auto take = [&flag, &notices](const std::string& value) {
      notices.push_back(notice_for(flag, value));
    };
    if (flag.form == ForeignFlag::Form::no_value) {
      const auto take_switch = [take](std::int64_t sign) { take(sign > 0 ? "true" : "false"); };
      app.add_flag_function(flag.names, take_switch)->take_last();
    } else {
      CLI::Option* option = app.add_option_function<std::string>(flag.names, take);
      if (flag.form == ForeignFlag::Form::optional_value) option->expected(0, 1);
    }
  }
}

void read_variables(CLI::App& app) {
  for (CLI::Option* option : app.get_options()) {
    const std::string& name = option->get_lnames().front();
    if (name == "help" || name == "version" || name == "list-devices") continue;
    option->envname(variable_for(name));
    if (option->get_expected_max() == 0) option->transform(plain_boolean);
  }
}

}  // namespace

void describe(CLI::App& app, ServeCommand& serve) {
  add_model_flags(app, serve);
  add_router_flags(app, serve);
  add_access_flags(app, serve);
  add_memory_flags(app, serve);
  add_media_flags(app, serve.api);
  add_limit_flags(app, serve.server.http, serve.api);
  add_route_flags(app, serve.api);
  add_answer_flags(app, serve.answer);
  add_foreign_flags(app, serve.notices);
  app.footer(
      "Example:\n  fovea serve -m HuggingFaceTB/SmolVLM-256M-Instruct --port 8080\n\n"
      "Each flag is also a variable, as in llama-server: --ctx-size is LLAMA_ARG_CTX_SIZE.\n"
      "llama-server's other flags are ignored with a notice, or refused if that would change results.");
  // Only now, since CLI11 reads the variables even of commands that were not named.
  app.preparse_callback([&app](std::size_t) { read_variables(app); });
}

}  // namespace fovea::cli
