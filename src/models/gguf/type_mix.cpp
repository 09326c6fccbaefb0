#include "models/gguf/type_mix.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/strings.h"
#include "quant/block_encoding.h"

namespace fovea::gguf {
namespace {

constexpr FileType kEightBits{"Q8_0", DataType::q8_0, 7};
constexpr FileType kFileTypes[] = {
    {"F16", DataType::f16, 1}, {"BF16", DataType::bf16, 32}, kEightBits, {"Q4_K_M", DataType::q4_k, 15}};

/// The nearest wider type whose blocks divide a row.
DataType fitted(DataType type, std::int64_t columns) {
  if (columns % info_of(type).block_values == 0) return type;
  if (type == DataType::q4_k) return fitted(DataType::q5_0, columns);
  if (type == DataType::q5_k) return fitted(DataType::q5_1, columns);
  return type == DataType::q6_k ? fitted(DataType::q8_0, columns) : DataType::f16;
}

class QuantizedWeights final : public Weights {
 public:
  QuantizedWeights(std::shared_ptr<const Weights> source, TypeMix mix, std::shared_ptr<ThreadPool> pool)
      : source_(std::move(source)), mix_(std::move(mix)), pool_(std::move(pool)) {}

  bool has(const std::string& name) const override { return source_->has(name); }
  std::vector<std::string> names() const override { return source_->names(); }
  Shape shape(const std::string& name) const override { return source_->shape(name); }

  DataType type(const std::string& name) const override {
    const DataType stored = source_->type(name);
    const std::optional<Placement> placement = mix_.place(name);
    if (!placement) return stored;
    const DataType chosen = mix_.type_of(*placement, shape(name));
    constexpr int kWholeBlocks = 256;
    const auto order = stored_bytes(chosen, kWholeBlocks) <=> stored_bytes(stored, kWholeBlocks);
    // BF16 becomes F16 as in a file, but a second quantisation must gain something.
    return order < 0 || (order == 0 && !is_quantized(stored)) ? chosen : stored;
  }

  TensorView get(const std::string& name, const Shape& expected) const override {
    const TensorView values = source_->get(name, expected);
    const DataType wanted = type(name);
    return wanted == source_->type(name) ? values : converted(values, wanted, pool_.get());
  }

  std::vector<TensorView> get_stack(const std::string& name, const Shape& expected) const override {
    std::vector<TensorView> parts = source_->get_stack(name, expected);
    const DataType wanted = type(name);
    for (TensorView& part : parts) {
      if (part.type != wanted) part = converted(part, wanted, pool_.get());
    }
    return parts;
  }

 private:
  std::shared_ptr<const Weights> source_;
  TypeMix mix_;
  std::shared_ptr<ThreadPool> pool_;
};

}  // namespace

ModelLayout layout_of(const Checkpoint& checkpoint) {
  const auto type = checkpoint.folder.config("config.json").get<std::string>("model_type");
  const std::vector<ModelLayout> layouts = checkpoint.family->gguf_layouts();
  const auto found = std::ranges::find(layouts, type, &ModelLayout::model_type);
  return found != layouts.end() ? *found : layouts.front();
}

FileType FileType::parse(std::string_view text, std::string_view what, bool only_quantized) {
  std::vector<std::string> names;
  for (const FileType& known : kFileTypes) {
    if (only_quantized && !is_quantized(known.type)) continue;
    if (names.emplace_back(lower_case(known.name)) == lower_case(text)) return known;
  }
  fail("{} must be one of {}, not '{}'", what, fmt::join(names, ", "), printable(text));
}

FileType FileType::of_projector() const {
  return is_quantized(type) ? kEightBits : *this;
}

TypeMix::TypeMix(FileType file_type, const Checkpoint& checkpoint)
    : file_type_(file_type),
      layout_(layout_of(checkpoint)),
      config_(checkpoint.folder.config("config.json")) {
  for (const std::string& name : checkpoint.weights->names()) {
    const std::optional<Placement> placement = place(name);
    if (!placement || placement->in_projector) continue;
    layers_ = std::max(layers_ - 1, std::min(decoder_layer(placement->names.front()), 1 << 24)) + 1;
    has_output_ |= placement->names.front() == "output.weight";
  }
}

DataType TypeMix::type_of(const Placement& placement, const Shape& shape) const {
  const bool is_matrix = shape.size() == (placement.names.front().ends_with("_exps.weight") ? 3 : 2);
  if (!is_matrix || placement.storage == Storage::f32) return DataType::f32;
  const DataType usual = (placement.in_projector ? file_type_.of_projector() : file_type_).type;
  if (placement.storage == Storage::sixteen_bits) return is_quantized(usual) ? DataType::f16 : usual;
  return fitted(usual == DataType::q4_k ? four_bit_type(placement.names.front()) : usual, shape.back());
}

DataType TypeMix::four_bit_type(const std::string& stored) const {
  if (has_output_ ? stored == "output.weight" : stored.ends_with("token_embd.weight")) return DataType::q6_k;
  if (stored.ends_with(".attn_qkv.weight")) return DataType::q5_k;
  if (!stored.ends_with(".attn_v.weight") && stored.find(".ffn_down") == stored.npos) return DataType::q4_k;
  // The first and last eighth of the layers, and every third between them.
  const int layer = decoder_layer(stored);
  const bool is_wider = layer < layers_ / 8 || layer >= 7 * layers_ / 8 || (layer - layers_ / 8) % 3 == 2;
  return is_wider ? DataType::q6_k : DataType::q4_k;
}

std::shared_ptr<const Weights> quantized_weights(const Checkpoint& checkpoint, FileType file_type,
                                                 std::shared_ptr<ThreadPool> pool) {
  return std::make_shared<QuantizedWeights>(checkpoint.weights, TypeMix(file_type, checkpoint),
                                            std::move(pool));
}

}  // namespace fovea::gguf
