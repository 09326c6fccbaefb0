#include "chat/jinja/interpreter.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "chat/jinja/access.h"
#include "chat/jinja/budget.h"
#include "chat/jinja/lexer.h"
#include "chat/jinja/printing.h"

namespace fovea::jinja {
namespace {

enum class Flow : std::uint8_t { onward, break_loop, continue_loop };

/// What making the `loop` variable costs, next to computing a small expression.
constexpr std::size_t kStepsPerIteration = 10;

Value loop_variable(const List& items, std::int64_t index) {
  const std::int64_t length = std::ssize(items);
  Dict entries;
  const auto add = [&](std::string_view key, Value value) {
    entries.emplace_back(Value::markup(key), std::move(value));
  };
  add("index", Value::integer(index + 1));
  add("index0", Value::integer(index));
  add("revindex", Value::integer(length - index));
  add("revindex0", Value::integer(length - index - 1));
  add("first", Value::boolean(index == 0));
  add("last", Value::boolean(index + 1 == length));
  add("length", Value::integer(length));
  if (index > 0) add("previtem", items[index - 1]);
  if (index + 1 < length) add("nextitem", items[index + 1]);
  add("cycle", Value::function([index](const Arguments& arguments) {
        if (arguments.positional.empty()) fail("loop.cycle needs at least one value");
        return arguments.positional[index % arguments.positional.size()];
      }));
  return Value::dict(std::move(entries));
}

class Interpreter {
 public:
  explicit Interpreter(Variables variables) : top_level_{nullptr, std::move(variables)} {}

  PromptText render(const Block& program, std::string_view name) {
    try {
      PromptText out;
      run(program, top_level_, out);
      return out;
    } catch (const Error& error) {
      fail_at(name, evaluator_.line(), error.what());
    }
  }

 private:
  Flow run(const Block& block, Scope& scope, PromptText& out) {
    const DepthGuard level = evaluator_.descend();
    for (const Statement& statement : block) {
      evaluator_.set_line(statement.line);
      spend(1);
      const Flow flow = run(statement, scope, out);
      if (flow != Flow::onward) return flow;
    }
    return Flow::onward;
  }

  Flow run(const Statement& statement, Scope& scope, PromptText& out) {
    switch (statement.kind) {
      case Statement::Kind::output:
        write(to_text(value_of(statement, scope)), out);
        break;
      case Statement::Kind::choice:
        return run(chosen_block(statement, scope), scope, out);
      case Statement::Kind::loop:
        run_loop(statement, scope, out);
        break;
      case Statement::Kind::assignment:
        assign(statement.target, value_of(statement, scope), scope);
        break;
      case Statement::Kind::macro:
        assign(statement.target, macro_function(statement), scope);
        break;
      case Statement::Kind::scope:
        write(capture(statement.body, Scope{&scope}), out);
        break;
      case Statement::Kind::break_loop:
        return Flow::break_loop;
      case Statement::Kind::continue_loop:
        return Flow::continue_loop;
    }
    return Flow::onward;
  }

  void write(const PromptText& text, PromptText& out) {
    spend_on_bytes(text.size());
    require_sane_size(out.size() + text.size());
    out += text;
  }

  PromptText capture(const Block& block, Scope scope) {
    PromptText text;
    run(block, scope, text);
    return text;
  }

  Value value_of(const Statement& statement, const Scope& scope) {
    if (!statement.captures_body) return evaluator_.evaluate(statement.value, scope);
    const Value body = Value::string(capture(statement.body, Scope{&scope}));
    return evaluator_.evaluate(statement.value, Scope{&scope, {{kCapturedBody, body}}});
  }

  const Block& chosen_block(const Statement& choice, const Scope& scope) {
    for (const IfBranch& branch : choice.branches) {
      if (evaluator_.evaluate(branch.condition, scope).is_true()) return branch.body;
    }
    return choice.otherwise;
  }

  void assign(const Expression& target, const Value& value, Scope& scope) {
    if (target.kind == Expression::Kind::variable) {
      scope.variables[target.name] = value;
    } else if (target.kind == Expression::Kind::attribute) {
      Namespace& space = evaluator_.evaluate(target.operands[0], scope).as_namespace();
      set_entry(space.attributes, target.operands[1].constant, value);
    } else {
      spend_on(value);
      const List items = items_of(value);
      if (items.size() != target.operands.size()) {
        fail("expected {} values to unpack, got {}", target.operands.size(), items.size());
      }
      spend(items.size());
      for (std::size_t i = 0; i < items.size(); ++i) assign(target.operands[i], items[i], scope);
    }
  }

  void run_loop(const Statement& loop, const Scope& outer, PromptText& out) {
    List items = items_of(evaluator_.evaluate(loop.value, outer));
    spend(items.size());
    if (loop.loop_filter) {
      std::erase_if(items, [&](const Value& item) {
        Scope scope{&outer};
        assign(loop.target, item, scope);
        return !evaluator_.evaluate(*loop.loop_filter, scope).is_true();
      });
    }
    // Jinja runs the else block unless some iteration has reached the end of the body.
    bool reached_end = false;
    for (std::int64_t index = 0; index < std::ssize(items); ++index) {
      spend(kStepsPerIteration);
      Scope scope{&outer, {{"loop", loop_variable(items, index)}}};
      assign(loop.target, items[index], scope);
      const Flow flow = run(loop.body, scope, out);
      if (flow == Flow::break_loop) break;
      reached_end = reached_end || flow == Flow::onward;
    }
    if (!reached_end) write(capture(loop.otherwise, Scope{&outer}), out);
  }

  Value macro_function(const Statement& macro) {
    return Value::function(
        [this, &macro](const Arguments& arguments) { return call_macro(macro, arguments); });
  }

  Value call_macro(const Statement& macro, const Arguments& arguments) {
    spend(macro.parameters.size());
    spend_on_items(macro.parameters.size() * arguments.keywords.size());
    std::vector<std::string_view> names;
    for (const Parameter& parameter : macro.parameters) names.push_back(parameter.name);
    const List values = arguments.bind(names);
    Scope scope{&top_level_};
    for (std::size_t i = 0; i < values.size(); ++i) {
      const auto& [name, fallback] = macro.parameters[i];
      const bool is_passed = i < arguments.positional.size() ||
                             std::ranges::count(arguments.keywords, names[i],
                                                [](const auto& keyword) { return keyword.first; }) > 0;
      scope.variables[name] = !is_passed && fallback ? evaluator_.evaluate(*fallback, scope) : values[i];
    }
    return Value::string(capture(macro.body, std::move(scope)));
  }

  Evaluator evaluator_;
  Scope top_level_;
};

}  // namespace

PromptText render(const Block& program, Variables variables, std::string_view name) {
  return Interpreter(std::move(variables)).render(program, name);
}

}  // namespace fovea::jinja
