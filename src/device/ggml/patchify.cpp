#include "device/ggml/patchify.h"

#include <algorithm>
#include <numeric>

#include "base/numbers.h"
#include "base/thread_pool.h"
#include "device/ggml/row_ops.h"

namespace fovea::ggml {
namespace {

/// ggml computes nothing from plain bytes, but every back end reads Q8_0: signed bytes and their scale.
struct PixelBlock {
  static constexpr int kValues = 32;
  static constexpr std::uint16_t kOneInF16 = 0x3C00;
  static constexpr int kZero = 128;  ///< the pixel that is stored as 0

  std::uint16_t scale;
  std::uint8_t values[kValues];
};

/// A row of patches in a tile.
struct PatchStrip {
  const Tile* tile;
  int top;  ///< in pixels
  std::size_t first_patch;
};

/// Tiles that all have bytes, or all floats, with each patch's pixels brought together.
class PatchRows {
 public:
  PatchRows(std::span<const Tile* const> tiles, int side) : side_(side) {
    for (const Tile* tile : tiles) {
      for (int top = 0; top + side <= tile->size.height; top += side) {
        strips_.push_back({tile, top, patches_});
        patches_ += tile->size.width / side;
      }
    }
  }

  Tensor upload_bytes(GraphRecorder& recorder, ThreadPool& pool) const {
    const int blocks = divide_up(values(), PixelBlock::kValues);
    const auto staged = std::make_unique_for_overwrite<PixelBlock[]>(patches_ * blocks);
    pool.run(static_cast<int>(strips_.size()), [&](int task) {
      const PatchStrip& strip = strips_[task];
      std::vector<std::uint8_t> patch(static_cast<std::size_t>(blocks) * PixelBlock::kValues);
      PixelBlock* block = &staged[strip.first_patch * blocks];
      for (int x = 0; x < strip.tile->size.width / side_; ++x) {
        copy_patch(strip.tile->bytes, strip, x, patch.data());
        for (auto in = patch.begin(); in != patch.end(); in += PixelBlock::kValues, ++block) {
          block->scale = PixelBlock::kOneInF16;
          std::transform(in, in + PixelBlock::kValues, block->values, [](std::uint8_t pixel) {
            return static_cast<std::uint8_t>(pixel - PixelBlock::kZero);
          });
        }
      }
    });
    const Tensor stored = recorder.upload(GGML_TYPE_Q8_0, rows(), blocks * PixelBlock::kValues, staged.get());
    // CUDA's cast from Q8_0 is far slower than its gather.
    std::vector<int> all(patches_);
    std::iota(all.begin(), all.end(), 0);
    return recorder.record({stored.rows, stored.columns}, {stored, recorder.indices(std::move(all))},
                           [](const OpInputs& op) { return ggml_get_rows(op.context, op.in[0], op.in[1]); });
  }

  Tensor upload_floats(GraphRecorder& recorder) const {
    std::vector<float> staged(patches_ * values());
    for (const PatchStrip& strip : strips_) {
      for (int x = 0; x < strip.tile->size.width / side_; ++x)
        copy_patch(strip.tile->floats, strip, x, &staged[(strip.first_patch + x) * values()]);
    }
    return recorder.upload(GGML_TYPE_F32, rows(), values(), staged.data());
  }

 private:
  int rows() const { return static_cast<int>(patches_); }
  int values() const { return 3 * side_ * side_; }

  template <typename Pixel>
  void copy_patch(const std::vector<Pixel>& pixels, const PatchStrip& strip, int x, Pixel* out) const {
    const std::size_t width = strip.tile->size.width;
    for (int y = strip.top; y < strip.top + side_; ++y)
      out = std::copy_n(&pixels[3 * (y * width + static_cast<std::size_t>(x) * side_)], 3 * side_, out);
  }

  int side_;
  std::size_t patches_ = 0;
  std::vector<PatchStrip> strips_;
};

/// `x` has a row for each patch: its pixels less `zero`, and perhaps padding.
Tensor normalise_patches(GraphRecorder& recorder, const Tensor& x, const Patching& patching, float zero) {
  std::array<float, 3> scales{};
  std::array<float, 3> shifts{};
  for (int channel = 0; channel < 3; ++channel) {
    scales[channel] = 1 / (255 * patching.deviation[channel]);
    shifts[channel] = (zero / 255 - patching.mean[channel]) / patching.deviation[channel];
  }
  const int pixels = patching.side * patching.side;
  return recorder.record({x.rows, 3 * pixels},
                         {x, recorder.upload(GGML_TYPE_F32, 3, 1, scales.data()),
                          recorder.upload(GGML_TYPE_F32, 3, 1, shifts.data())},
                         [pixels](const OpInputs& op) {
                           ggml_context* context = op.context;
                           const std::int64_t patches = op.in[0]->ne[1];
                           ggml_tensor* planes = ggml_view_3d(context, op.in[0], 3, pixels, patches,
                                                              3 * sizeof(float), op.in[0]->nb[1], 0);
                           planes = ggml_cont(context, ggml_transpose(context, planes));
                           planes = ggml_add(context, ggml_mul(context, planes, op.in[1]), op.in[2]);
                           return ggml_reshape_2d(context, planes, std::int64_t{3} * pixels, patches);
                         });
}

}  // namespace

Tensor patchify(GraphRecorder& recorder, ThreadPool& pool, std::span<const Tile* const> tiles,
                const Patching& patching) {
  std::vector<Tensor> parts;
  for (auto first = tiles.begin(), end = first; first != tiles.end(); first = end) {
    const bool has_floats = (*first)->bytes.empty();
    end =
        std::find_if(first, tiles.end(), [&](const Tile* tile) { return tile->bytes.empty() != has_floats; });
    const PatchRows rows({first, end}, patching.side);
    parts.push_back(has_floats ? normalise_patches(recorder, rows.upload_floats(recorder), patching, 0)
                               : normalise_patches(recorder, rows.upload_bytes(recorder, pool), patching,
                                                   PixelBlock::kZero));
  }
  return join(recorder, parts, Axis::rows);
}

}  // namespace fovea::ggml
