#include <algorithm>
#include <set>

#include "schema_support.h"

namespace fovea::schema_test {
namespace {

TEST(Schema, AnyObject) {
  check(Grammar::any_json_object(), {"{}", R"({"a": [1, -2.5e3, {"b": null}], "": "\n", "c": true})"},
        {"[]", "1", " {}", "{} ", R"({"a": 1,})", R"({"a"})", R"({"a": [1,]})", "{a: 1}"});
  check("\xEF\xBB\xBFtrue\r\n", {"1", "[[]]"}, {""});
}

TEST(Schema, WhiteSpaceIsBounded) {
  check(Grammar::any_json_object(), {"{\n  \"a\": [\n\t\t1,\n    2\n  ]\n}", R"({ "a":[ ] })"},
        {"{  }", "{\n\n}", "{\n" + repeated(" ", 25) + "}", "{\n \n }"});
}

TEST(Schema, TypesAndConstants) {
  check(R"({"type": ["boolean", "null"]})", {"true", "null"}, {"0"});
  check(R"({"type": "boolean", "nullable": true})", {"false", "null"}, {"0"});
  check(R"({"enum": ["a\"", 1.5, null, {"k": [1]}]})", {R"("a\"")", "1.5", "null", R"({"k": [1]})"},
        {R"("a")", "{}"});
  check(R"({"enum": ["a", "bb", 1, 5, 5.5], "type": ["string", "integer"], "minLength": 2, "minimum": 2})",
        {R"("bb")", "5"}, {R"("a")", "1", "5.5"});
  check(R"({"enum": [[1, 1], [1, 2], {"a": 1}, {}], "uniqueItems": true, "required": ["a"]})",
        {"[1,2]", R"({"a":1})"}, {"[1,1]", "{}"});
  check(R"({"enum": [1, 2, true], "const": 1.0})", {"1"}, {"2", "true"});
}

TEST(SchemaObjects, ThoseWithOptionalKeysTakeAnyOrder) {
  check(R"({"properties": {"z": {"const": 1}, "a": {"const": 2}, "m": {"const": 3}}, "required": ["a"]})",
        {R"({"a":2})", R"({"z":1,"a":2})", R"({"a":2,"z":1})", R"({"z":1,"a":2,"m":3})",
         R"({"m":3,"z":1,"a":2})"},
        {"{}", R"({"z":1})", R"({"m":3,"z":1})", R"({"a":2,"z":1,"a":2})", R"({"a":2,"x":0})", R"({,"a":2})",
         "1"});
  check(
      R"({"properties": {"a": {}, "b": {}}, "required": ["b"], "additionalProperties": true, "maxProperties": 3})",
      {R"({"b":1,"a":1,"x":1})", R"({"b":1,"x":1,"y":1})", R"({"b":1,"x":1,"a":1})"},
      {R"({"a":1,"x":1})", R"({"x":1,"b":1})", R"({"b":1,"a":1,"x":1,"y":1})"});
  check(R"({"required": ["4"], "maxProperties": 2, "properties": {)" + repeated(R"("@": {})", 9, ",") + "}}",
        {R"({"0":1,"4":1})", R"({"4":1,"8":1})", R"({"4":1,"0":1})"},
        {R"({"0":1})", R"({"0":1,"4":1,"8":1})"});
}

TEST(SchemaObjects, HundredsOfKeysTakeAnyOrderInLittleMemory) {
  constexpr int kKeys = 600;
  const Grammar grammar =
      Grammar::from_json_schema(R"({"required": ["key0", "key300"], "properties": {)" +
                                repeated(R"("key@": {"type": "integer"})", kKeys, ",") + "}}");
  EXPECT_LT(grammar.rules().list.size(), 20 * kKeys);
  grammar::Matcher matcher(grammar);
  ASSERT_TRUE(matcher.read("{"));
  for (int i = 1; i <= kKeys; ++i) {
    ASSERT_TRUE(matcher.read(i == 1 ? "" : ", "));
    if (i > 1) {
      EXPECT_EQ(matcher.after(matcher.state(), R"("key7")"), grammar::kDead) << "it came first";
    }
    ASSERT_TRUE(matcher.read("\"key" + std::to_string(7 * i % kKeys) + "\": 1"));
    EXPECT_EQ(matcher.after(matcher.state(), "}") != grammar::kDead, i == kKeys) << "key0 comes last";
    ASSERT_LT(matcher.bytes(), 6 << 20);
  }
  EXPECT_EQ(matcher.after(matcher.state(), ","), grammar::kDead);
}

