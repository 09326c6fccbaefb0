#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "constraints/grammar/builder.h"
#include "fovea/types/error.h"
#include "grammar_support.h"

namespace fovea::grammar {
namespace {

TEST(Gbnf, EachPartOfTheNotationMeansWhatItSays) {
  struct Case {
    std::string grammar;
    std::vector<std::string> accepted;
    std::vector<std::string> refused;
  };
  const std::vector<Case> cases{
      {R"(root ::= "ab"+ | "c" "d"? "e"*)", {"ab", "abab", "c", "cdee"}, {"", "abb", "cdd"}},
      {R"(root ::= "\t\r\n\\\"\[\]\x41\xe9\u20AC\U0001F600#")", {"\t\r\n\\\"[]Aé€😀#"}, {""}},
      {R"(root ::= [a-cx\]ぁ-ゟ-])", {"b", "x", "]", "の", "-"}, {"d", "ア", ""}},
      {R"(root ::= [-+] [a\-z] [#^"])", {"--#", "+z^", "+a\""}, {"+b#"}},
      {R"(root ::= [^b-y\n\x00a-c])", {"z", "\x01", "😀"}, {"a", "y", "\n", std::string(1, '\0'), "\xFF"}},
      {R"(root ::= . .)", {"\né", "😀a"}, {"é", "abc"}},
      {R"(root ::= "a"{2} "b"{1,} "c"{ 0 , 2 } "d"{0})", {"aab", "aabbbcc"}, {"ab", "aa", "aabccc", "aabd"}},
      {R"(root ::= "a"{2}{2}? ("b" | ) ())", {"", "aaaab"}, {"aa"}},
      {"root ::= | \"a\" | []", {"", "a"}, {"b"}},
      {"root::=a-1 B_2\na-1::=\"x\"\nB_2 ::=\n  \"y\" |\n  \"z\"\n", {"xy", "xz"}, {"x"}},
      {"# top\nroot ::= ( # why\n \"a\"\n\n \"b\" # \"c\"\n)+ # end", {"abab"}, {"abc"}},
      {"\xEF\xBB\xBF# saved\r\nroot ::= next \"\r\n\"\r\n\r\nnext ::= \"a\"\r\n", {"a\n"}, {"a\r\n"}},
      {R"gbnf(root ::= ("(" root ")")*)gbnf", {"", "(()())()"}, {"(()", ")("}},
  };
  for (const Case& each : cases) {
    const Grammar grammar = Grammar::from_gbnf(each.grammar);
    for (const std::string& text : each.accepted) EXPECT_TRUE(accepts(grammar, text)) << each.grammar << text;
    for (const std::string& text : each.refused) EXPECT_FALSE(accepts(grammar, text)) << each.grammar << text;
  }
}

TEST(Gbnf, AnErrorNamesItsLineAndCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "no rule named 'root'"},
      {"root ::= a\n\na ::= b", "line 3 .*'b' is not defined"},
      {"root ::= \"a\"\r\nroot ::= \"b\"", "line 2 .*'root' is defined twice"},
      {"root ::= sum\nsum ::= \" \"? sum \"+\" | \"1\"", "line 2 .*'sum' is left-recursive"},
      {"root ::= \"a\" root", "matches no text"},
      {"\nroot = \"a\"", "line 2 .*expected '::='"},
      {"root ::= \"a\n\n", "line 1 .*'\"' is never closed"},
      {"root ::= [a-", "'\\[' is never closed"},
      {"root ::= (\"a\"\nb ::= \"b\"", "line 1 .*'\\(' is never closed"},
      {"root ::= \"a\")", "expected a rule's name"},
      {"root ::= *", "expected a name"},
      {"root ::= [\\d]", "unknown escape '\\\\d'"},
      {"root ::= \"\\", "unknown escape"},
      {"root ::= \"\\u12\"", "4 hexadecimal digits"},
      {"root ::= \"\\uD800\"", "surrogate"},
      {"root ::= [\\U00110000]", "beyond Unicode"},
      {"root ::= [z-a]", "runs backwards"},
      {"root ::= \"a\"{3,2}", "counts backwards"},
      {"root ::= \"a\"{,2}", "expected a count"},
      {"root ::= \"a\"{2", "expected '}', not the end"},
      {"root ::= \"a\"{99999999999}", "too large"},
      {"root ::= <think>", "token references"},
      {"root ::= !<[7]>", "token references"},
      {"root ::= \"\xFF\"", "not valid UTF-8"},
      {"root ::= " + std::string(100000, '('), "nested over 200 deep"},
      {"root ::= \"a\"" + std::string(1 << 20, ' '), "over 1048576 bytes"},
  };
  for (const auto& each : cases) {
    EXPECT_THAT([&] { Grammar::from_gbnf(each.first); },
                testing::ThrowsMessage<Error>(testing::ContainsRegex(each.second)));
  }
}

}  // namespace
}  // namespace fovea::grammar
