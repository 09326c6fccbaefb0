#pragma once

// A pair is a GGUF text model with its mmproj projector. These tables map its keys and tensors to those of a
// Hugging Face folder, which is what families load. Each serves reading and writing alike.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "checkpoint/gguf/file.h"
#include "models/family.h"
#include "tokenizer/gguf_vocabulary.h"

namespace fovea::gguf {

/// Every file that fovea writes has these. The version covers the `fovea.` keys and fovea's own layouts.
inline constexpr int kLayoutVersion = 1;
inline constexpr char kLayoutVersionKey[] = "fovea.layout_version";
inline constexpr char kModelTypeKey[] = "fovea.model_type";

/// Where a folder keeps a setting.
enum class ConfigPart : std::uint8_t {
  model,       ///< config.json
  text,        ///< the decoder's part of it
  vision,      ///< its `vision_config`
  image,       ///< the image processor's settings
  generation,  ///< generation_config.json
  video,       ///< the video processor's settings
};

/// As written: u32, i32, f32, f64, bool, string, and arrays of i32 and f32.
enum class KeyType : std::uint8_t { count, integer, real, exact_real, flag, text, integers, reals };

enum class KeyUse : std::uint8_t {
  optional,
  required,
  only_read,  ///< another spelling, or one that a writer sets
};

struct KeyName {
  std::string_view key;  ///< a leading "@" stands for the architecture
  KeyType type;
  ConfigPart place;
  std::string_view setting;  ///< dots lead through nested objects
  KeyUse use = KeyUse::optional;
};

/// What llama.cpp's converter does to a tensor.
enum class Change : std::uint8_t {
  none,
  pair_rows,   ///< in each head, row j of either half goes to row 2j or 2j + 1
  add_one,     ///< to each value
  split_qkv,   ///< into thirds, named with q, k and v for the "%" in the stored name
  split_time,  ///< a kernel over two frames into one for each; the second's name ends in ".1"
};

/// The least that a matrix is stored in. Any other tensor is F32.
enum class Storage : std::uint8_t { any, sixteen_bits, f32 };

/// In both names, "#" stands for a number, "*" for `weight` or `bias`, and "$" for one of the four bounds to
/// which a layer clamps, such as `input_min`.
struct TensorName {
  std::string_view stored;
  std::string_view name;
  Change change = Change::none;
  Storage storage = Storage::any;

  /// The stored number for each of the folder's, from config.json, if they differ.
  std::vector<int> (*numbers)(const Config& config) = nullptr;
};

struct TensorGroup {
  std::vector<std::string_view> prefixes;  ///< of the folder's names; reading uses the first
  std::vector<TensorName> names;
};

/// One of the matrices of a decoder layer that a converter has stacked into one tensor.
struct StackedMatrix {
  std::string_view name;  ///< as in "blk.N.NAME.weight"
  std::int64_t rows = 0;
};

struct GgufReader;
struct GgufWriter;

/// One file of a pair.
struct FileLayout {
  std::vector<KeyName> keys;  ///< if several name one setting, reading prefers the last
  std::vector<TensorGroup> tensors;

  /// For what a table cannot say. They run after the keys are read, and before they are written.
  std::vector<void (*)(GgufReader&)> readers;
  std::vector<void (*)(GgufWriter&)> writers;
};

struct Pair {
  File text;
  std::optional<File> projector;

  std::string architecture() const { return text.metadata.get<std::string>("general.architecture"); }
  std::string projector_type() const;
};

struct ModelLayout {
  std::string_view model_type;
  std::vector<std::string_view> architectures;  ///< the first is written
  std::string_view projector_type;              ///< empty if the model reads only text

  /// Picks this layout among those of one architecture, in place of a comparison of projector types.
  bool (*claims)(const Pair& pair) = nullptr;

  /// Runs the text file alone, where no family of text-only models does.
  const Family* without_projector = nullptr;

  std::string_view implied_config = "{}";  ///< what config.json holds where no key says otherwise

  // Sections of config.json with the family's defaults. If null, they are taken as they stand.
  Config (*text_config)(const Config& config) = nullptr;
  Config (*vision_config)(const Config& config) = nullptr;
  bool nests_text_config = false;

  std::vector<std::string_view> stop_tokens;  ///< for other converters' files, which name only one

  /// What the text file's "blk.LAYER.NAME.weight" stacks, if anything. Null means that `attn_qkv` is Llama's.
  std::vector<StackedMatrix> (*stacked_matrices)(const Config& config, int layer,
                                                 std::string_view name) = nullptr;

  FileLayout text;
  FileLayout projector;

  /// The projector's last matrix, whose dimension `output_axis` is the decoder's width.
  std::string_view output_tensor;
  std::size_t output_axis = 0;

  std::string_view four_bit_warning;

  /// The decoder's part of config.json.
  Config text_settings(const Config& config) const {
    if (text_config != nullptr) return text_config(config);
    return nests_text_config ? config.section("text_config") : config;
  }
};

/// Reads a pair's keys into the settings of a Hugging Face folder.
struct GgufReader {
  const ModelLayout& layout;
  const Pair& pair;
  const File& file;  ///< the one being read
  GgufVocabulary& vocabulary;
  Config& config;
  Config& image_settings;
  Config& generation;
  Config& video_settings;

  bool is_by_fovea() const { return file.metadata.has(kLayoutVersionKey); }

  std::string full_key(std::string_view key) const;
  bool has(std::string_view key) const { return file.metadata.has(full_key(key)); }

  template <typename T, typename... Fallback>
  T get(std::string_view key, Fallback... fallback) const {
    return file.metadata.get<T>(full_key(key), T(fallback)...);
  }

  /// From 1 to 2^24. A fallback of 0 makes the key required.
  int size(std::string_view key, int fallback = 0) const;
  int dimension(const std::string& tensor, std::size_t axis) const;
  [[noreturn]] void reject(std::string_view key, std::string_view problem) const;

  void set(ConfigPart place, std::string_view setting, const Config::Setting& value) const;
  void read_keys(const FileLayout& table);
};

/// Writes a folder's settings as a pair's keys. The family has accepted its settings and its tensors' shapes.
struct GgufWriter {
  const ModelLayout& layout;
  const ModelFolder& folder;
  const Tokenizer& tokenizer;
  const Decoder& decoder;  ///< with the sizes of its matrices, but not their values
  Metadata& metadata;
  std::vector<OutputTensor>& tensors;

  Config settings(ConfigPart place) const;

  std::string full_key(std::string_view key) const;
  void set(std::string_view key, Value value) const;
  void set_count(std::string_view key, int count) const { set(key, static_cast<std::uint32_t>(count)); }
  void add_tensor(const std::string& name, std::vector<float> values) const;

  /// A key that a writer has set keeps its value.
  void write_keys(const FileLayout& table);
};

template <typename T>
void append(std::vector<T>& list, std::initializer_list<T> more) {
  list.insert(list.end(), more);
}

}  // namespace fovea::gguf
