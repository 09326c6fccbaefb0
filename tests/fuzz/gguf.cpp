// An input is a whole file, or a pair described in JSON: {"text": FILE, "projector": FILE}, where a FILE is
// {"keys": {KEY: VALUE}, "tensors": {NAME: SHAPE}, "type": NUMBER}. Described tensors hold zeros,
// or ones where they are rotary factors.

#include <algorithm>

#include "checkpoint/gguf/file.h"
#include "fuzz/gguf_description.h"
#include "fuzz/target.h"
#include "fuzz/tensors.h"
#include "fuzz/tokens.h"
#include "models/gguf/reader.h"
#include "models/gguf/survey.h"
#include "models/video_support.h"

namespace fovea::fuzz {
namespace {

/// All that loading does, short of packing weights.
void read_as_model(const GgufPaths& paths) {
  Checkpoint checkpoint = gguf::read_pair(paths, gguf::open_pair(paths));
  const Family& family = *checkpoint.family;
  std::vector<ImagePlan> images;
  if (family.load_tiler != nullptr) {
    const std::unique_ptr<Tiler> tiler = family.load_tiler(checkpoint.folder);
    tiler->most_tokens({});
    images.push_back(tiler->plan({200, 90}, {}));
  }
  const Tokenizer tokenizer = checkpoint.take_tokenizer();
  encode_and_decode(tokenizer, kSampleText);
  const std::unique_ptr<PromptFormat> format = family.load_format(checkpoint.folder, tokenizer, "");
  gguf::survey(checkpoint).decoder.lay_out_state();

  ChatMessage question = {.role = "user", .parts = {{.text = PromptText::literal("What?")}}};
  if (!images.empty()) question.parts.push_back({.text = format->placeholder(0), .is_image = true});
  format->tokenize(format->render({.messages = {question}}), images);

  const VideoSupport video(checkpoint);
  if (!video.reads_video()) return;
  const VideoPlan clip = video.tiler("clip").plan({.size = {200, 90}, .frames = 75, .fps = 25}, {});
  format->tokenize_raw(PromptText::markup(format->video().expansion(clip)), clip.tile_plans());
}

void run_gguf(std::string_view input) {
  if (input.starts_with('{')) return read_as_model(write_described_pair(input));
  const std::filesystem::path path = scratch_file("whole.gguf", input);
  const gguf::File file = gguf::open(path);
  read_all_tensors(*file.tensors);
  if (file.metadata.has("general.architecture")) read_as_model({path, {}});
}

std::string file_of_every_type() {
  using std::vector;
  gguf::Metadata keys;
  for (const gguf::Value& value : std::initializer_list<gguf::Value>{
           true, 1U, -1, std::int64_t{1}, 0.5F, 0.5, std::string("a"), vector<bool>{true},
           vector<std::int32_t>{1, 2}, vector<std::int64_t>{1}, vector<float>{1},
           vector<std::string>{"a", "b"}})
    keys.set(std::string(1, static_cast<char>('a' + value.index())), value);
  keys.set("general.alignment", 8U);
  vector<gguf::OutputTensor> tensors;
  for (const TypeInfo& type : kTypes) {
    tensors.push_back({std::string(type.name), {1, type.block_values}, type.type, [&] {
                         return TensorView::owning(vector(type.block_bytes, std::byte{0x3C}), type.type, 1,
                                                   type.block_values);
                       }});
  }
  StagedFile file(scratch_file("seed.gguf", ""));
  gguf::write(file, keys, tensors, {});
  return read_file(file.path());
}

Strings gguf_seeds() {
  Strings seeds = {file_of_every_type()};
  for (const auto& folder : std::filesystem::directory_iterator(tiny_models())) {
    const bool differs_only_in_weights = folder.path().string().ends_with("outliers");
    if (!differs_only_in_weights) seeds.push_back(describe_as_pair(folder.path()));
  }
  std::ranges::sort(seeds);
  return seeds;
}

}  // namespace

const Target kGguf = {"gguf", run_gguf, gguf_seeds,
                      R"(split.count split.no split.tensors.count general.alignment
  llama.rope.scaling.type llama.rope.scaling.factor llama.expert_count llama.attention.sliding_window_pattern
  clip.vision.projector_type clip.use_silu tokenizer.ggml.eot_token_id rope_freqs.weight longrope linear)"};

}  // namespace fovea::fuzz
