#include "chat/jinja/syntax.h"

#include <algorithm>
#include <utility>

#include "chat/jinja/expression_parser.h"

namespace fovea::jinja {
namespace {

/// What encloses a block, which decides the statements that it may hold.
enum class Context : std::uint8_t { top_level, loop, other };

class StatementParser {
 public:
  StatementParser(std::string_view source, std::string_view name) : cursor_(tokenize(source, name), name) {}

  /// Reads up to a tag that starts with one of `closers`, and stops before that word.
  /// With no closers, reads to the end of the template.
  Block block(Context context, std::initializer_list<std::string_view> closers) {
    const DepthGuard level = cursor_.descend();
    Block statements;
    while (!cursor_.at(JinjaToken::Kind::end)) {
      const JinjaToken& token = cursor_.take();
      if (token.kind == JinjaToken::Kind::begin_statement &&
          std::ranges::any_of(closers, [&](std::string_view closer) { return cursor_.at(closer); })) {
        return statements;
      }
      Statement& statement = statements.emplace_back(Statement{.line = token.line});
      if (token.kind == JinjaToken::Kind::text) {
        statement.value = expressions_.constant(Value::markup(token.text));
        continue;
      }
      if (token.kind == JinjaToken::Kind::begin_output) {
        statement.value = expressions_.tuple();
      } else {
        read_statement(statement, context);
      }
      cursor_.expect_tag_end();
    }
    if (closers.size() != 0) cursor_.fail(excerpt(*std::rbegin(closers)) + " is missing");
    return statements;
  }

 private:
  /// The rest of the opening tag, the block and the closing word.
  Block body(Context context, std::string_view closer) {
    cursor_.expect_tag_end();
    Block statements = block(context, {closer});
    cursor_.take();
    return statements;
  }

  void read_statement(Statement& statement, Context context) {
    const std::string& tag = cursor_.expect_name();
    if (tag == "if") return read_choice(statement, context);
    if (tag == "for") return read_loop(statement);
    if (tag == "set") return read_assignment(statement);
    if (tag == "macro") {
      // Only the top level's variables are sure to outlive a macro that refers to them.
      if (context != Context::top_level)
        cursor_.fail("a macro inside a loop or another block is not supported");
      return read_macro(statement);
    }
    if (tag == "break" || tag == "continue") {
      if (context != Context::loop) cursor_.fail(excerpt(tag) + " is not directly inside a loop");
      statement.kind = tag == "break" ? Statement::Kind::break_loop : Statement::Kind::continue_loop;
    } else if (tag == "filter") {
      statement.captures_body = true;
      statement.value = expressions_.filters(expressions_.variable(kCapturedBody));
      statement.body = body(Context::other, "endfilter");
    } else if (tag == "generation") {  // It marks the assistant's text for training.
      statement.kind = Statement::Kind::scope;
      statement.body = body(Context::other, "endgeneration");
    } else {
      const bool is_closer = tag.starts_with("end") || tag == "else" || tag == "elif";
      cursor_.fail("the tag " + excerpt(tag) + (is_closer ? " is out of place" : " is not supported"));
    }
  }

  void read_choice(Statement& statement, Context context) {
    statement.kind = Statement::Kind::choice;
    do {
      Expression condition = expressions_.tuple(false);
      cursor_.expect_tag_end();
      statement.branches.push_back({std::move(condition), block(context, {"elif", "else", "endif"})});
    } while (cursor_.accept("elif"));
    if (cursor_.take().text == "else") statement.otherwise = body(context, "endif");
  }

  void read_loop(Statement& statement) {
    statement.kind = Statement::Kind::loop;
    statement.target = expressions_.target();
    cursor_.expect("in");
    statement.value = expressions_.tuple(false);
    if (cursor_.accept("if")) statement.loop_filter = expressions_.expression();
    if (cursor_.at("recursive")) cursor_.fail("a recursive loop is not supported");
    cursor_.expect_tag_end();
    statement.body = block(Context::loop, {"else", "endfor"});
    if (cursor_.take().text == "else") statement.otherwise = body(Context::other, "endfor");
  }

  void read_assignment(Statement& statement) {
    statement.kind = Statement::Kind::assignment;
    statement.target = expressions_.target();
    if (cursor_.accept("=")) {
      statement.value = expressions_.tuple();
      return;
    }
    statement.captures_body = true;
    statement.value = expressions_.variable(kCapturedBody);
    if (cursor_.accept("|")) statement.value = expressions_.filters(std::move(statement.value));
    statement.body = body(Context::other, "endset");
  }

  void read_macro(Statement& statement) {
    statement.kind = Statement::Kind::macro;
    statement.target = expressions_.variable(cursor_.expect_name());
    cursor_.expect("(");
    while (!cursor_.accept(")")) {
      statement.parameters.push_back({cursor_.expect_name(), std::nullopt});
      if (cursor_.accept("=")) statement.parameters.back().fallback = expressions_.expression();
      if (!cursor_.at(")")) cursor_.expect(",");
    }
    statement.body = body(Context::other, "endmacro");
  }

  TokenCursor cursor_;
  ExpressionParser expressions_{cursor_};
};

}  // namespace

Block parse(std::string_view source, std::string_view name) {
  return StatementParser(source, name).block(Context::top_level, {});
}

}  // namespace fovea::jinja
