#include "chat/template.h"
#include "support/helpers.h"

namespace fovea {
namespace {

using test::fails_with;

Chat user_says(std::string_view text) {
  return {.messages = {{"user", {{PromptText::literal(text)}}, ContentForm::text}}};
}

/// The value of `expression`, where m is the message " a<s>,b ", with « and » around each literal run.
std::string marks_of(const std::string& expression) {
  const PromptText text = ChatTemplate("{% set m = messages[0].content %}{{ " + expression + " }}", "chat")
                              .render(user_says(" a<s>,b "));
  std::string shown;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool is_literal = text.has_literal(at, 1);
    if (is_literal && (at == 0 || !text.has_literal(at - 1, 1))) shown += "«";
    shown += text.str()[at];
    if (is_literal && !text.has_literal(at + 1, 1)) shown += "»";
  }
  return shown;
}

void expect_failure(const std::string& source, const std::string& message) {
  EXPECT_THAT([&] { ChatTemplate(source, "chat").render(user_says("hi")); }, fails_with(message))
      << source.substr(0, 200);
}

std::string repeated(std::string_view text, int times) {
  std::string result;
  for (int i = 0; i < times; ++i) result += text;
  return result;
}

TEST(ChatTemplate, LiteralMarksFollowTheText) {
  EXPECT_EQ(marks_of("'<' + messages[0].role + '>' + m ~ 1"), "<user>« a<s>,b »1");
  EXPECT_EQ(marks_of("('[' + m + ']')[:4]"), "[« a<»");
  EXPECT_EQ(marks_of("('[' + m)[::-1]"), "« b,>s<a »[");
  EXPECT_EQ(marks_of("m[1] * 2 + '!'"), "«aa»!");
  EXPECT_EQ(marks_of("(m + '! ') | trim | upper"), "«A<S>,B »!");
  EXPECT_EQ(marks_of("m.split(',') | join('<s>')"), "« a<s>»<s>«b »");
  EXPECT_EQ(marks_of("m | list | join"), "« a<s>,b »");
  EXPECT_EQ(marks_of("m | replace(',', '<s>')"), "« a<s>»<s>«b »");
  EXPECT_EQ(marks_of("'[x]'.replace('x', m.strip())"), "[«a<s>,b»]");
  EXPECT_EQ(marks_of("{m: 'x'} | tojson"), R"({"« a<s>,b »": "x"})");
  EXPECT_EQ(marks_of("[m] | string"), "['« a<s>,b »']");
  EXPECT_EQ(marks_of("m | indent(1, true)"), " « a<s>,b »");
  EXPECT_EQ(marks_of("strftime_now(m)"), "« a<s>,b »");
}

TEST(ChatTemplate, LiteralMarksPassThroughMacrosAndBlocks) {
  const ChatTemplate chat(
      "{% macro f(x) %}[{{ x }}{% endmacro %}{% set s %}{{ f(messages[0].content) }}]{% endset %}{{ s }}",
      "chat");
  const PromptText text = chat.render(user_says("]"));
  EXPECT_EQ(text.str(), "[]]");
  EXPECT_EQ(text.find_markup("]"), 2);
}

TEST(ChatTemplate, ReadsAnyLineEnding) {
  EXPECT_EQ(ChatTemplate("{% if true %}\r\na\rb\r\n{% endif %}c\r\n", "chat").render({}).str(), "a\nb\nc");
}

TEST(ChatTemplate, RefusesBadMessages) {
  const ChatTemplate chat("", "chat");
  EXPECT_THAT([&] { chat.render(user_says("\xFF")); }, fails_with("a message is not valid UTF-8"));
  for (const ToolCall& call : {ToolCall{"\xFF", "f"}, {"1", "\xFF"}, {"1", "f", "\xFF"}}) {
    EXPECT_THAT([&] { chat.render({{{.role = "assistant", .tool_calls = {call}}}}); },
                fails_with("is not valid UTF-8"));
  }
  EXPECT_THAT(
      [&] {
        chat.render({user_says("a").messages, Ending::open_message});
      },
      fails_with("cannot be continued"));
}

TEST(ChatTemplate, RefusesBadToolsAndVariables) {
  EXPECT_THAT([] { read_tools("[{]"); }, fails_with("tools is not valid JSON: see byte 3"));
  for (const char* tools : {"{}", "[1]"})
    EXPECT_THAT([&] { read_tools(tools); }, fails_with("array of objects"));
  EXPECT_THAT([] { read_tools(repeated("[", 100'000)); }, fails_with("levels deep"));
  EXPECT_THAT([] { read_tools("[" + repeated("0,", 300'000) + "0]"); }, fails_with("values"));
  EXPECT_THAT([] { read_template_variables("[]"); }, fails_with("must be a JSON object"));
  EXPECT_THAT([] { read_template_variables(R"({"messages": []})"); }, fails_with("cannot set 'messages'"));
}

TEST(ChatTemplate, ErrorsNameTheTemplateAndTheLine) {
  expect_failure("\n{% include 'x' %}", "chat, line 2: the tag 'include' is not supported");
  expect_failure("{# \n #}\n{{ 1 | wordwrap }}", "chat, line 3: the filter 'wordwrap' is not supported");
  expect_failure("{{ 'a\n' ~\n raise_exception('no\\nway') }}", "chat, line 3: no way");
  expect_failure("{% if true %}\n{{ nothing.a }}{% endif %}", "chat, line 2: 'nothing' is undefined");
  expect_failure("{% if true %}", "line 1: 'endif' is missing");
  expect_failure("\n{{ 'a }}\n\n", "line 2: a string is not closed");
  expect_failure("{{ a", "a tag is not closed");
  expect_failure("{# a", "a comment is not closed");
  expect_failure("{% for a in b recursive %}{% endfor %}", "a recursive loop is not supported");
  expect_failure("{% for a in b %}{% macro f() %}{% endmacro %}{% endfor %}", "a macro inside a loop");
  expect_failure("\xFF", "chat is not valid UTF-8");
}

TEST(ChatTemplate, RefusesDeepNesting) {
  for (const std::string& source :
       {"{{" + repeated("(", 10'000) + "}}", "{{" + repeated(" not", 10'000) + "}}",
        "{{" + repeated(" -", 10'000) + " }}", "{{ 1" + repeated("+1", 10'000) + "}}",
        repeated("{% if 1 %}", 10'000)}) {
    expect_failure(source, "nested too deeply");
  }
}

TEST(ChatTemplate, StopsRunawayTemplates) {
  const auto iterate = [](const std::string& first, const std::string& next) {
    return "{% set n = namespace(v=" + first + ") %}{% for i in range(999) %}{% set n.v = " + next +
           " %}{% endfor %}";
  };
  expect_failure("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}",
                 "chat, line 1: the template recurses too deeply");
  expect_failure("{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}", "steps");
  expect_failure("{{ range(10 ** 9) }}", "a range has more than");
  expect_failure("{{ 'ab' * 2 ** 62 }}", "larger than");
  expect_failure(iterate("[]", "[n.v, n.v]"), "larger than");
  expect_failure(iterate("[]", "[n.v]"), "nested more than");
  expect_failure(iterate("2", "n.v * n.v"), "64 bits");
}

}  // namespace
}  // namespace fovea
