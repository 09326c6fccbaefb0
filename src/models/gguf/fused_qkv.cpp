#include "models/gguf/fused_qkv.h"

#include "base/error.h"
#include "models/gguf/tensor_changes.h"
#include "models/gguf/tensor_names.h"

namespace fovea::gguf {
namespace {

constexpr std::string_view kFused = ".attn_qkv.";

class UnfusedWeights final : public Weights {
 public:
  explicit UnfusedWeights(const File& text) : stored_(text.tensors) {
    const Metadata& keys = text.metadata;
    const std::string prefix = keys.get<std::string>("general.architecture") + ".attention.";
    const int heads = keys.get<int>(prefix + "head_count");
    const std::int64_t size = head_size(keys);
    const std::int64_t queries = size * heads;
    const std::int64_t values = size * keys.get(prefix + "head_count_kv", heads);
    for (const std::string& name : stored_->names()) {
      const std::size_t at = name.find(kFused);
      if (at == name.npos) {
        names_.push_back(name);
        continue;
      }
      const Shape shape = stored_->shape(name);
      if (shape.empty() || shape[0] != queries + 2 * values)
        fail("{}: tensor {} must have {} rows", keys.file(), name, queries + 2 * values);
      std::int64_t first = 0;
      for (const auto& [part, rows] :
           {std::pair{".attn_q.", queries}, {".attn_k.", values}, {".attn_v.", values}}) {
        names_.push_back(std::string(name).replace(at, kFused.size(), part));
        parts_[names_.back()] = {name, first, rows};
        first += rows;
      }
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

std::shared_ptr<const Weights> with_qkv_apart(const File& text, const ModelLayout& layout,
                                              const Config& config) {
  if (folder_name(layout.text, config, "blk.0.attn_qkv.weight")) return text.tensors;
  return std::make_shared<UnfusedWeights>(text);
}

}  // namespace fovea::gguf
