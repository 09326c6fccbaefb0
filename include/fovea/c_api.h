#pragma once

// The C API. No exception passes through it, and any thread may call it.
//
// A result that comes through a pointer to a pointer is null on failure. Free it with the fovea_*_free of its
// type, which accepts null, once no call is using it. Results may be freed in any order. Text is UTF-8.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum fovea_status {
  FOVEA_OK,
  FOVEA_ERROR,  ///< a mistake in the request or its files
  FOVEA_CONTEXT_EXCEEDED,
  FOVEA_CANCELLED,
  FOVEA_ENGINE_FAILURE,  ///< such as running out of memory; the request itself may be sound
} fovea_status;

const char* fovea_version(void);

/// One line that names the cause of this thread's last failure. It lasts until the next one.
const char* fovea_last_error(void);

// Cancelling. Every `stop` argument may be null.

typedef struct fovea_stop fovea_stop;

fovea_status fovea_stop_new(fovea_stop** stop);
/// Calls that have `stop`, now or later, return FOVEA_CANCELLED. Reading weights from a disk is not cut
/// short. Not for signal handlers.
void fovea_stop_request(fovea_stop* stop);
void fovea_stop_free(fovea_stop* stop);

// Models

typedef struct fovea_model fovea_model;

/// Zero or null is each field's default.
typedef struct fovea_model_options {
  size_t size;  ///< sizeof(fovea_model_options), so that later versions can add fields
  int threads;
  int context;
  const char* device;
  const char* projector;   ///< of a GGUF model
  const char* quantize;    ///< "q8_0" or "q4_k_m"
  const char* precision;   ///< "exact" or "fast"
  int gpu_layers;          ///< the output layer is one of them; -1 is all, and the default is as many as fit
  int cpu_moe_layers;      ///< whose experts stay on the CPU; -1 is all
  const char* split_mode;  ///< "layer", or "none" for `main_gpu` alone
  const float* tensor_split;  ///< each GPU's proportion of the layers
  int tensor_split_count;
  int main_gpu;
  const char* const* adapters;  ///< LoRA adapters: PEFT folders, GGUF files or Hub names
  const float* adapter_scales;  ///< one for each; null is 1 for all
  size_t adapter_count;
  int video_max_frames;  ///< taken of any clip
  int video_max_tokens;  ///< for any clip; the default is 4,096
} fovea_model_options;

typedef struct fovea_model_info {
  const char* family;
  int context;
  int vocabulary_size;
  int embedding_width;
  int image_row_width;  ///< of the embeddings that fovea_encode gives; a segment may have either width
  bool reads_images;
  bool reads_video;
} fovea_model_info;

/// `name` is a folder, a GGUF file or a Hub name. `options` may be null.
fovea_status fovea_model_load(const char* name, const fovea_model_options* options, const fovea_stop* stop,
                              fovea_model** model);
/// It lasts as long as the model.
const fovea_model_info* fovea_model_get_info(const fovea_model* model);
void fovea_model_free(fovea_model* model);

// Images

typedef struct fovea_image fovea_image;

fovea_status fovea_image_load(const char* file_or_url, const fovea_stop* stop, fovea_image** image);
/// Copies the contents of an image file.
fovea_status fovea_image_from_bytes(const void* bytes, size_t size, fovea_image** image);
/// Copies 8-bit RGB, row by row with no padding.
fovea_status fovea_image_from_pixels(const uint8_t* rgb, int width, int height, fovea_image** image);
void fovea_image_free(fovea_image* image);

// Videos. A clip goes wherever an image does, and its frames are decoded when a model needs them.

typedef fovea_image fovea_video;

/// Zero leaves each field to the model. The last two stay within the model's options.
typedef struct fovea_video_options {
  size_t size;  ///< sizeof(fovea_video_options)
  double fps;   ///< frames taken for each second
  int max_frames;
  int max_tokens;
} fovea_video_options;

/// A file must not change until the clip is freed. `options` may be null, also below.
fovea_status fovea_video_load(const char* file_or_url, const fovea_video_options* options,
                              const fovea_stop* stop, fovea_video** video);
/// Copies the contents of a video file.
fovea_status fovea_video_from_bytes(const void* bytes, size_t size, const fovea_video_options* options,
                                    const fovea_stop* stop, fovea_video** video);
/// Images of one size, `fps` of them for each second. They may be freed at once.
fovea_status fovea_video_from_frames(const fovea_image* const* frames, size_t count, double fps,
                                     const fovea_video_options* options, fovea_video** video);
void fovea_video_free(fovea_video* video);

// Answers

/// A piece of a chat: a text, an image or a video.
typedef struct fovea_part {
  const char* role;  ///< begins a message; null continues one, or begins the first as "user"
  const char* text;
  const fovea_image* image;
} fovea_part;

/// Zero or null turns each field off.
typedef struct fovea_generate_options {
  size_t size;  ///< sizeof(fovea_generate_options)
  int max_tokens;
  float temperature;
  int top_k;
  float top_p;
  uint64_t seed;  ///< 0 is a random one
  const char* json_schema;
  /// Streams whole characters, with no terminator, on the calling thread. It may cancel, but not use the
  /// model.
  void (*on_text)(const char* text, size_t size, void* user_data);
  void* user_data;
  const char* cache_salt;  ///< only calls with the same salt share cached prompts and images
  /// "none", "low", "medium", "high" and so on. Null leaves it to the chat template.
  const char* reasoning_effort;
  /// One for each of the model's adapters, where 0 is off. Null keeps the scales that they were loaded with.
  const float* adapter_scales;
} fovea_generate_options;