TEST(SchemaObjects, EachObjectOfAUnionOrANestRemembersItsOwnKeys) {
  check(R"({"anyOf": [{"properties": {"a": {}, "b": {}, "c": {}}, "required": ["c"]},
                      {"properties": {"b": {}, "a": {}, "d": {}}, "required": ["a"]}]})",
        {R"({"b":1,"c":1})", R"({"b":1,"a":1})", R"({"a":1,"b":1,"c":1})"},
        {R"({"b":1})", R"({"a":1,"d":1,"c":1})"});
  check(R"({"properties": {"a": {"$ref": "#"}, "b": {"$ref": "#"}}})",
        {R"({"b":{"b":{},"a":{}},"a":{"b":{}}})"}, {R"({"b":{"a":{}},"b":{}})", R"({"b":{"a":{},"a":{}}})"});
}

/// Whether a text of one-letter keys is valid: 'a' is required, 'b' and 'c' are optional, 'x' is unnamed,
/// follows 'a' and counts only once towards the least, and nothing fits 'd'.
bool fits_counts(const std::string& keys, int least, int most) {
  const auto times = [&](char key) { return std::ranges::count(keys, key); };
  return times('a') == 1 && times('b') <= 1 && times('c') <= 1 && times('d') == 0 &&
         keys.find('a') < keys.find('x') && std::ssize(keys) <= most &&
         std::ssize(std::set(keys.begin(), keys.end())) >= least;
}

/// Walks all keys that may follow `keys`, and returns whether some valid object starts with those.
bool walk_keys(grammar::Matcher& matcher, grammar::State state, const std::string& keys, int least,
               int most) {
  const auto after = [&](const std::string& text) {
    return state == grammar::kDead ? state : matcher.after(state, text);
  };
  bool can_end = fits_counts(keys, least, most);
  EXPECT_EQ(after("}") != grammar::kDead, can_end) << keys;
  bool can_go_on = false;
  for (const char key : std::string(std::ssize(keys) <= most ? "abcdx" : "")) {
    const std::string member = std::string(keys.empty() ? "\"" : ",\"") + key + "\":null";
    can_go_on |= walk_keys(matcher, after(member), keys + key, least, most);
  }
  EXPECT_EQ(after(keys.empty() ? "\"" : ",") != grammar::kDead, can_go_on) << keys;
  return can_end || can_go_on;
}

TEST(SchemaObjects, NoOrderOfKeysLeadsToADeadEnd) {
  for (int most = 1; most <= 5; ++most) {
    for (int least = 0; least <= std::min(most, 4); ++least) {
      const std::string counts =
          R"({"minProperties": )" + std::to_string(least) + R"(, "maxProperties": )" + std::to_string(most);
      SCOPED_TRACE(counts);
      grammar::Matcher matcher(Grammar::from_json_schema(counts + R"(, "required": ["a"],
          "properties": {"d": false, "c": {}, "a": {}, "b": {}}, "additionalProperties": true})"));
      EXPECT_TRUE(walk_keys(matcher, matcher.after(matcher.state(), "{"), "", least, most));
    }
  }
}

TEST(SchemaObjects, OthersKeepTheOrderOfTheirKeys) {
  check(R"({"properties": {"z": {}, "a": {}}, "required": ["a", "z"]})", {R"({"z":1,"a":1})"},
        {R"({"a":1,"z":1})"});
  check(R"({"required": ["a"], "additionalProperties": {"type": "null"}})", {R"({"a":null})"},
        {"{}", R"({"a":1})"});
}

