// Inputs too large for a fuzzer to reach. Quadratic time or recursion would not get through them.

#include <fmt/core.h>

#include "checkpoint/config.h"
#include "fuzz/target.h"
#include "server/common/field.h"
#include "support/helpers.h"

namespace fovea::fuzz {
namespace {

using test::fails_with;

std::string times(int count, std::string_view text) {
  std::string all;
  for (int i = 0; i < count; ++i) all += text;
  return all;
}

TEST(HugeInputs, AreRefusedBeforeTheirTreesFillMemory) {
  EXPECT_THAT([] { kSafetensors.run(R"({"a":)" + std::string(2'000'000, '[')); },
              fails_with("more than 2000000 values"));
  EXPECT_THAT([] { kTokenizer.run("[" + times(2'000'000, "0,") + "0]"); },
              fails_with("more than 2000000 values"));
  EXPECT_THAT([] { kTokenizer.run(R"({"default_vocab_size":[)" + times(2'000'000, "{},") + "{}]}"); },
              fails_with("more than 2000000 values"));
  EXPECT_NO_THROW(Config::from_json(R"({"a":"\")" + std::string(2'000'001, ',') + R"("})", "a file"));
}

TEST(HugeInputs, DoNotOverflowTheStackInAPage) {
  EXPECT_THAT(
      [] { kMarkup.run(R"({"a":)" + std::string(300'000, '[') + std::string(300'000, ']') + R"(,"b":1})"); },
      fails_with("not a page in JSON"));
}

TEST(HugeInputs, SetManySettingsInPlaceAndLeaveCopiesAlone) {
  Config config;
  config.set("a.b", 1);
  const Config copy = config;
  const Config section = config.section("a");
  for (int i = 0; i < 100'000; ++i) config.set(fmt::format("a.{}", i), i);
  EXPECT_EQ(config.section("a").keys().size(), 100'001);
  EXPECT_THAT(copy.section("a").keys(), testing::ElementsAre("b"));
  EXPECT_THAT(section.keys(), testing::ElementsAre("b"));
}

TEST(HugeInputs, KeepTheirOrderInsideManyGrowingObjects) {
  std::string keys;
  for (int i = 1025; i > 0; --i) keys += fmt::format(R"(,"{}":0)", i);
  const std::string body = times(62, R"({"a":)") + "[" + times(200'000, "[],") + "0]" + times(62, keys + "}");
  EXPECT_TRUE(server::Field::parse(body).json() == body);
  EXPECT_EQ(server::Field::parse(R"({"b":1,"a":2,"b":[3],"c":4})").json(), R"({"b":[3],"a":2,"c":4})");
}

}  // namespace
}  // namespace fovea::fuzz
