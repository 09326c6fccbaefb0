#include "checkpoint/stacked_experts.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "base/error.h"
#include "quant/fp8_matrix.h"

namespace fovea {
namespace {

constexpr std::string_view kExperts = ".experts.";

template <typename Value>
void transpose(const TensorView& in, std::byte* out) {
  constexpr int kTile = 64;
  for (int top = 0; top < in.rows; top += kTile) {
    for (std::size_t column = 0; column < static_cast<std::size_t>(in.columns); ++column) {
      for (int row = top; row < std::min(in.rows, top + kTile); ++row)
        std::memcpy(out + (column * in.rows + row) * sizeof(Value), in.row(row) + column * sizeof(Value),
                    sizeof(Value));
    }
  }
}

/// `count` columns from `first`, as rows.
TensorView transposed(TensorView in, int first, int count) {
  if (in.fp8) return TensorView::of_fp8(in.fp8->transposed().slice_rows(first, count));
  in.data += stored_bytes(in.type, first);
  in.columns = count;
  std::vector<std::byte> bytes(stored_bytes(in.type, in.columns) * in.rows);
  (in.type == DataType::f32 ? transpose<std::uint32_t> : transpose<std::uint16_t>)(in, bytes.data());
  in.release_pages();
  return TensorView::owning(std::move(bytes), in.type, in.columns, in.rows);
}

class StackedExperts final : public Weights {
 public:
  explicit StackedExperts(std::shared_ptr<const Weights> stored) : stored_(std::move(stored)) {
    for (const std::string& name : stored_->names()) {
      const std::size_t at = name.find(kExperts);
      const std::string prefix = at == name.npos ? name : name.substr(0, at + kExperts.size());
      const std::string rest = name.substr(prefix.size());
      if (rest == "gate_up_proj") {
        add_fused(prefix);
      } else if (rest.starts_with("0.") && rest.ends_with("_proj.weight")) {
        add_separate(prefix, rest.substr(1));
      } else if (!rest.ends_with("_proj.weight") &&
                 !(rest == "down_proj" && stored_->has(prefix + "gate_up_proj"))) {
        names_.push_back(name);
      }
    }
    for (const auto& [name, stack] : stacks_) names_.push_back(name);
  }

  bool has(const std::string& name) const override { return stacks_.contains(name) || stored_->has(name); }
  std::vector<std::string> names() const override { return names_; }
  void require_unchanged() const override { stored_->require_unchanged(); }
  Shape shape(const std::string& name) const override {
    return stacks_.contains(name) ? stacks_.at(name).shape : stored_->shape(name);
  }
  DataType type(const std::string& name) const override {
    return stored_->type(stacks_.contains(name) ? stacks_.at(name).sources.front() : name);
  }

  TensorView get(const std::string& name, const Shape& expected) const override {
    if (!stacks_.contains(name)) return stored_->get(name, expected);
    return joined_stack(name, get_stack(name, expected), expected);
  }

  std::vector<TensorView> get_stack(const std::string& name, const Shape& expected) const override {
    if (!stacks_.contains(name)) return stored_->get_stack(name, expected);
    const ExpertStack& stack = stacks_.at(name);
    if (expected != stack.shape || expected.size() != 3 || std::ranges::min(expected) < 1)
      fail("the experts of tensor {} do not have the shape that the configuration implies", name);
    std::vector<TensorView> parts;
    if (!stack.is_fused) {
      for (const std::string& source : stack.sources)
        parts.push_back(stored_->get(source, {expected[1], expected[2]}));
      return parts;
    }
    const Shape whole = stored_->shape(stack.sources.front());
    // One view of them all, or one of each.
    const std::vector<TensorView> all = stored_->get_stack(stack.sources.front(), whole);
    if (stack.is_transposed && is_quantized(all.front().type))
      fail("tensor {} is both quantised and transposed", name);
    const auto rows = static_cast<int>(whole[1]);
    const auto outputs = static_cast<int>(expected[1]);
    for (int expert = 0; expert < expected[0]; ++expert) {
      const TensorView part = all.size() == 1 ? all.front().slice_rows(expert * rows, rows) : all.at(expert);
      parts.push_back(stack.is_transposed ? transposed(part, stack.half * outputs, outputs)
                                          : part.slice_rows(stack.half * outputs, outputs));
    }
    return parts;
  }

 private:
  struct ExpertStack {
    Shape shape;
    std::vector<std::string> sources;  ///< one for each expert, unless it is fused
    bool is_fused = false;
    bool is_transposed = false;
    int half = 0;  ///< 1 for the up matrices of a fused tensor
  };

  /// No shapes fit both orders: one needs twice as many outputs of gate_up as inputs of down, the other as
  /// many.
  void add_fused(const std::string& prefix) {
    const Shape both = stored_->shape(prefix + "gate_up_proj");
    Shape down = stored_->shape(prefix + "down_proj");
    if (both.size() != 3 || down.size() != 3) fail("tensor {}gate_up_proj has a wrong shape", prefix);
    const bool is_transposed = both[1] == down[2];
    if (is_transposed) std::swap(down[1], down[2]);
    if (both[0] != down[0] || both[is_transposed ? 2 : 1] != 2 * down[2] ||
        both[is_transposed ? 1 : 2] != down[1])
      fail("tensors {0}gate_up_proj and {0}down_proj do not fit each other", prefix);
    const Shape up{down[0], down[2], down[1]};
    stacks_[prefix + "gate_proj"] = {up, {prefix + "gate_up_proj"}, true, is_transposed, 0};
    stacks_[prefix + "up_proj"] = {up, {prefix + "gate_up_proj"}, true, is_transposed, 1};
    stacks_[prefix + "down_proj"] = {down, {prefix + "down_proj"}, true, is_transposed};
  }

  /// `ending` is like ".up_proj.weight".
  void add_separate(const std::string& prefix, const std::string& ending) {
    ExpertStack& stack = stacks_[prefix + ending.substr(1, ending.rfind('.') - 1)];
    for (std::string name; stored_->has(name = prefix + std::to_string(stack.sources.size()) + ending);)
      stack.sources.push_back(name);
    stack.shape = stored_->shape(stack.sources.front());
    stack.shape.insert(stack.shape.begin(), std::ssize(stack.sources));
  }

  std::shared_ptr<const Weights> stored_;
  std::vector<std::string> names_;
  std::map<std::string, ExpertStack> stacks_;
};

}  // namespace

TensorView joined_stack(const std::string& name, const std::vector<TensorView>& parts, const Shape& shape) {
  const DataType type = parts.front().type;
  const std::size_t row_bytes = stored_bytes(type, static_cast<int>(shape.back()));
  std::vector<std::byte> bytes;
  bytes.reserve(row_bytes * shape[0] * shape[1]);
  for (const TensorView& stored : parts) {
    if (stored.type != type) fail("the experts of tensor {} have different types", name);
    const TensorView part = stored.with_data();
    for (int row = 0; row < part.rows; ++row)
      bytes.insert(bytes.end(), part.row(row), part.row(row) + row_bytes);
    part.release_pages();
  }
  return TensorView::owning(std::move(bytes), type, static_cast<int>(shape[0]),
                            static_cast<int>(shape[1] * shape[2]));
}

std::shared_ptr<const Weights> with_stacked_experts(std::shared_ptr<const Weights> stored) {
  const auto is_of_experts = [](const std::string& name) { return name.find(kExperts) != name.npos; };
  if (std::ranges::none_of(stored->names(), is_of_experts)) return stored;
  return std::make_shared<StackedExperts>(std::move(stored));
}

}  // namespace fovea
