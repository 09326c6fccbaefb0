// An input is JSON from a caller, with nlohmann's own tree as the reference. A tilde stands for so many
// letters that the parser takes its short cut past the string.

#include "base/json.h"

#include <nlohmann/json.hpp>

#include "base/strings.h"
#include "fovea/types/error.h"
#include "fuzz/target.h"

namespace fovea::fuzz {
namespace {

constexpr JsonLimits kSmallJsonLimits = {.levels = 16, .values = 500, .keys = 50};

void find_each_member(const JsonValue& value) {
  require_valid_utf8(value.path(), "a path");
  for (const JsonValue* item : value.items) {
    if (value.is(JsonValue::Kind::object)) require(value.find(item->name) == item, "a member is found");
    find_each_member(*item);
  }
}

void run_json(std::string_view input) {
  const std::string text = replaced(input.substr(0, 1000), "~", std::string(4096, 'a'));
  // It takes a zero byte for the end.
  const auto reference = nlohmann::json::parse(text.find('\0') == text.npos ? text : "", nullptr, false);
  try {
    const JsonDocument parsed(text, "the text", kSmallJsonLimits);
    find_each_member(parsed.root());
    const std::string dumped = parsed.root().dump();
    require(JsonDocument(dumped).root().equals(parsed.root()), "JSON reads back");
    if (reference.is_discarded()) {
      require(lower_case(text).find("\\ud") != text.npos, "no fault is mended but a lone surrogate");
    } else {
      require(nlohmann::json::parse(dumped) == reference, "the reference reads the same");
    }
  } catch (const Error& error) {
    const bool is_beyond_limit = std::string_view(error.what()).find("more than") != text.npos;
    require(reference.is_discarded() || is_beyond_limit, "valid JSON is accepted");
    throw;
  }
}

Strings json_seeds() {
  return {R"({"a":"~","b\\":["\"~","~\\","é~",""],"~":{"c/d":"~","c/d":null}})",
          R"([0,-0,1.5e300,-9223372036854775808,18446744073709551616,true,false,[],{}])",
          R"({"pair":"\ud83d\ude00","lone":"\ud83d ~ \\ud83d \uDE00","escapes":"\n\u0000\/"})", R"( "~" )"};
}

}  // namespace

const Target kJson = {"json", run_json, json_seeds, R"(~ " \ \" \\ \u \ud800 \udc00 , : [ ] { } e999 - .)"};

}  // namespace fovea::fuzz
