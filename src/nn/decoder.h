#pragma once

#include <span>
#include <stop_token>
#include <vector>

#include "fovea/types/precision.h"
#include "fovea/types/token.h"
#include "nn/attention.h"
#include "nn/state_layout.h"
#include "nn/rope.h"

namespace fovea {

/// One sequence's consecutive rows in a batch.
struct DecoderSequence {
  std::vector<std::vector<int>> page_tables;  ///< for each group of the cache layout
  int first_slot = 0;
  std::span<const RowLayout> layout;
  std::span<const int> output_rows;  ///< indices into `layout`
  Variant variant;
};

/// A transformer decoder. A family fills in the fields.
struct Decoder {
  HeadShape heads;
  int trained_context = 0;
  Rotary rotary;
  std::optional<Rotary> window_rotary;  ///< for the blocks that have a window, if theirs differs
  float adapter_scale = 0;              ///< for requests with an image; 0 if the blocks have no adapters
  TensorView embeddings;                ///< as they are stored
  float embedding_scale = 1;            ///< for tokens, not for image rows
  /// An image row is this many more embeddings wide. They are added to it after the first blocks, one each.
  int deepstack = 0;
  std::vector<Block> blocks;
  Norm final_norm;
  Linear output;
  CacheLayout cache_layout;  ///< from lay_out_cache()

  int width() const { return embeddings.columns; }
  int image_row_width() const { return width() * (1 + deepstack); }
  int vocabulary_size() const { return embeddings.rows; }

  /// What a sequence of this length must run as.
  Variant variant(bool has_image, int length) const;

  /// Once the blocks are there.
  void lay_out_cache();

  /// `out` has room for a row for each token.
  void embed(std::span<const TokenId> tokens, std::span<float> out) const;

  /// `x` holds the rows of all sequences, in order, and `added` what is added to them after the first blocks.
  /// Writes their keys and values to `cache` and returns the last hidden states asked for, in order, which
  /// `output` turns into logits; an empty tensor if there are none.
  Tensor forward(Device& device, KvCache& cache, Tensor x, std::span<const Tensor> added,
                 std::span<const DecoderSequence> sequences, const std::stop_token& stop) const;

  /// Multiply-adds for a prompt with this layout and the logits of its last row.
  double prefill_multiply_adds(std::span<const RowLayout> layout, Variant variant) const;
  double weight_elements(Variant variant) const;
  double weight_bytes(Variant variant) const;

  /// Of the keys and values that the row after `length` others reads.
  double cache_bytes(int length, CacheBits bits) const;

  /// The floats that are alive at once for each row of a pass.
  double working_values_per_row() const;
};

}  // namespace fovea
