#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "api/c/bridge.h"

struct fovea_sequence {
  fovea::Sequence sequence;
};

namespace fovea::c {
namespace {

fovea_rows c_view_of(const Rows& rows) {
  return {rows.values.data(), static_cast<std::size_t>(rows.count()), rows.width};
}

struct OwnedTokens : fovea_tokens {
  explicit OwnedTokens(std::vector<TokenId> tokens)
      : fovea_tokens{tokens.data(), tokens.size()}, storage(std::move(tokens)) {}

  std::vector<TokenId> storage;
};

struct OwnedRows : fovea_rows {
  explicit OwnedRows(Rows rows) : fovea_rows(c_view_of(rows)), storage(std::move(rows)) {}

  Rows storage;
};

struct OwnedEncoded : fovea_encoded {
  explicit OwnedEncoded(EncodedPrompt prompt) : fovea_encoded{}, storage(std::move(prompt)) {
    for (const Segment& segment : storage.segments) {
      std::vector<fovea_row_layout>& layout = layouts.emplace_back();
      for (const auto& [position, visible] : segment.layout)
        layout.push_back({position.t, position.y, position.x, visible.first, visible.last});
      fovea_segment& view =
          views.emplace_back(fovea_segment{.layout = layout.empty() ? nullptr : layout.data()});
      if (const auto* tokens = std::get_if<std::vector<TokenId>>(&segment.rows)) {
        view.tokens = {tokens->data(), tokens->size()};
      } else {
        view.embeddings = c_view_of(std::get<Rows>(segment.rows));
      }
    }
    segments = views.data();
    segment_count = views.size();
    variant = {storage.variant.adapter, storage.variant.long_rope};
  }

  EncodedPrompt storage;
  std::vector<std::vector<fovea_row_layout>> layouts;
  std::vector<fovea_segment> views;
};

Segment segment_of(const fovea_segment& given) {
  const auto& [tokens, embeddings, layout] = given;
  if (tokens.count > 0 && embeddings.count > 0) fail("a segment has both tokens and embeddings");
  if (const std::size_t count = tokens.count + embeddings.count; count > std::numeric_limits<int>::max())
    fail("a segment cannot have {} rows", count);
  Segment segment;
  if (embeddings.count > 0) {
    if (embeddings.width < 1) fail("embeddings cannot be {} wide", embeddings.width);
    const auto values = required(embeddings.values, embeddings.count * embeddings.width, "embeddings.values");
    segment.rows = Rows{embeddings.width, {values.begin(), values.end()}};
  } else {
    const auto ids = required(tokens.ids, tokens.count, "tokens.ids");
    segment.rows = std::vector<TokenId>(ids.begin(), ids.end());
  }
  for (const fovea_row_layout& row :
       std::span(layout, layout != nullptr ? tokens.count + embeddings.count : 0))
    segment.layout.push_back({{row.t, row.y, row.x}, {row.first_visible, row.last_visible}});
  return segment;
}

BatchItem item_of(const fovea_batch_item& given) {
  BatchItem item{.sequence = &required(given.sequence, "an item's sequence")->sequence};
  for (const fovea_segment& segment : required(given.segments, given.segment_count, "an item's segments"))
    item.segments.push_back(segment_of(segment));
  const auto rows = required(given.logit_rows, given.logit_row_count, "logit_rows");
  if (given.logit_rows != nullptr) item.logit_rows.assign(rows.begin(), rows.end());
  return item;
}

/// Nothing is allocated after the pass, so that a failure leaves the sequences as they were.
std::unique_ptr<OwnedRows> forward_into_one(Model& model, const std::vector<BatchItem>& batch,
                                            const std::stop_token& stop) {
  std::size_t count = 0;
  for (const BatchItem& item : batch) count += item.logit_rows.size();
  const int width = model.info().vocabulary_size;
  auto logits = std::make_unique<OwnedRows>(Rows{width, std::vector<float>(count * width)});
  auto next = logits->storage.values.begin();
  for (const Rows& rows : model.forward(batch, stop)) next = std::ranges::copy(rows.values, next).out;
  return logits;
}

}  // namespace
}  // namespace fovea::c

using namespace fovea::c;

