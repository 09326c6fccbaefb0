#include "models/gguf/reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "base/strings.h"
#include "checkpoint/stacked_experts.h"
#include "models/gguf/pair_weights.h"
#include "models/gguf/text_keys.h"

namespace fovea::gguf {
namespace {

struct LayoutCandidate {
  const Family* family;
  ModelLayout layout;
};

bool is_projector(const File& file) {
  return file.metadata.get<std::string>("general.architecture") == "clip";
}

void require_known_keys(const Metadata& metadata) {
  // Such weights are stored rotated, and give nonsense unless their inputs are rotated too.
  for (const auto& [key, value] : metadata.values()) {
    if (key.starts_with("prism.hadamard."))
      metadata.reject(key, "is set, but rotated weights are not supported");
  }
  if (const int version = metadata.get(kLayoutVersionKey, kLayoutVersion); version > kLayoutVersion) {
    metadata.reject(kLayoutVersionKey, fmt::format("is {}, and this fovea reads up to {}; update fovea",
                                                   version, kLayoutVersion));
  }
}

void require_roles(const Pair& pair) {
  const std::string& text = pair.text.metadata.file();
  if (pair.text.metadata.get<std::string>("general.type", "") == "adapter")
    fail({remedy::set(Setting::adapters, text)}, "{} is an adapter, which goes with its base model", text);
  if (is_projector(pair.text)) {
    if (pair.projector && !is_projector(*pair.projector))
      fail("the two files are swapped: {} is the model, and {} its projector",
           pair.projector->metadata.file(), text);
    fail({remedy::set(Setting::projector, text)}, "{} is a projector, which goes with the model's text file",
         text);
  }
  const auto is_of_tower = [](const std::string& name) { return name.starts_with("v."); };
  if (std::ranges::any_of(pair.text.tensors->names(), is_of_tower)) {
    fail(
        "{} has its vision tower inside, as Ollama's files do; use a text file and an mmproj made for "
        "llama.cpp",
        text);
  }
  require_known_keys(pair.text.metadata);
  if (!pair.projector) return;

  const Metadata& projector = pair.projector->metadata;
  if (!is_projector(*pair.projector))
    fail("{} is a text model, not a projector, which is the model's mmproj file", projector.file());
  require_known_keys(projector);
  if (!projector.get("clip.has_vision_encoder", true))
    fail("{} has no vision encoder, and audio is not supported", projector.file());
}

std::vector<LayoutCandidate> all_candidates() {
  std::vector<LayoutCandidate> candidates;
  for (const Family* family : all_families()) {
    for (ModelLayout& layout : family->gguf_layouts()) candidates.push_back({family, std::move(layout)});
  }
  return candidates;
}

bool has_architecture(const ModelLayout& layout, const Pair& pair) {
  return std::ranges::count(layout.architectures, pair.architecture()) > 0;
}

void require_known_architecture(const std::vector<LayoutCandidate>& candidates, const Pair& pair) {
  std::set<std::string_view> known;
  for (const LayoutCandidate& candidate : candidates)
    known.insert(candidate.layout.architectures.begin(), candidate.layout.architectures.end());
  if (known.contains(pair.architecture())) return;
  fail("{}: the architecture '{}' is not supported; fovea runs {}", pair.text.metadata.file(),
       printable(pair.architecture()), fmt::join(known, ", "));
}

/// Of several that fit, the one that fovea wrote the file from, or else one that claims it.
LayoutCandidate choose_for_text(const std::vector<LayoutCandidate>& candidates, const Pair& pair) {
  const auto written = pair.text.metadata.get<std::string>(kModelTypeKey, "");
  const auto rank = [&](const LayoutCandidate& candidate) {
    const ModelLayout& layout = candidate.layout;
    if (!has_architecture(layout, pair)) return 0;
    if (!layout.projector_type.empty()) return layout.without_projector != nullptr ? 1 : 0;
    if (layout.model_type == written) return 3;
    if (layout.claims == nullptr) return 1;
    return layout.claims(pair) ? 2 : 0;
  };
  LayoutCandidate best = std::ranges::max(candidates, {}, rank);
  if (best.layout.without_projector != nullptr) best.family = best.layout.without_projector;
  return best;
}

bool may_take_projector(const std::vector<LayoutCandidate>& candidates, const Pair& pair) {
  return std::ranges::any_of(candidates, [&](const LayoutCandidate& candidate) {
    const ModelLayout& layout = candidate.layout;
    return !layout.projector_type.empty() && has_architecture(layout, pair) &&
           pair.text.metadata.get(kModelTypeKey, std::string(layout.model_type)) == layout.model_type;
  });
}

LayoutCandidate choose_for_projector(const std::vector<LayoutCandidate>& candidates, const Pair& pair) {
  const std::string& path = pair.projector->metadata.file();
  const std::string type = pair.projector_type();
  std::set<std::string_view> known;
  std::vector<std::string_view> needed;
  for (const LayoutCandidate& candidate : candidates) {
    const ModelLayout& layout = candidate.layout;
    if (layout.projector_type.empty()) continue;
    known.insert(layout.projector_type);
    if (layout.claims != nullptr ? !layout.claims(pair) : layout.projector_type != type) continue;
    if (has_architecture(layout, pair)) return candidate;
    needed.push_back(layout.architectures.front());
  }
  if (!needed.empty()) {
    fail("{} is from another model: a projector of type {} needs the architecture {}, and {} has {}", path,
         type, fmt::join(needed, " or "), pair.text.metadata.file(), pair.architecture());
  }
  fail("{}: the projector type '{}' is not supported; fovea runs {}", path, printable(type),
       fmt::join(known, ", "));
}

void require_one_model(const GgufReader& text, const GgufReader& projector) {
  const std::string& path = projector.file.metadata.file();
  const int given = projector.dimension(std::string(text.layout.output_tensor), text.layout.output_axis);
  if (const int width = text.size("@.embedding_length"); given != width) {
    fail("{} is from another model: it gives embeddings of {} values, and {} takes {}", path, given,
         text.file.metadata.file(), width);
  }
  const auto written = text.get<std::string>(kModelTypeKey, text.layout.model_type);
  if (written != text.layout.model_type) {
    fail("{} is from another model: it is for {}, and {} was converted from {}", path, text.layout.model_type,
         text.file.metadata.file(), printable(written));
  }
}

/// Converters differ in case and punctuation, and some add a word.
bool are_alike(std::string_view first, std::string_view second) {
  const auto plain = [](std::string_view name) {
    std::string letters = lower_case(name);
    std::erase_if(letters, [](char c) { return c == ' ' || c == '-' || c == '_' || c == '.'; });
    return letters;
  };
  return plain(first).find(plain(second)) != std::string::npos ||
         plain(second).find(plain(first)) != std::string::npos;
}

/// Two models of one design and width differ only in name. A fine-tune may well use its base's projector, so
/// one that the user or the publisher chose gets only a warning.
std::vector<std::string> compare_names(const GgufPaths& paths, const Pair& pair) {
  if (!pair.projector) return {};
  const auto text = pair.text.metadata.get<std::string>("general.name", "");
  const auto projector = pair.projector->metadata.get<std::string>("general.name", "");
  if (text.empty() || projector.empty() || text == projector) return {};
  const std::string doubt =
      fmt::format("the projector may be from another model: it was made for '{}', and the model is '{}'",
                  printable(projector), printable(text));
  if (paths.is_projector_guessed && !are_alike(text, projector))
    fail({remedy::set(Setting::projector, paths.projector.string()), remedy::unset(Setting::finds_projector)},
         "{}", doubt);
  return {doubt};
}

}  // namespace

Pair open_pair(const GgufPaths& paths, const FileStore& files) {
  Pair pair{open(paths.model, files)};
  if (!paths.projector.empty()) pair.projector = open(paths.projector, files);
  return pair;
}

Checkpoint read_pair(const GgufPaths& paths, const Pair& pair) {
  require_roles(pair);
  const std::vector<LayoutCandidate> candidates = all_candidates();
  require_known_architecture(candidates, pair);
  const auto [family, layout] =
      pair.projector ? choose_for_projector(candidates, pair) : choose_for_text(candidates, pair);

  const std::string& path = pair.text.metadata.file();
  const std::string both =
      pair.projector ? fmt::format("{} with {}", path, pair.projector->metadata.file()) : path;
  GgufVocabulary vocabulary = read_vocabulary(pair.text.metadata);
  Config config = Config::from_json(layout.implied_config, both);
  Config image_settings = Config::from_json("{}", paths.projector.string());
  Config video_settings = image_settings;
  Config generation = Config::from_json("{}", path);
  config.set("model_type", std::string(layout.model_type));

  GgufReader text{layout, pair, pair.text, vocabulary, config, image_settings, generation, video_settings};
  text.read_keys(layout.text);
  const Config tokenizer_settings = read_text_settings(text);
  if (pair.projector) {
    GgufReader projector{layout, pair,           *pair.projector, vocabulary,
                         config, image_settings, generation,      video_settings};
    require_one_model(text, projector);
    projector.read_keys(layout.projector);
  }

  // A vision model's template may count on its format for the start token, and that is gone with the
  // projector.
  const auto written = text.get<std::string>(kModelTypeKey, "");
  const bool is_as_written = written == layout.model_type;
  return {.family = family,
          .folder = ModelFolder::in_memory(paths.model,
                                           {{"config.json", config},
                                            {"preprocessor_config.json", image_settings},
                                            {"video_preprocessor_config.json", video_settings},
                                            {"generation_config.json", generation},
                                            {"tokenizer_config.json", tokenizer_settings}},
                                           is_as_written),
          .weights = with_stacked_experts(pair_weights(pair, layout, config)),
          .vocabulary = std::move(vocabulary),
          .may_take_projector = !pair.projector && may_take_projector(candidates, pair),
          .warnings = compare_names(paths, pair),
          .stored_name = pair.text.metadata.get<std::string>("general.name", "")};
}

}  // namespace fovea::gguf