TEST(SchemaObjects, OtherKeysCannotPassForDeclaredOnes) {
  check(
      R"({"properties": {"ab": {"type": "null"}, "é": false}, "additionalProperties": {"type": "integer"}})",
      {R"({"ab":null,"a":1,"abc":2})", R"({"":1})"},
      {R"({"ab":1})", R"({"ab":null,"ab":1})", R"({"\u0061b":1})", R"({"\u00e9":1})", R"({"x":null})"});
}

TEST(SchemaObjects, KeysFollowNamesAndPatterns) {
  check(R"({"propertyNames": {"enum": ["a", "b"]}, "additionalProperties": {"const": 1}})",
        {"{}", R"({"a":1,"b":1})"}, {R"({"c":1})", R"({"a":1,"a":1})"});
  check(R"({"type": "object", "propertyNames": {"maxLength": 1}})", {R"({"a":1})"}, {R"({"ab":1})"});
  check(
      R"({"properties": {"n1": {"minimum": 5}}, "patternProperties": {"^n": {"type": "integer"}, "s$": {"type": "null"}}})",
      {R"({"n1":5,"n2":0,"as":null})"},
      {R"({"n1":5.5})", R"({"n1":0})", R"({"ns":1})", R"({"ns":null})", R"({"x":1})"});
}

TEST(SchemaObjects, CountTheirKeys) {
  check(R"({"properties": {"a": {}, "b": {}, "c": {}}, "minProperties": 2, "maxProperties": 2})",
        {R"({"a":1,"c":1})", R"({"b":1,"c":1})"}, {"{}", R"({"b":1})", R"({"a":1,"b":1,"c":1})"});
  check(R"({"type": "object", "minProperties": 1, "maxProperties": 2})", {R"({"a":1})", R"({"a":1,"b":1})"},
        {"{}", R"({"a":1,"b":1,"c":1})"});
  check_refused(R"({"properties": {"a": {}, "b": false}, "minProperties": 2})", "matches no text");
  check_refused(R"({"type": "object", "minProperties": 2})", "'minProperties' at #");
}

TEST(SchemaArrays, CountsAndTuples) {
  check(R"({"items": {"const": 1}, "minItems": 2, "maxItems": 3})", {"[1,1]", "[1, 1, 1]"},
        {"[1]", "[1,1,1,1]", "[1,2]"});
  check(R"({"prefixItems": [{"const": 1}, {"const": 2}]})", {"[1,2]"}, {"[1]", "[2,1]", "[1,2,3]"});
  check(R"({"prefixItems": [{"const": 1}, {"const": 2}], "items": {"const": 3}, "minItems": 1})",
        {"[1]", "[1,2,3,3]"}, {"[]", "[1,3]"});
  check(R"({"items": [{"const": 1}], "additionalItems": {"const": 2}})", {"[1,2]"}, {"[1,1]"});
  check(R"({"type": "array", "items": false})", {"[]"}, {"[1]"});
}

TEST(SchemaArrays, UniqueItems) {
  check(R"({"items": {"enum": [1, 2, 3, 1.0]}, "uniqueItems": true, "minItems": 2})", {"[3,1]", "[2,3,1]"},
        {"[1]", "[1,1]", "[1,2,1]", "[1,1.0]"});
  check(R"({"items": {"type": "boolean"}, "uniqueItems": true})", {"[]", "[false,true]"}, {"[true,true]"});
  check(R"({"uniqueItems": true, "items": {"enum": [)" + repeated("@", 300, ",") + "]}}", {"[299,2,29]"},
        {"[29,2,29]"});
  check(R"({"uniqueItems": true, "maxItems": 1})", {"[5]"}, {"[5,6]"});
  check_refused(R"({"properties": {"a/b": {"uniqueItems": true}}})", "'uniqueItems' at #/properties/a~1b");
}

