#include <fmt/core.h>

#include <chrono>

#include "schema_support.h"

namespace fovea::schema_test {
namespace {

std::string with_pattern(std::string_view pattern, std::string_view more = "") {
  std::string schema = fmt::format(R"({{"type": "string", {} "pattern": ")", more);
  for (const char letter : pattern)
    schema += letter == '\\' || letter == '"' ? std::string{'\\', letter} : std::string{letter};
  return schema + "\"}";
}

TEST(SchemaNumbers, HaveBoundedDigits) {
  check(R"({"type": "number"})", {"0", "-12.5", "1e10", "6.02E+23"},
        {"", "01", "1.", ".5", "+1", "1e999", "NaN", repeated("1", 21), "0." + repeated("1", 21)});
  check(R"({"type": "integer"})", {"0", "-7", "18446744073709551615"},
        {"1.0", "-0", "1e3", repeated("1", 21)});
}

TEST(SchemaNumbers, IntegerRangesAndMultiplesAreExact) {
  for (const auto& [low, high] : {std::pair(-120, 1009), {0, 0}, {7, 100}, {-1000, -99}, {-10, 0}}) {
    for (const int step : {1, 7, 20, 100}) {
      const Grammar grammar = Grammar::from_json_schema(fmt::format(
          R"({{"type": "integer", "minimum": {}, "maximum": {}, "multipleOf": {}}})", low, high, step));
      for (int n = -1100; n <= 1100; ++n) {
        ASSERT_EQ(grammar::accepts(grammar, std::to_string(n)), n >= low && n <= high && n % step == 0)
            << n << " in " << low << ".." << high << " by " << step;
      }
    }
  }
}

TEST(SchemaNumbers, DecimalRangesAreExact) {
  for (const auto& [low, high] : {std::pair(-1205, 1009), {0, 50}, {5, 6}, {-1000, -99}, {-10, 0}}) {
    const Grammar grammar = Grammar::from_json_schema(
        fmt::format(R"({{"type": "number", "minimum": {}e-2, "exclusiveMaximum": {}e-2}})", low, high));
    for (int n = -1300; n <= 1100; ++n) {
      const std::string text = fmt::format("{:.2f}", n / 100.0);
      ASSERT_EQ(grammar::accepts(grammar, text), n >= low && n < high)
          << text << " in " << low << ".." << high;
    }
  }
}

TEST(SchemaNumbers, NothingRoundsOntoAnExcludedEnd) {
  check(R"({"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1})",
        {"0.0000001", "0.9999999999999999"}, {"0", "0.0", "-0.0", "1", "1.0", "0.99999999999999999"});
  check(R"({"type": "number", "minimum": 1, "exclusiveMinimum": true})", {"1.001"},
        {"1", "1.00000000000000001"});
  check(R"({"type": "integer", "exclusiveMinimum": 1.5, "maximum": 4, "exclusiveMaximum": true})", {"2", "3"},
        {"1", "4"});
}

TEST(SchemaNumbers, TakePydanticsNamesForBounds) {
  check(R"({"type": "number", "ge": 0, "le": 5})", {"0", "5"}, {"-0.1", "5.1"});
  check(R"({"anyOf": [{"type": "integer"}, {"type": "number"}], "gt": 0, "lt": 5})", {"1", "4.9"},
        {"0", "5"});
  check_refused(R"({"type": "string", "ge": "2020-01-01"})", "'ge' at #");
}

TEST(SchemaNumbers, ReachVeryLargeAndSmallRanges) {
  check(R"({"type": "integer", "minimum": -9007199254740991, "maximum": 9007199254740991})",
        {"9007199254740991", "-9007199254740991"}, {"9007199254740992", "-9007199254740992"});
  check(R"({"type": "integer", "exclusiveMaximum": 9223372036854775807})", {"9223372036854775806"},
        {"9223372036854775807"});
  check(R"({"type": "number", "minimum": 1e30})", {"2" + repeated("0", 30)}, {repeated("9", 30)});
  check(R"({"type": "number", "exclusiveMinimum": 0, "maximum": 1e-30})", {"0." + repeated("0", 30) + "5"},
        {"0"});
}

