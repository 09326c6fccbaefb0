#include "checkpoint/rewritten_weights.h"

#include <algorithm>
#include <map>

#include "quant/fp8_matrix.h"

namespace fovea {
namespace {

class RewrittenWeights final : public Weights {
 public:
  RewrittenWeights(std::shared_ptr<const Weights> stored, std::vector<TensorRewrite> rewrites)
      : stored_(std::move(stored)), rewrites_(std::move(rewrites)), names_(stored_->names()) {
    for (std::string& name : names_) {
      const auto rewrite = std::ranges::find_if(
          rewrites_, [&](const TensorRewrite& one) { return name.ends_with(one.ending); });
      if (rewrite == rewrites_.end()) continue;
      const Source source{name, &*rewrite};
      if (!rewrite->new_ending.empty())
        name = name.substr(0, name.size() - rewrite->ending.size()) + rewrite->new_ending;
      sources_[name] = source;
    }
  }

  bool has(const std::string& name) const override { return stored_->has(stored_name(name)); }
  std::vector<std::string> names() const override { return names_; }
  DataType type(const std::string& name) const override { return stored_->type(stored_name(name)); }
  void require_unchanged() const override { stored_->require_unchanged(); }

  Shape shape(const std::string& name) const override {
    const bool changes = sources_.contains(name) && !sources_.at(name).rewrite->new_shape.empty();
    return changes ? sources_.at(name).rewrite->new_shape : stored_->shape(stored_name(name));
  }

  TensorView get(const std::string& name, const Shape& expected) const override {
    if (!sources_.contains(name)) return stored_->get(stored_name(name), expected);
    const Source& source = sources_.at(name);
    return source.rewrite->apply(stored_->get(source.name, source.rewrite->shape));
  }

  std::vector<TensorView> get_stack(const std::string& name, const Shape& expected) const override {
    return stored_->get_stack(name, expected);
  }

 private:
  struct Source {
    std::string name;
    const TensorRewrite* rewrite = nullptr;
  };

  /// Also for a tensor that is missing, so that the error has the file's name for it.
  std::string stored_name(const std::string& name) const {
    for (const TensorRewrite& rewrite : rewrites_) {
      if (!rewrite.new_ending.empty() && name.ends_with(rewrite.new_ending))
        return name.substr(0, name.size() - rewrite.new_ending.size()) + rewrite.ending;
    }
    return name;
  }

  std::shared_ptr<const Weights> stored_;
  std::vector<TensorRewrite> rewrites_;
  std::vector<std::string> names_;
  std::map<std::string, Source> sources_;
};

/// Placeholder values are all alike, and need no copy either.
bool keeps_order(const TensorView& values, std::span<const int> sources) {
  return values.row_bytes == 0 || std::ranges::is_sorted(sources);
}

/// Makes the same linear change to the columns of a weight and to those of its deltas.
TensorView with_deltas_alike(const TensorView& weight,
                             const std::function<TensorView(const TensorView&)>& change_columns) {
  TensorView changed = change_columns(weight.without_deltas());
  changed.deltas = weight.deltas;
  for (WeightDelta& delta : changed.deltas) {
    if (delta.kind == DeltaKind::low_rank) delta.down = change_columns(delta.down);
    if (delta.kind == DeltaKind::full_rank) delta.up = change_columns(delta.up);
  }
  return changed;
}

}  // namespace

std::shared_ptr<const Weights> with_rewrites(std::shared_ptr<const Weights> stored,
                                             std::vector<TensorRewrite> rewrites) {
  return std::make_shared<RewrittenWeights>(std::move(stored), std::move(rewrites));
}

TensorView reordered_rows(const TensorView& values, std::span<const int> sources) {
  if (!values.deltas.empty()) {
    TensorView adapted = reordered_rows(values.without_deltas(), sources);
    adapted.deltas = values.deltas;
    for (WeightDelta& delta : adapted.deltas) delta.up = reordered_rows(delta.up, sources);
    return adapted;
  }
  if (keeps_order(values, sources)) return values;
  if (values.fp8) return TensorView::of_fp8(values.fp8->with_rows(sources));
  const std::size_t row_bytes = stored_bytes(values.type, values.columns);
  std::vector<std::byte> bytes;
  bytes.reserve(row_bytes * values.rows);
  for (const int row : sources) bytes.insert(bytes.end(), values.row(row), values.row(row) + row_bytes);
  values.release_pages();
  return TensorView::owning(std::move(bytes), values.type, values.rows, values.columns);
}

TensorView reordered_columns(const TensorView& values, std::span<const int> sources) {
  if (!values.deltas.empty())
    return with_deltas_alike(values, [&](const TensorView& one) { return reordered_columns(one, sources); });
  if (keeps_order(values, sources)) return values;
  if (values.fp8) return TensorView::of_fp8(values.fp8->with_columns(sources));
  const std::size_t size = stored_bytes(values.type, 1);
  std::vector<std::pair<std::size_t, std::size_t>> runs;  // of bytes in a stored row
  for (const int column : sources) {
    if (runs.empty() || runs.back().second != column * size) runs.emplace_back(column * size, column * size);
    runs.back().second += size;
  }
  std::vector<std::byte> bytes;
  bytes.reserve(size * values.columns * values.rows);
  for (int row = 0; row < values.rows; ++row) {
    for (const auto& [begin, end] : runs)
      bytes.insert(bytes.end(), values.row(row) + begin, values.row(row) + end);
  }
  values.release_pages();
  return TensorView::owning(std::move(bytes), values.type, values.rows, values.columns);
}

TensorView summed_columns(const TensorView& values, int width, const std::function<int(int)>& target) {
  return with_deltas_alike(values, [&](const TensorView& matrix) {
    const std::vector<float> stored = matrix.to_floats();
    std::vector<float> sums(static_cast<std::size_t>(matrix.rows) * width);
    for (std::size_t i = 0; i < stored.size(); ++i) {
      if (const int column = target(static_cast<int>(i % matrix.columns)); column >= 0)
        sums[i / matrix.columns * width + column] += stored[i];
    }
    return TensorView::copy_of(sums, matrix.rows);
  });
}

}  // namespace fovea
