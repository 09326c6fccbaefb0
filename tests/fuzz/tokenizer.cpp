// An input is a tokenizer.json or a tekken.json, a zero byte, and a text to encode.

#include <fmt/core.h>

#include "fuzz/target.h"
#include "fuzz/tokens.h"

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

void run_tokenizer(std::string_view input) {
  const auto [file, text] = Halves(input);
  const bool is_tekken = file.find("default_vocab_size") != file.npos;
  encode_and_decode(
      is_tekken ? Tokenizer::from_tekken(file, "tekken.json") : Tokenizer::from_json(file, "tokenizer.json"),
      text);
}

Strings tokenizer_seeds() {
  Strings seeds = {small_tokenizer(R"("normalizer":{"type":"Sequence","normalizers":[{"type":"NFKC"},
    {"type":"Prepend","prepend":"▁"},{"type":"Replace","pattern":{"Regex":"\\s+"},"content":"▁"}]},
    "decoder":{"type":"Sequence","decoders":[{"type":"Replace","pattern":{"String":"▁"},"content":" "},
    {"type":"ByteFallback"},{"type":"Fuse"},{"type":"Strip","content":" ","start":1,"stop":0}]})"),
                   small_tokenizer(R"("pre_tokenizer":{"type":"Sequence","pretokenizers":[{"type":"Digits"},
    {"type":"Split","pattern":{"Regex":"(?i:'s)|[^\\w\\x41]{1,3}|\\p{Han}+(?!\\S)|a"},"behavior":"Contiguous"},
    {"type":"Metaspace","replacement":"▁"},{"type":"ByteLevel"}]},"decoder":{"type":"ByteLevel"})")};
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