TEST(SchemaNumbers, FractionalMultiplesOnlyWhereDivisionIsExact) {
  check(R"({"type": "number", "multipleOf": 0.25})", {"1", "-1.5", "0.75", "2.250"}, {"0.3", "0.125"});
  check(R"({"type": "integer", "multipleOf": 0.01})", {"7"}, {"0.07"});
  check(R"({"type": "number", "multipleOf": 1000000})", {"0", "3000000"}, {"300000", "3000001"});
  check_refused(R"({"type": "number", "multipleOf": 0.01})", "'multipleOf' at #");
  check_refused(R"({"type": "integer", "multipleOf": 1000003})", "'multipleOf' at #");
}

TEST(SchemaStrings, AreValidJsonAndUnicode) {
  check_strings(
      R"({"type": "string"})", {"", "é😀", R"(\"\\\/\n\u0041\ud83d\ude00)"},
      {"\"", "\n", "\\", R"(\x)", R"(\ud83d)", R"(\ude00)", R"(\ud83d\u0041)", "\xED\xA0\x80", "\xFF"});
}

TEST(SchemaStrings, LengthsCountCodePoints) {
  check_strings(R"({"type": "string", "minLength": 2, "maxLength": 3})",
                {"ab", "é😀€", R"(\n\ud83d\ude00\u00e9)"}, {"é", R"(\ud83d\ude00)", "abcd"});
  check_strings(R"({"type": "string", "maxLength": 9007199254740991})", {"a"}, {});
}

TEST(SchemaStrings, DatesExist) {
  const Grammar grammar = Grammar::from_json_schema(R"({"type": "string", "format": "date"})");
  for (const int year : {1900, 2000, 2023, 2024, 2100}) {
    for (unsigned month = 0; month <= 13; ++month) {
      for (unsigned day = 0; day <= 32; ++day) {
        const std::string text = fmt::format(R"("{}-{:02}-{:02}")", year, month, day);
        const std::chrono::year_month_day date{std::chrono::year(year), std::chrono::month(month),
                                               std::chrono::day(day)};
        ASSERT_EQ(grammar::accepts(grammar, text), date.ok()) << text;
      }
    }
  }
  check(grammar, {}, {R"("0000-01-01")", R"("0000-02-29")"});
}

TEST(SchemaStrings, Formats) {
  const auto format = [](std::string_view name) {
    return fmt::format(R"({{"type": "string", "format": "{}"}})", name);
  };
  check_strings(format("time"), {"23:59:59Z", "00:00:00.25+05:30"}, {"24:00:00Z", "12:00:00"});
  check_strings(format("date-time"), {"2024-02-29T12:00:00Z"}, {"2023-02-29T12:00:00Z", "2024-01-01"});
  check_strings(format("duration"), {"P3W", "P1Y2DT3H", "PT90S"}, {"P", "PT", "P1DT", "P1W2D"});
  check_strings(format("uuid"), {"123e4567-e89b-12d3-a456-426614174000"}, {"123e4567"});
  check_strings(format("uuid4"), {"123e4567-e89b-42d3-a456-426614174000"},
                {"123e4567-e89b-12d3-a456-426614174000"});
  check_strings(format("email"), {"a.b+c@mail.example.org"}, {"a@b", "a..b@c.de", "a@b.TEST", "@b.de"});
  check_strings(format("hostname"), {"localhost", "a-b.example.org"}, {"-a", "a..b", repeated("a", 64)});
  check_strings(format("ipv4"), {"192.168.0.255"}, {"256.0.0.1", "01.2.3.4", "1.2.3"});
  check_strings(format("ipv6"), {"::", "::1", "fe80::1:2", "1:2:3:4:5:6:7:8"},
                {"1::2::3", "1:2:3:4:5:6:7::8"});
  check_strings(format("uri"), {"https://example.org:8080/a%20b?c=d#e"},
                {"example.org", "http://a/ b", "http://a/%g"});
  check_strings(format("password"), {"any thing"}, {});
  check_refused(format("regex"), "'format' at # cannot be enforced: 'regex'");
}

