#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace fovea::jinja {

struct JinjaToken {
  enum class Kind : std::uint8_t {
    text,
    begin_output,
    begin_statement,
    end_tag,
    name,
    string,
    number,
    symbol,
    end
  };

  Kind kind;
  std::string text;  ///< a string's text has its escapes resolved
  int line;
};

/// Splits a template into tokens, the last of kind `end`, with trim_blocks and lstrip_blocks applied.
std::vector<JinjaToken> tokenize(std::string_view source, std::string_view name);

/// Throws an Error that names the template and the line.
[[noreturn]] void fail_at(std::string_view name, int line, std::string_view message);

}  // namespace fovea::jinja
