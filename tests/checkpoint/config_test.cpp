#include "checkpoint/config.h"

#include "support/helpers.h"

namespace fovea {
namespace {

using test::fails_with;
using testing::ElementsAre;

Config parse(std::string_view json) {
  return Config::from_json(json, "config.json");
}

TEST(Config, ReadsEachType) {
  const Config config = parse(R"({"on": true, "n": -3, "x": 0.5, "s": "é", "list": [1, 2], "words": ["a"]})");
  EXPECT_TRUE(config.get<bool>("on"));
  EXPECT_EQ(config.get<int>("n"), -3);
  EXPECT_EQ(config.get<double>("x"), 0.5);
  EXPECT_EQ(config.get<std::string>("s"), "é");
  EXPECT_THAT(config.get<std::vector<int>>("list"), ElementsAre(1, 2));
  EXPECT_THAT(config.get<std::vector<double>>("list"), ElementsAre(1.0, 2.0));
  EXPECT_THAT(config.get<std::vector<std::string>>("words"), ElementsAre("a"));
  EXPECT_THAT(config.get<std::vector<int>>("n"), ElementsAre(-3));
}

TEST(Config, AcceptsAnySpellingOfANumber) {
  const Config config = parse(R"({"a": 1e4, "b": 10000.0, "c": 10000})");
  for (const char* key : {"a", "b", "c"}) {
    EXPECT_EQ(config.get<int>(key), 10000);
    EXPECT_EQ(config.size(key), 10000);
    EXPECT_EQ(config.get<double>(key), 10000.0);
  }
}

TEST(Config, TreatsNullAsAbsent) {
  const Config config = parse(R"({"a": null, "b": 0})");
  EXPECT_THAT(config.keys(), ElementsAre("b"));
  EXPECT_EQ(config.get("a", 7), 7);
  EXPECT_EQ(config.get("b", 7), 0);
  EXPECT_EQ(config.section("a").size("width", 8), 8);
  EXPECT_THAT([&] { config.get<int>("a"); }, fails_with("config.json: a is missing"));
  EXPECT_THAT([&] { config.section("a").size("width"); }, fails_with("config.json: a.width is missing"));
}

TEST(Config, NamesTheFileAndKeyOfAWrongType) {
  const Config text = parse(R"({"text": {"s": "12", "x": 1.5, "list": [1, {}], "n": 1}})").section("text");
  EXPECT_THAT([&] { text.get("s", 1); }, fails_with(R"(config.json: text.s must be an integer, not "12")"));
  EXPECT_THAT([&] { text.get<int>("x"); }, fails_with("text.x must be an integer, not 1.5"));
  EXPECT_THAT([&] { text.get<double>("list"); }, fails_with("text.list must be a number, not a list"));
  EXPECT_THAT([&] { text.get<std::vector<int>>("list"); }, fails_with("text.list[1] must be an integer"));
  EXPECT_THAT([&] { text.get<bool>("n"); }, fails_with("text.n must be true or false, not 1"));
  EXPECT_THAT([&] { text.get<std::string>("n"); }, fails_with("text.n must be a string"));
  EXPECT_THAT([&] { text.section("n"); }, fails_with("text.n must be an object"));
  EXPECT_THAT([&] { text.sections("list"); }, fails_with("text.list[0] must be an object"));
}

TEST(Config, RefusesNumbersOutOfRange) {
  for (const std::string number : {"2147483648", "-2147483649", "18446744073709551615", "1e300"}) {
    EXPECT_THAT([&] { parse("{\"n\": " + number + "}").get<int>("n"); }, fails_with("n must be from"));
  }
  for (const std::string number : {"0", "-1", "16777217"}) {
    EXPECT_THAT([&] { parse("{\"n\": " + number + "}").size("n", 1); }, fails_with("from 1 to 16777216"));
  }
  EXPECT_EQ(parse(R"({"n": 16777216})").size("n"), 1 << 24);
}

TEST(Config, RefusesWhatIsNotAJsonObject) {
  EXPECT_THAT([] { parse(""); }, fails_with("config.json is not valid JSON: it ends too early"));
  EXPECT_THAT([] { parse(R"({"a": 1,})"); }, fails_with("mistake at byte 9"));
  EXPECT_THAT([] { parse(R"({"a": 1e999})"); }, fails_with("too large"));
  EXPECT_THAT([] { parse(std::string(100000, '[') + std::string(100000, ']')); }, fails_with("not a list"));
}

TEST(Config, KeepsMessagesToOneShortLine) {
  const Config config = parse(R"({"a\nb": ")" + std::string(10000, 'x') + "\"}");
  EXPECT_THAT([&] { config.get<int>("a\nb"); },
              testing::ThrowsMessage<Error>(testing::MatchesRegex("config.json: a b [^\n]{1,250}")));
}

}  // namespace
}  // namespace fovea