TEST(SchemaStrings, HostsMayHaveHyphensInARow) {
  check_strings(R"({"format": "uri"})", {"https://xn--bcher-kva.de/", "https://r3---sn.example.com"},
                {"https://a--.de"});
  check_strings(R"({"format": "hostname"})", {"xn--bcher-kva.de", "ab--c.de"}, {"--a.de", "a.1"});
  check_strings(R"({"format": "idn-hostname"})", {"xn--bcher-kva.de", "abc--d.de"}, {"ab--c.de"});
  check_strings(R"({"format": "email"})", {"a@xn--bcher-kva.de", "a@abc--d.de"}, {"a@ab--c.de"});
}

TEST(SchemaStrings, WebAddressesReachTheirMaxLength) {
  for (const std::size_t most : {500, 2083}) {
    std::string url =
        "https://" + repeated("host.", 20) + "org:8080/?signature=" + repeated("a%2F", 80) + "#";
    url.resize(most, 'a');
    check_strings(fmt::format(R"({{"format": "uri", "minLength": 1, "maxLength": {}}})", most), {url},
                  {url + "a"});
  }
}

TEST(SchemaStrings, HostsAndAddressesReachTheLimitsOfTheirStandards) {
  const std::string labels = repeated(repeated("a", 63) + ".", 3);
  for (const char* schema : {R"({"format": "hostname"})", R"({"format": "idn-hostname"})"})
    check_strings(schema, {labels + repeated("b", 61)},
                  {labels + repeated("b", 62), repeated("a", 64) + ".de"});
  const std::string start = repeated("a", 64) + "@" + labels.substr(64);
  check_strings(R"({"format": "email"})", {start + repeated("b", 61)},
                {start + repeated("b", 62), repeated("a", 65) + "@b.de", "a@" + repeated("b", 64) + ".de"});
}

