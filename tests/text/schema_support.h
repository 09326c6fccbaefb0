#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "constraints/schema/schema.h"
#include "grammar_support.h"
#include "support/helpers.h"

namespace fovea::schema_test {

using Texts = std::initializer_list<std::string_view>;

inline void check(const Grammar& grammar, Texts accepted, Texts rejected) {
  for (const std::string_view text : accepted) EXPECT_TRUE(grammar::accepts(grammar, text)) << text;
  for (const std::string_view text : rejected) EXPECT_FALSE(grammar::accepts(grammar, text)) << text;
}

inline void check(std::string_view schema, Texts accepted, Texts rejected) {
  SCOPED_TRACE(schema.substr(0, 200));
  check(Grammar::from_json_schema(schema), accepted, rejected);
}

/// The texts are given without their quotes.
inline void check_strings(std::string_view schema, Texts accepted, Texts rejected) {
  SCOPED_TRACE(schema.substr(0, 200));
  const Grammar grammar = Grammar::from_json_schema(schema);
  for (const std::string_view text : accepted) check(grammar, {'"' + std::string(text) + '"'}, {});
  for (const std::string_view text : rejected) check(grammar, {}, {'"' + std::string(text) + '"'});
}

inline void check_refused(std::string_view schema, const std::string& message) {
  EXPECT_THAT([&] { Grammar::from_json_schema(schema); }, test::fails_with(message)) << schema.substr(0, 200);
}

/// `count` copies of `item`, in which each @ is its index and each ~ the next one.
inline std::string repeated(std::string_view item, int count, std::string_view separator = "") {
  std::string text;
  for (int index = 0; index < count; ++index) {
    if (index > 0) text += separator;
    for (const char letter : item) {
      text += letter == '@'   ? std::to_string(index)
              : letter == '~' ? std::to_string(index + 1)
                              : std::string{letter};
    }
  }
  return text;
}

}  // namespace fovea::schema_test
