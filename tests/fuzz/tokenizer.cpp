// An input is a tokenizer.json, a tekken.json or a described folder with a vocab.json; a zero byte; and a
// text to encode.

#include <fmt/core.h>

#include "fuzz/folder_description.h"
#include "fuzz/target.h"
#include "fuzz/tokens.h"
#include "models/folder_tokenizer.h"

namespace fovea::fuzz {
namespace {

/// With a vocabulary this small, most changes fall on the steps.
std::string small_tokenizer(std::string_view steps) {
  return fmt::format(R"({{{},"added_tokens":[
    {{"content":"<s>","special":true}},{{"content":"ab a","normalized":true,"single_word":true}},
    {{"content":"</s>","lstrip":true,"rstrip":true}}],
    "model":{{"type":"BPE","unk_token":"?","fuse_unk":true,"byte_fallback":true,"ignore_merges":false,
    "vocab":{{"?":0,"a":1,"b":2,"▁":3,"aa":4,"ab":5,"Ġ":6,"<0x0A>":7}},"merges":["a a",["a","b"]]}}}})",
                     steps);
}

std::string qwen_folder(std::string_view added_tokens) {
  return fmt::format(R"({{"config.json":{{"model_type":"qwen2"}},"vocab.json":{{"a":0,"Ġ":1,"aa":2,"Ġaa":3}},
    "merges.txt":"#version: 0.2\na a\r\nĠ aa\n",{}}})",
                     added_tokens);
}

Tokenizer tokenizer_of(std::string_view file) {
  if (file.find("vocab.json") != file.npos) {
    return read_tokenizer(
        ModelFolder::on_disk(write_described_folder(
            file, {"config.json", "vocab.json", "merges.txt", "tokenizer_config.json", "added_tokens.json"})),
        "");
  }
  const bool is_tekken = file.find("default_vocab_size") != file.npos;
  return is_tekken ? Tokenizer::from_tekken(file, "tekken.json")
                   : Tokenizer::from_json(file, "tokenizer.json");
}

void run_tokenizer(std::string_view input) {
  const auto [file, text] = Halves(input);
  encode_and_decode(tokenizer_of(file), text);
}

Strings tokenizer_seeds() {
  Strings seeds = {
      small_tokenizer(R"("normalizer":{"type":"Sequence","normalizers":[{"type":"NFKC"},
    {"type":"Prepend","prepend":"▁"},{"type":"Replace","pattern":{"Regex":"\\s+"},"content":"▁"}]},
    "decoder":{"type":"Sequence","decoders":[{"type":"Replace","pattern":{"String":"▁"},"content":" "},
    {"type":"ByteFallback"},{"type":"Fuse"},{"type":"Strip","content":" ","start":1,"stop":0}]})"),
      small_tokenizer(R"("pre_tokenizer":{"type":"Sequence","pretokenizers":[{"type":"Digits"},
    {"type":"Split","pattern":{"Regex":"(?i:'s)|[^\\w\\x41]{1,3}|\\p{Han}+(?!\\S)|a"},"behavior":"Contiguous"},
    {"type":"Metaspace","replacement":"▁"},{"type":"ByteLevel"}]},"decoder":{"type":"ByteLevel"})"),
      qwen_folder(R"("added_tokens.json":{"<|im_end|>":4,"fine":5})"),
      qwen_folder(R"("tokenizer_config.json":{"add_prefix_space":true,"additional_special_tokens":["<s>"],
    "added_tokens_decoder":{"4":{"content":"<s>","rstrip":true},"6":{"content":"</s>","special":true}}})")};
  for (const char* name :
       {"byte_level", "gemma", "metaspace", "mistral", "punctuation", "sentencepiece", "split", "tekken"})
    seeds.push_back(test_data(fmt::format("text/tokenizers/{}.json", name)));
  for (std::string& seed : seeds) seed = joined_halves(seed, kSampleText);
  return seeds;
}

}  // namespace

const Target kTokenizer = {"tokenizer", run_tokenizer, tokenizer_seeds,
                           R"(NFC NFD NFKD Removed MergedWithNext MergedWithPrevious never first always invert
                              dropout special_tokens token_str #version (?<= (?<! (?> (?= \W \d \A \z \Z \u0041
                              \x{41} \P{L} {2,} * + ? | ( ) [ ] ^ $ .)"};

}  // namespace fovea::fuzz
