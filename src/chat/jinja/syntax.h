#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <string_view>
#include "chat/jinja/value.h"

namespace fovea::jinja {

struct Expression {
  enum class Kind : std::uint8_t {
    constant,
    variable,     ///< name
    list,         ///< the items
    tuple,        ///< the items
    dict,         ///< keys and values in turn
    attribute,    ///< object, name
    item,         ///< object, key
    slice,        ///< object, start, stop, step
    call,         ///< function, arguments
    filter,       ///< subject, arguments
    test,         ///< subject, arguments
    negative,     ///< number
    logical_not,  ///< operand
    logical_and,  ///< left, right
    logical_or,   ///< left, right
    binary,       ///< left, right
    comparison,   ///< two or more, as in a < b <= c
    conditional,  ///< condition, value if true, value if false
  };

  Kind kind = Kind::constant;
  int line = 0;
  int height = 0;
  std::string name;  ///< of a variable, filter, test or operator
  Value constant;
  std::vector<Expression> operands;  ///< as listed beside each kind
  std::vector<std::string> labels;   ///< of the last operands: argument keywords, or comparison symbols
};

struct Statement;
using Block = std::vector<Statement>;

struct IfBranch {
  Expression condition;
  Block body;
};

struct Parameter {
  std::string name;
  std::optional<Expression> fallback;
};

struct Statement {
  enum class Kind : std::uint8_t {
    output,
    choice,
    loop,
    assignment,
    macro,
    scope,
    break_loop,
    continue_loop
  };

  Kind kind = Kind::output;
  int line = 0;
  Expression target;  ///< what a loop, assignment or macro binds: a variable, tuple or attribute
  Expression value;   ///< what is written, looped over or assigned
  /// `value` reads the rendered body as the variable kCapturedBody, as in a filter block.
  bool captures_body = false;
  std::optional<Expression> loop_filter;
  std::vector<IfBranch> branches;
  std::vector<Parameter> parameters;
  Block body;
  Block otherwise;
};

/// No template can spell this name.
inline constexpr const char* kCapturedBody = "<body>";

/// Parses a template. `name` stands for the template in error messages.
Block parse(std::string_view source, std::string_view name);

}  // namespace fovea::jinja
