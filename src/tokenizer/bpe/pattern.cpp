#include "tokenizer/bpe/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <new>

#include "base/error.h"
#include "base/utf8.h"

namespace fovea::bpe {
namespace {

std::string describe_error(int code) {
  PCRE2_UCHAR message[256] = {};
  pcre2_get_error_message(code, message, sizeof message);
  return reinterpret_cast<const char*>(message);
}

}  // namespace

Pattern Pattern::exact(std::string_view text) {
  return {std::string(text), text, true};
}

Pattern Pattern::regex(std::string_view expression) {
  return {oniguruma_to_pcre2(expression), expression, false};
}

Pattern::Pattern(const std::string& pcre2_source, std::string_view original, bool is_exact) {
  const std::uint32_t options = PCRE2_UTF | (is_exact ? PCRE2_LITERAL : PCRE2_UCP | PCRE2_MULTILINE);
  int error = 0;
  PCRE2_SIZE error_offset = 0;
  code_.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(pcre2_source.data()), pcre2_source.size(), options,
                            &error, &error_offset, nullptr),
              pcre2_code_free);
  if (!code_) fail("cannot compile the pattern {}: {}", excerpt(original), describe_error(error));
  // Where the system forbids generated code this fails, and the interpreter gives the same matches.
  pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE);
}

void Pattern::for_each_match(std::string_view text, const std::function<void(Range)>& visit) const {
  if (text.empty()) return;
  const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> data(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  if (!data) throw std::bad_alloc();
  const auto search = [&](std::size_t from, std::uint32_t options) {
    return pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), from,
                       options | PCRE2_NO_UTF_CHECK, data.get(), nullptr);
  };

  std::size_t last_end = std::string_view::npos;
  for (std::size_t from = 0; from <= text.size();) {
    int status = search(from, 0);
    if (status == PCRE2_ERROR_JIT_STACKLIMIT) status = search(from, PCRE2_NO_JIT);
    if (status == PCRE2_ERROR_NOMATCH) break;
    if (status < 0) fail("the tokenizer's pattern cannot split this text: {}", describe_error(status));
    const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(data.get());
    const Range match{bounds[0], bounds[1]};
    // An empty match counts unless it touches the match before it.
    if (last_end != match.end) {
      visit(match);
      from = last_end = match.end;
    } else {
      from += from < text.size() ? character_at(text, from).size : 1;
    }
  }
}

}  // namespace fovea::bpe