TEST(SchemaReferences, MayRecurAndHaveSiblings) {
  check(R"({"properties": {"next": {"$ref": "#"}}})", {R"({"next":{"next":{}}})"}, {R"({"next":1})"});
  check(R"({"$ref": "#/$defs/a~1b%20c/anyOf/1", "maximum": 3,
            "$defs": {"a/b c": {"anyOf": [{"if": 1}, {"type": "integer", "minimum": 2}]}}})",
        {"2", "3"}, {"1", "4"});
  check(
      R"({"$defs": {"a": {"const": 1}}, "items": {"$id": "inner", "$defs": {"a": {"const": 2}}, "$ref": "#/$defs/a"}})",
      {"[2]"}, {"[1]"});
  check_refused(R"({"$ref": "other.json"})", "'$ref' at #");
  check_refused(R"({"$ref": "#/$defs/gone"})", "nothing at '#/$defs/gone'");
  check_refused(R"({"anyOf": [{"$ref": "#"}, {"type": "null"}]})", "leads back to #");
}

TEST(SchemaUnions, AllOfMerges) {
  check(R"({"allOf": [{"properties": {"a": {"type": "integer"}}, "required": ["a"]},
                      {"properties": {"a": {"minimum": 1}, "b": {"type": "null"}}}]})",
        {R"({"a":1,"b":null})"}, {R"({"a":0})", R"({"b":null})"});
  check(R"({"allOf": [{"properties": {"a": {}}, "additionalProperties": false}, {"properties": {"b": {}}}]})",
        {R"({"a":1})"}, {R"({"b":1})"});
}

TEST(SchemaUnions, OneOfNeedsAProof) {
  check(
      R"({"oneOf": [{"type": "string"}, {"type": "number", "maximum": 0}, {"type": "number", "exclusiveMinimum": 0}]})",
      {R"("a")", "0", "1"}, {"null"});
  const std::string pets = R"("oneOf": [{"type": "object", "properties": {"is": {"const": "cat"}}},
                                        {"type": "object", "properties": {"is": {"const": "dog"}}}]})";
  check(R"({"required": ["is"],)" + pets, {R"({"is":"dog"})"}, {"{}"});
  check(R"({"discriminator": {"propertyName": "is"},)" + pets, {R"({"is":"cat"})"}, {"{}"});
  check_refused("{" + pets, "'oneOf' at # cannot be enforced: a value may fit both options 0 and 1");
  check_refused(R"({"oneOf": [{"type": "integer"}, {"type": "number"}]})", "'oneOf'");
  check_refused(R"({"oneOf": [{"const": 1}, {"const": 1.0}]})", "'oneOf'");
}

TEST(Schema, DropsWhatCannotBeSatisfiedOrSaysWhere) {
  check(R"({"properties": {"a": {"anyOf": [{"not": {}}, {"const": 1}]}, "b": {"minimum": 2, "maximum": 1}}})",
        {R"({"a":1})"}, {R"({"b":1})", R"({"a":2})"});
  check_refused("false", "cannot be satisfied");
  check_refused(R"({"properties": {"a": {"minItems": 1, "items": {"enum": []}}}, "required": ["a"]})",
                "fits #/properties/a/items");
  check_refused(R"({"properties": {"a": {"$ref": "#"}}, "required": ["a"]})", "contain itself");
}

TEST(Schema, NamesTheKeywordThatItCannotEnforce) {
  for (const std::string keyword :
       {"if", "contains", "dependentRequired", "unevaluatedProperties", "maxlength", "not", "minLength",
        "required", "type", "enum", "anyOf", "minimum", "pattern", "$ref"}) {
    check_refused(R"({"items": {")" + keyword + R"(": {"type": "null"}}})", "'" + keyword + "' at #/items");
  }
  check(R"({"const": 1, "title": "", "default": {"if": 1}, "x-unit": "kg", "$schema": "", "readOnly": true})",
        {"1"}, {"2"});
}

TEST(Schema, MayLeaveSuchKeywordsUnenforced) {
  grammar::GrammarBuilder builder;
  const grammar::Node node =
      schema::add_json_object(builder,
                              JsonDocument(R"({"type": ["object", "null"], "if": {}, "properties": {
      "a": {"items": {"type": "integer"}, "uniqueItems": true}, "b": {"pattern": "\\b", "maxLength": 1},
      "c": {"oneOf": [{"type": "integer"}, {"type": "number", "multipleOf": 0.01}]}, "d": {"$ref": "#/gone"}}})")
                                  .root(),
                              schema::Unsupported::ignore);
  check(builder.finish(node), {R"({"a":[1,1],"b":"x","c":0.001,"d":[]})"},
        {"null", R"({"a":[""]})", R"({"b":"xx"})"});
}

