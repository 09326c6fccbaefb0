#include "models/gguf/pair_weights.h"

#include "base/error.h"
#include "base/files.h"
#include "models/gguf/stacked_matrices.h"
#include "models/gguf/tensor_changes.h"
#include "models/gguf/tensor_names.h"

namespace fovea::gguf {
namespace {

/// Before May 2025, llama.cpp's converter called a tower's first MLP matrix `ffn_down` and its second
/// `ffn_up`.
bool has_swapped_mlp(const File& projector) {
  const auto takes_tower_rows = [&](const std::string& name) {
    if (!projector.tensors->has(name)) return false;
    const Shape shape = projector.tensors->shape(name);
    return shape.size() == 2 && shape[1] == projector.metadata.get("clip.vision.embedding_length", 0);
  };
  return takes_tower_rows("v.blk.0.ffn_down.weight") && !takes_tower_rows("v.blk.0.ffn_up.weight");
}

std::string with_mlp_swapped(std::string name) {
  constexpr std::string_view kUp = ".ffn_up.";
  constexpr std::string_view kDown = ".ffn_down.";
  if (const std::size_t at = name.find(kUp); at != name.npos) return name.replace(at, kUp.size(), kDown);
  if (const std::size_t at = name.find(kDown); at != name.npos) return name.replace(at, kDown.size(), kUp);
  return name;
}

class PairWeights final : public Weights {
 public:
  PairWeights(const Pair& pair, ModelLayout layout, Config config)
      : layout_(std::move(layout)),
        config_(std::move(config)),
        path_(pair.text.metadata.file()),
        text_{with_matrices_apart(pair.text, layout_, config_), head_size(pair.text.metadata)} {
    for (const std::string& stored : text_.tensors->names()) {
      if (const auto name = folder_name(layout_.text, config_, stored)) {
        names_.push_back(*name);
      } else if (!stored.starts_with("rope_")) {  // those have become settings
        fail("{}: tensor {} is no part of any {} model that fovea supports", path_, printable(stored),
             pair.architecture());
      }
    }
    if (!pair.projector) return;
    // A projector may hold more, such as an audio encoder.
    projector_ = {pair.projector->tensors, head_size(pair.projector->metadata),
                  has_swapped_mlp(*pair.projector)};
    for (const std::string& stored : projector_.tensors->names()) {
      if (const auto name = folder_name(layout_.projector, config_, projector_.spelling(stored)))
        names_.push_back(*name);
    }
  }

  bool has(const std::string& name) const override {
    const std::optional<Placement> placement = place_tensor(layout_, config_, name);
    if (!placement) return false;
    const TensorSource& source = source_of(*placement);
    return source.tensors && source.tensors->has(source.spelling(placement->names.front()));
  }

  std::vector<std::string> names() const override { return names_; }

  Shape shape(const std::string& name) const override {
    const Placement placement = find(name);
    return folder_shape(placement.change, source_of(placement).tensors->shape(placement.names.front()));
  }

  DataType type(const std::string& name) const override {
    const Placement placement = find(name);
    return source_of(placement).tensors->type(placement.names.front());
  }

  TensorView get(const std::string& name, const Shape& expected) const override {
    const Placement placement = find(name);
    const TensorSource& source = source_of(placement);
    std::vector<TensorView> parts;
    for (const std::string& stored : placement.names)
      parts.push_back(source.tensors->get(stored, stored_shape(placement.change, expected)));
    return from_stored(placement.change, parts, source.head_size);
  }

  void require_unchanged() const override {
    text_.tensors->require_unchanged();
    if (projector_.tensors) projector_.tensors->require_unchanged();
  }

 private:
  struct TensorSource {
    std::shared_ptr<const Weights> tensors;
    int head_size = 0;
    bool swaps_mlp = false;

    std::string spelling(const std::string& name) const { return swaps_mlp ? with_mlp_swapped(name) : name; }
  };

  const TensorSource& source_of(const Placement& placement) const {
    return placement.in_projector ? projector_ : text_;
  }

  /// With the names as the file spells them.
  Placement find(const std::string& name) const {
    std::optional<Placement> placement = place_tensor(layout_, config_, name);
    if (!placement || !source_of(*placement).tensors) fail("{}: tensor {} is missing", path_, name);
    for (std::string& stored : placement->names) stored = source_of(*placement).spelling(stored);
    return *placement;
  }

  ModelLayout layout_;
  Config config_;
  std::string path_;
  TensorSource text_;
  TensorSource projector_;
  std::vector<std::string> names_;
};

}  // namespace

std::shared_ptr<const Weights> pair_weights(const Pair& pair, ModelLayout layout, Config config) {
  return std::make_shared<PairWeights>(pair, std::move(layout), std::move(config));
}

}  // namespace fovea::gguf
