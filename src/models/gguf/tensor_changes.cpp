#include "models/gguf/tensor_changes.h"

#include <algorithm>
#include <span>
#include <utility>

#include "base/error.h"
#include "quant/block_encoding.h"

namespace fovea::gguf {
namespace {

constexpr int kColours = 3;
constexpr int kFrames = 2;

/// A vector's values count as rows, since a bias moves with its matrix's.
TensorView as_rows(TensorView values) {
  values = values.with_data();
  if (values.rows > 1) return values;
  if (is_quantized(values.type)) values = converted(values, DataType::f32, nullptr);
  values.rows = std::exchange(values.columns, 1);
  values.row_bytes = stored_bytes(values.type, 1);
  return values;
}

/// The inverse of as_rows.
TensorView as_stored(TensorView values) {
  if (values.columns > 1) return values;
  values.columns = std::exchange(values.rows, 1);
  values.row_bytes = stored_bytes(values.type, values.columns);
  return values;
}

/// A copy of the rows of all `parts`, which have one type and width.
TensorView stacked(const std::vector<TensorView>& parts) {
  const TensorView& first = parts.front();
  const std::size_t row_bytes = stored_bytes(first.type, first.columns);
  int rows = 0;
  for (const TensorView& part : parts) rows += part.rows;
  std::vector<std::byte> bytes;
  bytes.reserve(row_bytes * rows);
  for (const TensorView& part : parts) {
    for (int row = 0; row < part.rows; ++row)
      bytes.insert(bytes.end(), part.row(row), part.row(row) + row_bytes);
  }
  return TensorView::owning(std::move(bytes), first.type, rows, first.columns);
}

/// Each head's rows are dealt out into `piles`, which are then stacked. Two piles undo half a head of them.
TensorView dealt(const TensorView& values, int head, int piles) {
  const TensorView rows = as_rows(values);
  if (head < 2 || head % 2 != 0 || rows.rows % head != 0)
    fail("a matrix of queries or keys with {} rows is not whole heads of an even size, {}", rows.rows, head);
  std::vector<TensorView> parts;
  for (int first = 0; first < rows.rows; first += head) {
    for (int pile = 0; pile < piles; ++pile)
      parts.push_back(rows.slice_rows(first + pile, head / piles, piles));
  }
  return as_stored(stacked(parts));
}

TensorView joined(std::vector<TensorView> parts) {
  const bool is_mixed = std::ranges::count(parts, parts.front().type, &TensorView::type) != std::ssize(parts);
  for (TensorView& part : parts) part = as_rows(is_mixed ? converted(part, DataType::f32, nullptr) : part);
  return as_stored(stacked(parts));
}

TensorView shifted(const TensorView& values, float offset) {
  std::vector<float> floats = values.to_floats();
  for (float& value : floats) value += offset;
  return TensorView::copy_of(floats, values.rows);
}

TensorView one_frame(const TensorView& kernel, int frame) {
  const std::vector<float> all = kernel.to_floats();
  const std::size_t pixels = kernel.columns / (kColours * kFrames);
  std::vector<float> kept;
  for (std::size_t at = frame * pixels; at < all.size(); at += kFrames * pixels)
    kept.insert(kept.end(), &all[at], &all[at] + pixels);
  return TensorView::copy_of(kept, kernel.rows);
}

TensorView both_frames(const std::vector<TensorView>& frames) {
  const std::vector<float> first = frames[0].to_floats();
  const std::vector<float> second = frames[1].to_floats();
  const std::size_t pixels = frames[0].columns / kColours;
  std::vector<float> all;
  for (std::size_t at = 0; at < first.size(); at += pixels) {
    for (const float* frame : {&first[at], &second[at]}) all.insert(all.end(), frame, frame + pixels);
  }
  return TensorView::copy_of(all, frames[0].rows);
}

}  // namespace

int head_size(const Metadata& metadata) {
  const auto architecture = metadata.get<std::string>("general.architecture");
  const std::string prefix = architecture == "clip" ? "clip.vision." : architecture + ".";
  const int heads = std::max(1, metadata.get<int>(prefix + "attention.head_count", 1));
  return metadata.get(prefix + "attention.key_length", metadata.get(prefix + "embedding_length", 0) / heads);
}

Shape stored_shape(Change change, Shape shape) {
  if (shape.empty()) return {1};
  if (change == Change::split_qkv) shape[0] /= 3;
  if (change == Change::split_time && shape.size() > 2) shape.erase(shape.begin() + 2);
  return shape;
}

Shape folder_shape(Change change, Shape stored) {
  if (change == Change::split_qkv && !stored.empty()) stored[0] *= 3;
  if (change == Change::split_time && stored.size() >= 2) stored.insert(stored.begin() + 2, kFrames);
  return stored;
}

TensorView sliced(const TensorView& values, int first, int count) {
  return as_stored(as_rows(values).slice_rows(first, count));
}

TensorView to_stored(Change change, const TensorView& values, int part, int head) {
  if (change == Change::none) return values;
  if (change == Change::add_one) return shifted(values, 1);
  if (change == Change::split_time) return one_frame(values, part);
  if (change == Change::split_qkv) {
    const int third = as_rows(values).rows / 3;
    return sliced(values, third * part, third);
  }
  TensorView paired = dealt(values, head, head / 2);
  values.release_pages();
  return paired;
}

TensorView from_stored(Change change, const std::vector<TensorView>& parts, int head) {
  TensorView values = parts.front();
  if (change == Change::none) return values;
  // Exact: the stored value is a sum that the loader forms again.
  if (change == Change::add_one) values = shifted(values, -1);
  if (change == Change::pair_rows) values = dealt(values, head, 2);
  if (change == Change::split_qkv) values = joined(parts);
  if (change == Change::split_time) values = both_frames(parts);
  for (const TensorView& part : parts) part.release_pages();
  return values;
}

}  // namespace fovea::gguf