TEST(Schema, CostlyPatternsMayBeLeftUnenforcedWithoutTheOthers) {
  grammar::GrammarBuilder builder;
  const std::string costly = repeated(R"("@": {"pattern": "^(?:\\w+\\s?){1,10@}$"},)", 6);
  const grammar::Node node = schema::add_json_object(
      builder, JsonDocument(R"({"properties": {)" + costly + R"("z": {"pattern": "^ab+$"}}})").root(),
      schema::Unsupported::ignore);
  check(builder.finish(node), {R"({"0":"?","5":"?","z":"abb"})"}, {R"({"z":"?"})"});
}

TEST(SchemaLimits, BadOrHugeTextIsRefused) {
  check_refused("{", "not valid JSON");
  check_refused(std::string("{}\0x", 4), "not valid JSON");
  check_refused("[]", "must be an object");
  check_refused(R"({"type": "null", "type": "string"})", "'type' twice");
  check_refused("{}" + std::string(1 << 20, ' '), "the limit is 1048576");
  check_refused(repeated("[", 100000), "nested more than");
  check_refused(R"({"enum": [)" + repeated("0", 200000, ",") + "]}", "more than 200000 values");
}

TEST(SchemaLimits, BlowUpsAreRefused) {
  check_refused(R"({"allOf": [)" + repeated(R"({"anyOf": [{"minimum": @}, {"maximum": @}]})", 40, ",") + "]}",
                "combinations");
  const auto chain = [](std::string_view link, int count) {
    return R"({"$ref": "#/$defs/0", "$defs": {)" + repeated(link, count) + '"' + std::to_string(count) +
           R"(": {}}})";
  };
  check_refused(chain(R"("@": {"$ref": "#/$defs/~"},)", 1000), "within each other");
  check_refused(chain(R"("@": {"anyOf": [{"$ref": "#/$defs/~"}, {"$ref": "#/$defs/~"}]},)", 60),
                "too complex");
  check(chain(R"("@": {"items": {"$ref": "#/$defs/~"}},)", 10000), {"[[[]]]"}, {"[1]"});
}

TEST(SchemaLimits, LargeSchemasFit) {
  check(R"({"additionalProperties": {"type": "null"}, "properties": {)" +
            repeated(R"("key@": {"type": "integer"})", 5000, ",") + "}}",
        {R"({"key7":1,"key4999":2,"key5000":null})"}, {R"({"key7":null})"});
  const std::string eight_keys =
      R"({"properties": {"a":{},"b":{},"c":{},"d":{},"e":{},"f":{},"g":{},"h":{}}})";
  check(R"({"properties": {)" + repeated(R"("@": )" + eight_keys, 1000, ",") + "}}",
        {R"({"0":{"h":1,"a":1},"999":{"h":1,"a":1}})"}, {});
  check(R"({"oneOf": [)" +
            repeated(R"({"type": "object", "properties": {"is": {"const": @}}, "required": ["is"]})", 3000,
                     ",") +
            "]}",
        {R"({"is":2999})"}, {R"({"is":3000})"});
}

}  // namespace
}  // namespace fovea::schema_test
