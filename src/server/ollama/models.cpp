// Ollama's routes that describe the server and its models.

#include <fmt/core.h>

#include "base/hash.h"
#include "fovea/system.h"
#include "server/common/endpoints.h"
#include "server/ollama/ollama.h"

namespace fovea::server {
namespace {

// Clients choose their features by it, so it is that of an Ollama with the same routes.
constexpr const char* kOllamaVersion = "0.14.0";
constexpr std::chrono::years kNeverExpires{100};

/// Clients add the tag to a name that has none before they look it up.
std::string tagged_name(const ModelCard& model) {
  return model.id.find(':') == std::string::npos ? model.id + ":latest" : model.id;
}

std::string parameter_size(std::int64_t count) {
  const auto value = static_cast<double>(count);
  if (count == 0) return "";
  return value >= 1e9 ? fmt::format("{:.1f}B", value / 1e9) : fmt::format("{:.2f}M", value / 1e6);
}

Json ollama_details(const ModelCard& model) {
  return Json::object({{"parent_model", ""},
                       {"format", model.format},
                       {"family", model.family},
                       {"families", Json::array({model.family})},
                       {"parameter_size", parameter_size(model.parameters)},
                       {"quantization_level", model.quant}});
}

/// Clients only compare digests, so no weights are read for one.
Json ollama_entry(const ModelCard& model, std::uint64_t bytes) {
  const std::string identity = fmt::format("{} {} {}", model.id, model.file_bytes, model.parameters);
  return Json::object({{"name", tagged_name(model)},
                       {"model", tagged_name(model)},
                       {"size", bytes},
                       {"digest", Hasher().add(identity).finish()},
                       {"details", ollama_details(model)}});
}

const std::string& template_of(const ServedModel& model) {
  return model.info ? model.info->chat_template : model.stored_template;
}

Json ollama_capabilities(const ServedModel& model) {
  Json list = Json::array({"completion"});
  if (model.reads_images) list.push("vision");
  if (!model.is_document_model) list.push("tools");
  if (can_think(template_of(model))) list.push("thinking");
  return list;
}

/// Under GGUF's keys.
Json ollama_model_info(const ServedModel& model) {
  Json facts = Json::object({{"general.architecture", model.family},
                             {"general.basename", model.id},
                             {"general.parameter_count", model.parameters}});
  facts.add(model.family + ".context_length", model.info ? model.info->context : model.trained_context);
  if (!model.info) return facts;
  return facts.add(model.family + ".embedding_length", model.info->embedding_width)
      .add(model.family + ".block_count", model.info->layers)
      .add(model.family + ".vocab_size", model.info->vocabulary_size);
}

}  // namespace

void get_ollama_tags(RouterCall& call) {
  Json models = Json::array();
  for (const ServedModel& model : call.router.models())
    models.push(ollama_entry(model, model.file_bytes).add("modified_at", timestamp_json(model.modified)));
  call.reply(Json::object({{"models", models}}));
}

void get_ollama_ps(RouterCall& call) {
  const std::chrono::system_clock::time_point never = std::chrono::system_clock::now() + kNeverExpires;
  Json models = Json::array();
  for (const ServedModel& model : call.router.models()) {
    if (!model.info) continue;
    models.push(ollama_entry(model, model.memory_bytes)
                    .add("size_vram", model.memory_bytes * model.info->gpu_layers / (model.info->layers + 1))
                    .add("context_length", model.info->context)
                    .add("expires_at", timestamp_json(model.expires.value_or(never))));
  }
  call.reply(Json::object({{"models", models}}));
}

void post_ollama_show(RouterCall& call) {
  const ServedModel model = call.router.find(read_ollama_choice(call.body()));
  call.reply(Json::object({{"modelfile", ""},
                           {"parameters", ""},
                           {"template", template_of(model)},
                           {"details", ollama_details(model)},
                           {"model_info", ollama_model_info(model)},
                           {"capabilities", ollama_capabilities(model)},
                           {"modified_at", timestamp_json(model.modified)}}));
}

void get_ollama_version(RouterCall& call) {
  call.reply(Json::object({{"version", kOllamaVersion}, {"fovea", version()}}));
}

// Many programs pull their model each time that they start.
void post_ollama_pull(RouterCall& call) {
  ModelChoice choice = read_ollama_choice(call.body());
  const RouterOptions* options = call.router.options();
  try {
    call.router.find(choice);
    call.exchange.set_header("Fovea-Notice",
                             "nothing is downloaded: the server answers to that name already");
  } catch (const ApiError& error) {
    if (options == nullptr || !options->allows_downloads) {
      if (error.status != 404) throw;
      throw ApiError(404, "model not found, and a request may not download it: run fovea pull on the server");
    }
    // This also resumes an unfinished download, which `find` refuses with a 400.
    choice.autoload = true;
    call.router.acquire(choice, call.exchange.stop());
  }
  call.reply(Json::object({{"status", "success"}}));
}

void refuse_ollama_management(std::string_view path) {
  if (path == "/api/create" || path == "/api/copy" || path == "/api/delete" || path == "/api/push" ||
      path.starts_with("/api/blobs/")) {
    throw ApiError(501,
                   "a request cannot create, copy, delete or push a model: the server's models are those "
                   "that fovea pull has downloaded, and those under --models-dir");
  }
}

}  // namespace fovea::server
