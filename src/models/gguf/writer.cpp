#include "models/gguf/writer.h"

#include "base/error.h"
#include "models/gguf/survey.h"
#include "models/gguf/tensor_changes.h"
#include "models/gguf/text_keys.h"

namespace fovea::gguf {
namespace {

PlannedFile start_file(const ModelLayout& layout, std::string_view architecture, const std::string& name,
                       FileType file_type) {
  PlannedFile file;
  file.metadata.set("general.architecture", std::string(architecture));
  file.metadata.set("general.type", std::string(architecture == "clip" ? "mmproj" : "model"));
  file.metadata.set("general.name", name);
  file.metadata.set("general.file_type", file_type.number);
  file.metadata.set("general.quantization_version", std::uint32_t{2});
  file.metadata.set(kLayoutVersionKey, std::uint32_t{kLayoutVersion});
  file.metadata.set(kModelTypeKey, std::string(layout.model_type));
  return file;
}

void add_tensor(PlannedPair& pair, const TypeMix& mix, const std::shared_ptr<const Weights>& weights,
                const std::string& name, const Shape& shape) {
  const std::optional<Placement> placement = mix.place(name);
  if (!placement) fail("tensor {} has no place in a GGUF file", name);
  PlannedFile& file = placement->in_projector ? *pair.projector : pair.text;
  const Change change = placement->change;
  const int head = head_size(file.metadata);
  for (int part = 0; part < std::ssize(placement->names); ++part) {
    file.tensors.push_back({placement->names[part], stored_shape(change, shape),
                            mix.type_of(*placement, shape),
                            [=] { return to_stored(change, weights->get(name, shape), part, head); }});
  }
}

}  // namespace

PlannedPair plan_pair(Checkpoint checkpoint, const std::string& name, FileType file_type) {
  if (checkpoint.family->load_tiler != nullptr)
    checkpoint.family->load_tiler(checkpoint.folder);  // for its refusals
  if (checkpoint.family->load_video_tiler != nullptr) checkpoint.family->load_video_tiler(checkpoint.folder);
  const Tokenizer tokenizer = checkpoint.take_tokenizer();
  const std::string chat_template =
      checkpoint.family->load_format(checkpoint.folder, tokenizer, "")->chat_template();
  const NetworkSurvey found = survey(checkpoint);
  const TypeMix mix(file_type, checkpoint);
  const ModelLayout& layout = mix.layout();

  PlannedPair pair{.text = start_file(layout, layout.architectures.front(), name, file_type),
                   .source = checkpoint.weights};
  if (file_type.type == DataType::q4_k) pair.warning = layout.four_bit_warning;
  GgufWriter text{layout, checkpoint.folder, tokenizer, found.decoder, pair.text.metadata, pair.text.tensors};
  text.write_keys(layout.text);
  write_text_keys(text, chat_template);

  if (!layout.projector_type.empty()) {
    PlannedFile& file = pair.projector.emplace(start_file(layout, "clip", name, file_type.of_projector()));
    GgufWriter projector{layout, checkpoint.folder, tokenizer, found.decoder, file.metadata, file.tensors};
    projector.set("clip.has_vision_encoder", true);
    projector.set("clip.projector_type", std::string(layout.projector_type));
    projector.set_count("clip.vision.projection_dim", found.decoder.width());
    projector.write_keys(layout.projector);
  }
  for (const auto& [tensor, shape] : found.tensors) add_tensor(pair, mix, checkpoint.weights, tensor, shape);
  return pair;
}

}  // namespace fovea::gguf