TEST(SchemaPatterns, ReachAnyMaxLengthInFewRules) {
  const std::string url = "https://" + repeated("host.", 40) + "org/" + repeated("a%2F", 1197);
  for (const char* rules :
       {R"("format": "uri")", R"("format": "uri-reference")", R"("format": "uri", "pattern": "^https")",
        R"("pattern": "^[a-z]+://([a-z]+\\.)+org/(\\w|%\\d[A-F])*$")"}) {
    const std::string schema = fmt::format(R"({{{}, "minLength": 2, "maxLength": 5000}})", rules);
    check_strings(schema, {url}, {url + "a"});
    EXPECT_LT(Grammar::from_json_schema(schema).rules().list.size(), 10'000);
  }
}

TEST(SchemaPatterns, BeginNothingThatTheLengthCannotComplete) {
  const auto can_begin = [](std::string_view pattern, std::string_view text) {
    return grammar::Matcher(Grammar::from_json_schema(with_pattern(pattern, R"("maxLength": 7,)")))
        .read(text);
  };
  EXPECT_TRUE(can_begin("^(abc|d)+$", "\"dddda"));
  EXPECT_FALSE(can_begin("^(abc|d)+$", "\"ddddda"));
  EXPECT_TRUE(can_begin(R"(^a*(\ud800|bcd)$)", "\"aaaa"));
  EXPECT_FALSE(can_begin(R"(^a*(\ud800|bcd)$)", "\"aaaaa"));
}

TEST(SchemaPatterns, DecideHowATimeEnds) {
  check_strings(with_pattern(R"(^(?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d+)?)?$)", R"("format": "time",)"),
                {"14:32", "14:32:00.5"}, {"14:32:00Z"});
  check_strings(with_pattern(R"(T[\d:]+$)", R"("format": "date-time",)"), {"2024-02-29T14:32:00"},
                {"2023-02-29T14:32:00", "2024-02-29T14:32:00Z"});
  check_strings(with_pattern("^2024", R"("format": "date-time",)"), {"2024-02-29T14:32:00Z"},
                {"2024-02-29T14:32:00"});
}

TEST(SchemaPatterns, OneRepeatedClassMayBeLong) {
  check_strings(with_pattern(R"(^[\p{L}\p{N} ]{1,500}$)"), {"a 1", repeated("é", 500)},
                {"", "a-", repeated("é", 501)});
  check_strings(with_pattern(R"(^[^\d]{2,5000}$)"), {repeated("a", 5000)}, {"a", "a1", repeated("a", 5001)});
  check_strings(with_pattern("^[ab]{2,4}$", R"("minLength": 3, "maxLength": 9,)"), {"aba", "abab"},
                {"ab", "ababa"});
  check_strings(with_pattern("^a{2}$", R"("enum": ["a", "aa", "bb"],)"), {"aa"}, {"a", "bb"});
  check_strings(with_pattern("^a{2}$|b"), {"aa", "xbx"}, {"a"});
  check_refused(with_pattern("^.{90000}$", R"("format": "base64",)"), "'pattern' at #");
}

TEST(SchemaPatterns, AreSearchedFor) {
  check_strings(with_pattern("b+c"), {"bc", "abbcd"}, {"b c", ""});
  check_strings(with_pattern("^a|z$"), {"ab", "yz"}, {"ba", "zy", R"(z\n)"});
  check_strings(with_pattern(R"(^(?<area>\d{3})-[^\W\d]{1,2}?(?:x|yz)*$)"), {"123-a", "123-abxyz"},
                {"12-a", "123-1"});
  check_strings(with_pattern(R"(^\p{Lu}[\u00e0-\u00ff]\u{1F600}$)"), {"Äé😀"}, {"äé😀"});
}

TEST(SchemaPatterns, MatchTheStringAndNotItsEscapes) {
  check_strings(with_pattern(R"(^"\\\n\x01.$)"), {R"(\"\\\n\u0001\")"},
                {R"(\"\\n\u0001a)", R"(\"\\\n\u0001\n)"});
  check_strings(with_pattern("^[^a]$"), {"b", R"(\u00e9)"}, {"a", R"(\u0061)"});
}

TEST(SchemaPatterns, AvoidWhatValidatorsDisagreeOn) {
  check_strings(with_pattern(R"(^\d\D$)"), {"1é"}, {"٣a", "1٣"});
  check_strings(with_pattern(R"(^(?!a$)[\s\S]*$)"), {"ab"}, {"a", R"(a\n)"});
}

TEST(SchemaPatterns, LookAhead) {
  check_strings(with_pattern(R"(^(?!^[-+.]*$)[+-]?0*\d*\.?\d*$)"), {"-1.5", ".5"}, {"", "-", "+."});
  check_strings(with_pattern(R"(^(?=.*\d)(?=.*[A-Z]).{4,}$)"), {"a1bC"}, {"a1bc", "aBcd", "1A"});
  check_strings(with_pattern("^((?!ab).)*$"), {"ba", "aacb"}, {"cabc"});
}

TEST(SchemaPatterns, HoldTogetherWithFormatAndLengths) {
  check_strings(with_pattern("^2024", R"("format": "date",)"), {"2024-02-29"}, {"2023-01-01", "2024-13-01"});
  check_strings(with_pattern("^s3:", R"("format": "uri",)"), {"s3://bucket/key"}, {"s3: no"});
  check_strings(with_pattern("^(ab)+$", R"("minLength": 3, "maxLength": 7,)"), {"abab", "ababab"},
                {"ab", "abababab"});
  check_strings(with_pattern("^[a-z]+$", R"("maxLength": 50000,)"), {repeated("a", 50000)},
                {repeated("a", 50001)});
  check_strings(with_pattern("^c[a-z]+$", R"("format": "cuid",)"), {"cabc"}, {"abc"});
  check_refused(with_pattern("^(ab)+$", R"("minLength": 3, "maxLength": 3,)"), "cannot be satisfied");
  check_refused(with_pattern("^(ab)+$", R"("minLength": 100000,)"), "'minLength' at #");
}

TEST(SchemaPatterns, BadOnesAreRefused) {
  for (const char* pattern : {"(", ")", "[a", "[z-a]", "a**", "a{2,1}", "a{,2}", "a{99999999999}", "\\",
                              R"((a)\1)", R"(\bword)", "(?<=a)b", "(?i)a", R"(\u12)", R"(\p{Greek})", "[]a]",
                              "((a{99}){99}){99}", R"(^(?:\w+\s?){1,100}$)"}) {
    check_refused(with_pattern(pattern), "'pattern' at # cannot be enforced");
  }
  check_refused(with_pattern(repeated("(", 100000)), "nests more than");
  check_refused(with_pattern("a[ab]{30}$"), "pattern");
}

}  // namespace
}  // namespace fovea::schema_test
