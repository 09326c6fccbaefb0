#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "base/strings.h"
#include "cli/answer.h"
#include "cli/commands.h"
#include "cli/files.h"
#include "cli/loading.h"
#include "fovea/types/error.h"
#include "server/common/reply/parts.h"
#include "server/common/request/settings.h"
#include "server/server.h"

namespace fovea::cli {
namespace {

constexpr std::int64_t kFewestTokensEach = 512;

std::vector<std::string> read_keys(const std::string& path) {
  std::vector<std::string> keys;
  std::istringstream lines(read_text(path));
  for (std::string line; std::getline(lines, line);) {
    const std::string_view key = trimmed(line);
    if (!key.empty() && !key.starts_with('#')) keys.emplace_back(key);
  }
  if (keys.empty()) throw Error(input_name(path) + " holds no API key");
  return keys;
}

server::ServerOptions server_options(const ServeCommand& serve) {
  server::ServerOptions options = serve.server;
  if (!serve.key_file.empty()) {
    std::ranges::move(read_keys(serve.key_file), std::back_inserter(options.access.keys));
  }
  while (options.access.path_prefix.ends_with('/')) options.access.path_prefix.pop_back();
  return options;
}

ModelFlags model_flags(const ServeCommand& serve) {
  ModelFlags model = serve.model;
  ModelOptions& options = model.options;
  options.batch_rows = serve.micro_batch_rows.value_or(options.batch_rows);
  if (const char* mirror = std::getenv("MODEL_ENDPOINT")) options.download.endpoint = mirror;
  if (options.kv_tokens == 0 && options.context > 0) {
    const std::int64_t for_all = kFewestTokensEach * serve.api.parallel;
    options.kv_tokens = std::max(options.context, static_cast<int>(for_all));
  }
  return model;
}

/// A file's or a folder's own name, or a Hub name. Anyone may read it, so it holds no path.
std::string model_id(const std::string& model) {
  std::error_code absent;
  if (!std::filesystem::exists(model, absent)) return model;
  const std::filesystem::path path = std::filesystem::absolute(model).lexically_normal();
  return (path.has_filename() ? path : path.parent_path()).filename();
}

server::ApiOptions api_options(const ServeCommand& serve) {
  server::ApiOptions api = serve.api;
  api.model_path = serve.model.name;
  if (api.aliases.empty()) api.aliases = {model_id(serve.model.name)};
  if (api.media_marker.empty()) api.media_marker = server::random_id("<__media_") + "__>";
  api.defaults.grammar = compile_grammar(serve.answer.grammar);
  api.thinks = serve.answer.thinks;
  api.effort = serve.answer.effort;
  api.has_temperature_flag = serve.answer.sampling.temperature.has_value();
  return api;
}

}  // namespace

void execute(const ServeCommand& serve) {
  const server::ServerOptions options = server_options(serve);
  const ModelFlags model = model_flags(serve);
  server::ApiOptions api = api_options(serve);
  const auto defaults_with = [&serve, common = api.defaults](const Sampling& own) {
    GenerationOptions defaults = common;
    defaults.sampling = own;
    return generation_options(serve.answer, defaults);
  };

  Reporter reporter;
  for (const std::string& notice : serve.notices) reporter.note(notice);
  for (const std::string& flag : serve.router_flags) {
    if (!model.name.empty()) reporter.note(flag + " has no effect with -m");
  }
  reporter.release();
  server::serve(options, [&](const std::stop_token& stop) {
    if (model.name.empty()) {
      server::RouterOptions router = serve.router;
      router.model = model.options;
      router.defaults = defaults_with;
      return server::make_router_routes(router, api);
    }
    const Model loaded = load_model(model, reporter, stop).model;
    api.defaults = defaults_with(server::default_sampling(loaded));
    return server::make_routes(loaded, api);
  });
}

}  // namespace fovea::cli
