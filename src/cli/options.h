#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "fovea/convert.h"
#include "fovea/documents/batch_job.h"
#include "fovea/documents/job.h"
#include "fovea/documents/reader.h"
#include "fovea/documents/writer.h"
#include "fovea/model_list.h"
#include "fovea/types/image.h"
#include "fovea/types/model_info.h"
#include "server/options.h"

// What the command line asked for, already checked.

namespace fovea::cli {

/// Stands for standard input where a file is expected.
inline constexpr const char* kStandardInput = "-";

/// Takes the place of the default model, which reads no video, if a command line has a clip.
inline constexpr const char* kDefaultVideoModel = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct";

struct ModelFlags {
  std::string name;
  ModelOptions options;
  std::string template_file;              ///< its text is in `options`
  bool asks_for_tensor_parallel = false;  ///< --split-mode is row or tensor
  bool is_default = false;                ///< `name` is the default of run and chat
};

/// A flag that is unset keeps the model's recommended value.
struct SamplingFlags {
  std::optional<float> temperature;
  std::optional<int> top_k;
  std::optional<float> top_p;
  std::optional<float> min_p;
  std::optional<float> repeat_penalty;
  std::optional<int> repeat_last_n;
  std::optional<float> presence_penalty;
  std::optional<float> frequency_penalty;
  std::int64_t seed = -1;  ///< -1 is a random one
};

struct GrammarFlag {
  Grammar (*compile)(std::string_view) = nullptr;  ///< null if no flag was given
  std::string name;                                ///< the flag's
  std::string value;
  bool is_file = false;
};

struct AnswerFlags {
  SamplingFlags sampling;
  GrammarFlag grammar;
  int max_tokens = -1;  ///< -1 is no limit
  std::vector<std::string> stop_strings;
  bool ignore_stop_tokens = false;
  bool speculate = true;
  std::optional<bool> thinks;
  std::string effort;  ///< empty leaves it to the template
  std::optional<int> reasoning_budget;
  bool separates_reasoning = true;
};

struct RunCommand {
  ModelFlags model{.name = kDefaultChatModel, .is_default = true};
  std::vector<std::string> arguments;  ///< as typed; they are also in `prompt` and `images`
  documents::PageRanges pages = documents::PageRanges();
  AnswerFlags answer;
  std::string prompt;
  std::string prompt_file;
  std::string prediction_file;
  std::string system;
  std::vector<std::string> images;
  std::vector<std::string> videos;
  bool raw = false;
  bool json = false;
  std::optional<int> logprobs;
};

struct ChatCommand {
  ModelFlags model{.name = kDefaultChatModel, .is_default = true};
  std::vector<std::string> arguments;  ///< as typed; they are also in `images`
  documents::PageRanges pages = documents::PageRanges();
  AnswerFlags answer;
  std::string system;
  std::vector<std::string> images;
  std::vector<std::string> videos;
};

/// `list | read | report` is a whole run, in which a scheduler may deal the documents out to many readers.
enum class OcrStep : std::uint8_t { all, list, read, report };

struct OcrCommand {
  std::vector<std::string> inputs;
  std::string folder;       ///< empty is standard output
  std::string output_stem;  ///< if --output named a file, which lies in `folder`
  documents::Format format = documents::Format::md;
  bool has_format = false;  ///< --format was given
  // No page shares a prefix with another, and of tiles only blank ones repeat, so caches would only grow.
  ModelFlags model{.name = documents::kDefaultModel,
                   .options = {.prefix_cache_bytes = 0, .tile_cache_bytes = std::size_t{16} << 20}};
  documents::ReadOptions read;
  documents::JobOptions run;
  OcrStep step = OcrStep::all;
  std::string password_file;  ///< its password is in `run`
};

struct BatchCommand {
  std::vector<std::string> inputs;
  std::string output;                          ///< empty is standard output
  std::optional<documents::RowFormat> format;  ///< unset goes by the output's ending
  ModelFlags model{.options = {.prefix_cache_bytes = std::size_t{256} << 20,
                               .tile_cache_bytes = std::size_t{16} << 20,
                               .video_cache_bytes = 0}};
  AnswerFlags answer{.max_tokens = 4096};  // one repetition loop must not hold up the whole batch
  std::string prompt;
  std::string prompt_file;
  std::string system;
  documents::JobOptions run;
  double least_confidence = documents::kLeastConfidence;
  std::string password_file;  ///< its password is in `run`
};

struct InspectCommand {
  std::string image;
  ModelFlags model;
  ImageBudget image_budget;
  std::string picture_file;
  std::string tiles_file;
  bool json = false;
};

struct ListCommand {
  std::string folder;  ///< empty is the caches
  bool shows_all = false;
  bool json = false;
};

struct PullCommand {
  ModelFlags model;
};

struct ConvertCommand {
  std::string model;
  std::string folder;
  ConvertOptions options;
};

struct PeerAddress {
  std::string name;  ///< the URL, unless one was given
  std::string url;
};

struct BenchCommand {
  ModelFlags model;
  std::string image;
  std::string video;
  std::optional<Size> size;
  int pictures = 1;
  std::string prompt = "Describe this picture in detail.";
  int tokens = 64;
  int runs = 5;
  std::vector<PeerAddress> peers;
  bool repeats_picture = false;
  bool records_tasks = false;
  bool json = false;
};

struct ServeCommand {
  ModelFlags model{.options = {.tile_cache_bytes = std::size_t{512} << 20}};
  AnswerFlags answer;
  server::ServerOptions server;
  server::ApiOptions api;
  server::RouterOptions router;        ///< counts if `model` has no name
  std::set<std::string> router_flags;  ///< those that were given
  std::optional<int> micro_batch_rows;
  std::string key_file;
  std::vector<std::string> notices;  ///< about flags that have no effect
};

struct ListDevicesCommand {};

/// Such as the help or the version.
struct PrintCommand {
  std::string text;
};

using Command =
    std::variant<PrintCommand, ListDevicesCommand, ListCommand, RunCommand, ChatCommand, OcrCommand,
                 BatchCommand, InspectCommand, PullCommand, ConvertCommand, BenchCommand, ServeCommand>;

}  // namespace fovea::cli
