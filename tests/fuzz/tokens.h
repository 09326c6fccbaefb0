#pragma once

#include "fuzz/target.h"
#include "tokenizer/text_stream.h"
#include "tokenizer/tokenizer.h"

namespace fovea::fuzz {

inline constexpr std::string_view kSampleText =
    "<s> The cafe\u0301's 12 ﬁne\n\n  naïve 😀 한글 <|im_end|>\t[INST]aaaa</s> ";

/// As markup and as a message's text.
inline void encode_and_decode(const Tokenizer& tokenizer, std::string_view text) {
  PromptText prompt = PromptText::markup(text);
  prompt.append(text, true);
  TextStream stream;
  std::string decoded;
  for (const TokenId id : tokenizer.encode(prompt, true)) {
    require(id >= 0, "a token has an id");
    decoded += stream.push(tokenizer.bytes(id));
  }
  require_valid_utf8(decoded + stream.finish(), "decoded text");
}

}  // namespace fovea::fuzz
