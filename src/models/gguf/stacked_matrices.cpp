#include "models/gguf/stacked_matrices.h"

#include "base/error.h"
#include "base/files.h"
#include "models/gguf/tensor_changes.h"
#include "models/gguf/tensor_names.h"

namespace fovea::gguf {
namespace {

std::vector<StackedMatrix> parts_of(const Metadata& keys, const ModelLayout& layout, const Config& config,
                                    int layer, std::string_view name) {
  if (layout.stacked_matrices != nullptr) return layout.stacked_matrices(config, layer, name);
  if (name != "attn_qkv" || folder_name(layout.text, config, "blk.0.attn_qkv.weight")) return {};
  const std::string prefix = keys.get<std::string>("general.architecture") + ".attention.";
  const int heads = keys.get<int>(prefix + "head_count");
  const int kv_heads = keys.get(prefix + "head_count_kv", heads);
  return qkv_matrices({heads, kv_heads, kv_heads, head_size(keys)});
}

class UnfusedWeights final : public Weights {
 public:
  UnfusedWeights(const File& text, const ModelLayout& layout, const Config& config) : stored_(text.tensors) {
    for (const std::string& name : stored_->names()) {
      // The matrix's own name lies between "blk.N." and ".weight" or ".bias".
      const int layer = decoder_layer(name);
      const std::size_t at = name.find('.', 4) + 1;
      const std::size_t end = name.rfind('.');
      std::vector<StackedMatrix> parts;
      if (layer >= 0 && at > 0 && at < end)
        parts = parts_of(text.metadata, layout, config, layer, name.substr(at, end - at));
      if (parts.empty()) names_.push_back(name);
      std::int64_t rows = 0;
      for (const StackedMatrix& part : parts) {
        names_.push_back(std::string(name).replace(at, end - at, part.name));
        parts_[names_.back()] = {name, rows, part.rows};
        rows += part.rows;
      }
      if (const Shape shape = stored_->shape(name); !parts.empty() && (shape.empty() || shape[0] != rows))
        fail("{}: tensor {} must have {} rows", text.metadata.file(), printable(name), rows);
    }
  }

  bool has(const std::string& name) const override { return parts_.contains(name) || stored_->has(name); }
  std::vector<std::string> names() const override { return names_; }
  void require_unchanged() const override { stored_->require_unchanged(); }

  Shape shape(const std::string& name) const override {
    if (!parts_.contains(name)) return stored_->shape(name);
    Shape shape = stored_->shape(parts_.at(name).fused);
    shape[0] = parts_.at(name).rows;
    return shape;
  }

  DataType type(const std::string& name) const override {
    return stored_->type(parts_.contains(name) ? parts_.at(name).fused : name);
  }

  TensorView get(const std::string& name, const Shape& expected) const override {
    if (!parts_.contains(name)) return stored_->get(name, expected);
    const FusedSlice& part = parts_.at(name);
    if (expected.empty() || expected[0] != part.rows) fail("tensor {} has a wrong shape", part.fused);
    Shape whole = expected;
    whole[0] = stored_->shape(part.fused)[0];
    return sliced(stored_->get(part.fused, whole), static_cast<int>(part.first), static_cast<int>(part.rows));
  }

 private:
  struct FusedSlice {
    std::string fused;
    std::int64_t first = 0;
    std::int64_t rows = 0;
  };

  std::shared_ptr<const Weights> stored_;
  std::vector<std::string> names_;
  std::map<std::string, FusedSlice> parts_;
};

}  // namespace

std::shared_ptr<const Weights> with_matrices_apart(const File& text, const ModelLayout& layout,
                                                   const Config& config) {
  return std::make_shared<UnfusedWeights>(text, layout, config);
}

std::vector<StackedMatrix> qkv_matrices(const HeadShape& heads) {
  const std::int64_t size = heads.size;
  return {{"attn_q", size * heads.query_heads},
          {"attn_k", size * heads.key_heads},
          {"attn_v", size * heads.value_heads}};
}

}  // namespace fovea::gguf
