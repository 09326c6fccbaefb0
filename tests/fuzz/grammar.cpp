// An input is a JSON schema or a GBNF grammar. What follows a zero byte seeds a walk through it.

#include <nlohmann/json.hpp>

#include "constraints/grammar/matcher.h"
#include "fuzz/mutator.h"
#include "text/grammar_support.h"

namespace fovea::fuzz {
namespace {

constexpr std::size_t kLongestWalk = 120;

std::optional<char> fitting_byte(grammar::Matcher& matcher, bool hurries, Random& random) {
  const auto fits = [&](char byte) { return matcher.after(matcher.state(), byte) != grammar::kDead; };
  for (const char closer : std::string_view(hurries ? "\"}]," : "")) {
    if (fits(closer)) return closer;
  }
  const unsigned first = random();
  for (unsigned i = 0; i < 256; ++i) {
    if (const auto byte = static_cast<char>(first + i * 97); fits(byte)) return byte;
  }
  return std::nullopt;
}

/// A text of the grammar, unless the walk ends before one does.
std::optional<std::string> walk(const Grammar& rules, Random& random) {
  grammar::Matcher matcher(rules);
  std::string text;
  while (text.size() < kLongestWalk) {
    const std::optional<char> byte = fitting_byte(matcher, random() % kLongestWalk < 2 * text.size(), random);
    require(byte || matcher.is_complete(), "a text can always be completed: " + text);
    if (!byte || (matcher.is_complete() && random() % 4 == 0)) return text;
    require(matcher.read({&*byte, 1}), "a byte that fits is read");
    text += *byte;
  }
  return std::nullopt;
}

void run_grammar(std::string_view input) {
  const auto [source, seed] = Halves(input);
  const bool is_schema = source.starts_with('{');
  const Grammar rules = is_schema ? Grammar::from_json_schema(source) : Grammar::from_gbnf(source);
  Random random(std::hash<std::string_view>()(seed));
  const std::optional<std::string> text = walk(rules, random);
  if (!text) return;
  require(grammar::accepts(rules, *text), "a second matcher agrees: " + *text);
  require_valid_utf8(*text, "a grammar's text");
  if (is_schema) require(nlohmann::json::accept(*text), "a schema's text is JSON: " + *text);
}

Strings grammar_seeds() {
  return {
      "root ::= item (\",\" ws item){0,3} # a list\nitem ::= [a-zé]+ | \"(\" root? \")\" | "
      "[^\\x00-\\u00ff]{2}\n"
      "ws ::= [ \\t\\n]*",
      "root ::= (\n  \"a\" | \"ab\" | . | \"\\U0001F600\"\n){2,} end\nend ::= | \"\\\"\" end",
      R"({"type":"object","properties":{"a":{"type":"integer","minimum":-5,"exclusiveMaximum":120},
          "b":{"enum":["x",1.5,null,{"c":[true]}]},"c":{"const":"é"}},"required":["a"],"additionalProperties":false})",
      R"({"$defs":{"n":{"type":"object","properties":{"next":{"anyOf":[{"$ref":"#/$defs/n"},{"type":"null"}]}},
          "required":["next"],"title":"N"}},"$ref":"#/$defs/n"})",
      R"({"type":"array","prefixItems":[{"type":"boolean"}],"items":{"type":"number","exclusiveMinimum":0.25,
          "maximum":1e3},"minItems":1,"maxItems":3})",
      R"({"type":["string","null"],"minLength":2,"maxLength":9,"pattern":"^(?:[A-Z]\\d{1,2}|\\w+-[^x])*$"})",
      R"({"oneOf":[{"type":"string","format":"date-time"},{"type":"integer","multipleOf":5}]})",
      R"({"allOf":[{"type":"object","additionalProperties":{"type":"string","format":"uuid"}},
          {"propertyNames":{"type":"string"}}]})"};
}

}  // namespace

const Target kGrammar = {"grammar", run_grammar, grammar_seeds,
                         R"(::= root | ( ) [ ] [^ * + ? {2} {0,99999} \x \u
  \U <[1]> ! definitions # not if then else contains uniqueItems minProperties maxProperties patternProperties
  additionalItems nullable discriminator default date time duration email ipv4 ipv6 uri hostname \p{L} \b \s \S
  (?= (?: \1 .*)"};

}  // namespace fovea::fuzz
