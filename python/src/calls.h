#pragma once

// The package's calls. A `body` is the call's keyword arguments as a JSON object, in which the URL
// attachment:N stands for `files[N]`.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "channel.h"
#include "fovea/model.h"
#include "server/options.h"

namespace fovea::python {

struct LoadedModel {
  Model model;
  server::ApiOptions options;
};

LoadedModel load(const std::filesystem::path& name, const std::string& body, Channel& channel);
Json info_json(const ModelInfo& info);

/// If the body asks for a stream, the text also comes in "item" events.
Json chat(const LoadedModel& loaded, const std::string& body, const std::vector<File>& files,
          Channel& channel);

/// Asks about each of the channel's files, and posts an "item" for each.
Json map(const LoadedModel& loaded, const std::string& body, Channel& channel);

/// The reply of /v1/embeddings.
Json embed(LoadedModel loaded, const std::string& body, const std::vector<File>& files, Channel& channel);

/// `model` is called only if a page needs it.
Json ocr(File file, const std::function<Model()>& model, const std::string& body, Channel& channel);

}  // namespace fovea::python