typedef enum fovea_finish {
  FOVEA_FINISH_STOP,
  FOVEA_FINISH_MAX_TOKENS,
  FOVEA_FINISH_CONTEXT_FULL,
} fovea_finish;

typedef struct fovea_answer {
  const char* text;  ///< terminated
  size_t text_size;
  fovea_finish finish;
  int prompt_tokens;
  int answer_tokens;
  const char* reasoning;  ///< terminated; a thinking model's, which is neither in the text nor streamed
} fovea_answer;

/// `options` may be null.
fovea_status fovea_generate(fovea_model* model, const fovea_part* parts, size_t part_count,
                            const fovea_generate_options* options, const fovea_stop* stop,
                            fovea_answer** answer);
void fovea_answer_free(fovea_answer* answer);

// Batches of tokens and embeddings. In these names, a "row" is one token of a sequence.

typedef struct fovea_tokens {
  const int32_t* ids;
  size_t count;
} fovea_tokens;

/// A row-major float matrix, with a row for each token: embeddings or logits.
typedef struct fovea_rows {
  const float* values;
  size_t count;
  int width;
} fovea_rows;

/// Control tokens in the text stay text. `starts_sequence` adds the tokenizer's start token, if it has one.
fovea_status fovea_tokenize(const fovea_model* model, const char* text, bool starts_sequence,
                            fovea_tokens** tokens);
void fovea_tokens_free(fovea_tokens* tokens);

/// The bytes that a token stands for, which may be part of a character. Writes at most `capacity` of them,
/// with no terminator, and sets `size` to their full count.
fovea_status fovea_token_bytes(const fovea_model* model, int32_t id, char* bytes, size_t capacity,
                               size_t* size);

/// Whether the model ends an answer with this token.
bool fovea_is_stop_token(const fovea_model* model, int32_t id);

/// Looks up the embeddings of these tokens.
fovea_status fovea_embed(fovea_model* model, const int32_t* ids, size_t count, fovea_rows** rows);
void fovea_rows_free(fovea_rows* rows);

/// A token's RoPE position, and the inclusive range of tokens in its sequence that it attends to.
typedef struct fovea_row_layout {
  float t, y, x;
  int first_visible, last_visible;
} fovea_row_layout;

/// Consecutive tokens of a sequence: ids or embeddings, not both.
typedef struct fovea_segment {
  fovea_tokens tokens;
  fovea_rows embeddings;
  const fovea_row_layout* layout;  ///< one for each token; null is causal and consecutive
} fovea_segment;

/// The LoRA and LongRoPE settings of a whole sequence. A model that lacks one ignores it.
typedef struct fovea_variant {
  bool adapter;
  bool long_rope;
} fovea_variant;

/// The variant that a sequence of this length needs. If it changes as the sequence grows, prefill a new one.
fovea_status fovea_model_variant(const fovea_model* model, bool has_image, int length,
                                 fovea_variant* variant);

typedef struct fovea_encoded {
  /// Their layouts start at token 0. To put them after other tokens, pass copies with shifted or null
  /// layouts.
  const fovea_segment* segments;
  size_t segment_count;
  fovea_variant variant;  ///< for the sequence that takes them
} fovea_encoded;

/// Applies the chat template and runs the vision encoder. The images become segments of embeddings.
fovea_status fovea_encode(fovea_model* model, const fovea_part* parts, size_t part_count,
                          const fovea_stop* stop, fovea_encoded** encoded);
/// The same with `adapter_scales` as in fovea_generate_options. The sequence must then have them too.
fovea_status fovea_encode_with_adapters(fovea_model* model, const fovea_part* parts, size_t part_count,
                                        const float* adapter_scales, const fovea_stop* stop,
                                        fovea_encoded** encoded);
void fovea_encoded_free(fovea_encoded* encoded);

/// One sequence's KV cache, for one thread at a time.
typedef struct fovea_sequence fovea_sequence;

/// `variant` may be null.
fovea_status fovea_sequence_new(fovea_model* model, const fovea_variant* variant, fovea_sequence** sequence);
/// The same with `adapter_scales` as in fovea_generate_options.
fovea_status fovea_sequence_new_with_adapters(fovea_model* model, const fovea_variant* variant,
                                              const float* adapter_scales, fovea_sequence** sequence);
int fovea_sequence_length(const fovea_sequence* sequence);
fovea_status fovea_sequence_truncate(fovea_sequence* sequence, int length);
void fovea_sequence_free(fovea_sequence* sequence);

typedef struct fovea_batch_item {
  fovea_sequence* sequence;
  const fovea_segment* segments;
  size_t segment_count;
  /// The tokens to return logits for, indexed across the segments; negative indices count from the end. Null
  /// means the last token.
  const int* logit_rows;
  size_t logit_row_count;
} fovea_batch_item;

/// Appends every item's tokens to its sequence in one forward pass, and returns the logits of all items, in
/// order. If it fails, the sequences are unchanged.
fovea_status fovea_forward(fovea_model* model, const fovea_batch_item* items, size_t item_count,
                           const fovea_stop* stop, fovea_rows** logits);

#ifdef __cplusplus
}
#endif
