// fovea's side of tools/parity.py: reads the questions as JSON and writes what fovea makes of them.

#include <iostream>
#include <nlohmann/json.hpp>
#include <optional>

#include "answers.h"
#include "clips.h"
#include "fovea/fovea.h"
#include "pictures.h"

namespace fovea::parity {
namespace {

using nlohmann::json;

Prompt read_prompt(const json& messages, const json& picture_files) {
  Prompt prompt;
  for (const json& message : messages) {
    std::vector<Part> parts;
    for (const json& part : message.at("parts")) {
      if (part.contains("text")) {
        parts.emplace_back(part.at("text").get<std::string>());
      } else if (part.contains("video")) {
        parts.emplace_back(read_clip(part.at("video"), picture_files));
      } else {
        const json& file = picture_files.at(part.at("image").get<std::string>());
        parts.emplace_back(Image::from_file(file.get<std::string>()));
      }
    }
    prompt.messages.push_back({message.at("role").get<std::string>(), std::move(parts)});
  }
  return prompt;
}

bool refuses(const Model& model, const Prompt& prompt) {
  try {
    model.prompt_tokens(prompt);
    return false;
  } catch (const Error&) {
    return true;
  }
}

json force_case(Model& model, const Prompt& prompt, const json& question) {
  const StepIds step_ids = question.at("steps");
  const int offset = question.at("position_offset");
  return offset == 0 ? force_answer(model, prompt, step_ids)
                     : force_moved_answer(model, prompt, step_ids, offset);
}

ModelOptions read_options(const json& request) {
  ModelOptions options;
  options.projector = request.value("projector", "");
  options.quantize = request.value("quantize", "");
  options.precision = request.value("precision", "exact") == "fast" ? Precision::fast : Precision::exact;
  options.cache_bits = {.keys = request.value("key_bits", 16), .values = request.value("value_bits", 16)};
  for (const json& adapter : request.value("adapters", json::array()))
    options.adapters.push_back({adapter.at(0).get<std::string>(), adapter.at(1).get<float>()});
  return options;
}

Model load_with_batch_rows(const std::string& model_name, ModelOptions options, int batch_rows) {
  options.batch_rows = batch_rows;
  return Model::load(model_name, options);
}

json answer(const std::string& model_name, const json& request) {
  const ModelOptions options = read_options(request);
  Model model = Model::load(model_name, options);
  std::optional<Preprocessor> preprocessor;
  if (request.at("sees_images")) preprocessor = Preprocessor::load(model_name, options);

  json cases = json::object();
  Prompt prompt;
  for (const auto& [name, question] : request.at("cases").items()) {
    prompt = read_prompt(question.at("messages"), request.at("pictures"));
    std::optional<Model> own_model;
    if (const int rows = question.at("batch_rows"); rows != 0)
      own_model = load_with_batch_rows(model_name, options, rows);
    cases[name] = {{"messages", question.at("messages")},
                   {"prompt_ids", model.prompt_tokens(prompt)},
                   {"tiles", preprocessor ? tile_digests(*preprocessor, prompt) : std::vector<std::string>{}},
                   {"frames", sampled_frames(model, prompt)},
                   {"steps", force_case(own_model ? *own_model : model, prompt, question)}};
  }

  // Any prompt would do, and the last one is still cached.
  json stops = json::array();
  for (const TokenId token : request.at("added_tokens")) {
    stops.push_back({token, ends_answer(model, prompt, token) ? 1 : 0});
  }

  json refused = json::object();
  for (const auto& [name, messages] : request.at("doubtful").items()) {
    if (refuses(model, read_prompt(messages, request.at("pictures")))) refused[name] = messages;
  }

  json plans = json::array();
  json clip_plans = json::array();
  if (preprocessor) {
    for (const json& numbers : request.at("clips")) clip_plans.push_back(plan_clip(*preprocessor, numbers));
    for (const json& sides : request.at("sizes"))
      plans.push_back(plan(*preprocessor, {sides.at(0), sides.at(1)}));
  }
  return {
      {"cases", cases}, {"refused", refused}, {"stops", stops}, {"plans", plans}, {"clip_plans", clip_plans}};
}

json measure(const std::string& model_name, const json& request) {
  const Preprocessor preprocessor = Preprocessor::load(model_name);
  ImageBudget budget;
  if (const json& limit = request.at("max_tokens"); !limit.is_null()) budget.max_tokens = limit.get<int>();
  json results = json::array();
  for (const json& sides : request.at("sizes"))
    results.push_back(measure_black_picture(preprocessor, {sides.at(0), sides.at(1)}, budget));
  return results;
}

}  // namespace
}  // namespace fovea::parity

int main(int argc, char** argv) {
  const std::string_view command = argc == 3 ? argv[1] : "";
  if (command != "answer" && command != "measure") {
    std::cerr << "usage: fovea_parity answer|measure MODEL < request.json (tools/parity.py runs it)\n";
    return 2;
  }
  try {
    const auto run = command == "answer" ? fovea::parity::answer : fovea::parity::measure;
    std::cout << run(argv[2], nlohmann::json::parse(std::cin)) << '\n';
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