fovea_status fovea_tokenize(const fovea_model* model, const char* text, bool starts_sequence,
                            fovea_tokens** tokens) {
  return produce(tokens, [&] {
    return new OwnedTokens(
        required(model, "model")->model.tokenize(required(text, "text"), false, starts_sequence));
  });
}

void fovea_tokens_free(fovea_tokens* tokens) {
  delete static_cast<OwnedTokens*>(tokens);
}

fovea_status fovea_token_bytes(const fovea_model* model, int32_t id, char* bytes, size_t capacity,
                               size_t* size) {
  return guarded([&] {
    const int vocabulary_size = required(model, "model")->info.vocabulary_size;
    if (id < 0 || id >= vocabulary_size) fovea::fail("token {} is outside the vocabulary", id);
    const std::string piece = model->model.token_bytes(id);
    *required(size, "size") = piece.size();
    std::copy_n(piece.begin(), std::min(piece.size(), capacity), required(bytes, capacity, "bytes").begin());
  });
}

bool fovea_is_stop_token(const fovea_model* model, int32_t id) {
  return model != nullptr && model->model.is_stop_token(id);
}

fovea_status fovea_embed(fovea_model* model, const int32_t* ids, size_t count, fovea_rows** rows) {
  return produce(rows, [&] {
    return new OwnedRows(required(model, "model")->model.embed(required(ids, count, "ids")));
  });
}

void fovea_rows_free(fovea_rows* rows) {
  delete static_cast<OwnedRows*>(rows);
}

fovea_status fovea_encode(fovea_model* model, const fovea_part* parts, size_t part_count,
                          const fovea_stop* stop, fovea_encoded** encoded) {
  return fovea_encode_with_adapters(model, parts, part_count, nullptr, stop, encoded);
}

fovea_status fovea_encode_with_adapters(fovea_model* model, const fovea_part* parts, size_t part_count,
                                        const float* adapter_scales, const fovea_stop* stop,
                                        fovea_encoded** encoded) {
  return produce(encoded, [&] {
    fovea::Model& loaded = required(model, "model")->model;
    fovea::Prompt prompt = prompt_of(parts, part_count);
    prompt.adapter_scales = adapter_scales_of(loaded, adapter_scales);
    return new OwnedEncoded(loaded.encode(prompt, token_of(stop)));
  });
}

void fovea_encoded_free(fovea_encoded* encoded) {
  delete static_cast<OwnedEncoded*>(encoded);
}

fovea_status fovea_model_variant(const fovea_model* model, bool has_image, int length,
                                 fovea_variant* variant) {
  return guarded([&] {
    const fovea::Variant chosen = required(model, "model")->model.variant(has_image, length);
    *required(variant, "variant") = {chosen.adapter, chosen.long_rope};
  });
}

fovea_status fovea_sequence_new(fovea_model* model, const fovea_variant* variant, fovea_sequence** sequence) {
  return fovea_sequence_new_with_adapters(model, variant, nullptr, sequence);
}

fovea_status fovea_sequence_new_with_adapters(fovea_model* model, const fovea_variant* variant,
                                              const float* adapter_scales, fovea_sequence** sequence) {
  const fovea_variant given = variant != nullptr ? *variant : fovea_variant{};
  return produce(sequence, [&] {
    fovea::Model& loaded = required(model, "model")->model;
    return new fovea_sequence{
        loaded.new_sequence({given.adapter, given.long_rope, adapter_scales_of(loaded, adapter_scales)})};
  });
}

int fovea_sequence_length(const fovea_sequence* sequence) {
  return sequence != nullptr ? sequence->sequence.length() : 0;
}

fovea_status fovea_sequence_truncate(fovea_sequence* sequence, int length) {
  return guarded([&] { required(sequence, "sequence")->sequence.truncate(length); });
}

void fovea_sequence_free(fovea_sequence* sequence) {
  delete sequence;
}

fovea_status fovea_forward(fovea_model* model, const fovea_batch_item* items, size_t item_count,
                           const fovea_stop* stop, fovea_rows** logits) {
  return produce(logits, [&] {
    std::vector<fovea::BatchItem> batch;
    for (const fovea_batch_item& item : required(items, item_count, "items")) batch.push_back(item_of(item));
    return forward_into_one(required(model, "model")->model, batch, token_of(stop)).release();
  });
}
