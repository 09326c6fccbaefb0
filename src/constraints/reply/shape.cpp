#include "constraints/reply/shape.h"

#include <algorithm>
#include <set>

#include "base/error_context.h"
#include "base/utf8.h"
#include "chat/chat.h"
#include "constraints/grammar/rules.h"
#include "constraints/schema/schema.h"

namespace fovea::reply {
namespace {

using Kind = JsonValue::Kind;

constexpr std::size_t kLongestToolName = 256;
/// All tools become one grammar, which can hold no more.
constexpr std::size_t kMostPartsOfTools = std::size_t{1} << 21;

/// Null counts as absent.
const JsonValue* field_of(const JsonValue& object, std::string_view key) {
  const JsonValue* value = object.find(key);
  return value != nullptr && !value->is(Kind::null) ? value : nullptr;
}

const JsonValue& function_of(const JsonValue& tool, std::size_t index) {
  const JsonValue* type = field_of(tool, "type");
  if (type != nullptr && type->text != "function") fail("tools[{}] is not of type \"function\"", index);
  const JsonValue* function = field_of(tool, "function");
  if (function == nullptr) return tool;
  if (!function->is(Kind::object)) fail("tools[{}].function must be an object", index);
  return *function;
}

std::string name_of(const JsonValue& function, std::size_t index, const CallSyntax& syntax) {
  const JsonValue* value = field_of(function, "name");
  if (value == nullptr || !value->is(Kind::string) || value->text.empty())
    fail("tools[{}] has no name", index);
  const std::string& name = value->text;
  if (name.size() > kLongestToolName)
    fail("tools[{}] has a name longer than {} bytes", index, kLongestToolName);
  // Templates write names unescaped, so these would blur where one ends.
  const auto is_unfit = [](unsigned char byte) {
    return byte < ' ' || byte == '"' || byte == '\\' || byte == '{';
  };
  if (std::ranges::any_of(name, is_unfit))
    fail("tools[{}] has a name that holds a quote, backslash, brace or control character", index);
  const std::string& end = syntax.after_name.front().str();
  if (!end.empty() && (name + end).find(end) != name.size())
    fail("tools[{}] has a name that holds {}, which ends a name", index, excerpt(end));
  return name;
}

Grammar arguments_of(JsonDocument& tools, const JsonValue& function, ArgumentNotation notation,
                     const Memo& memo) {
  const JsonValue* strict = field_of(function, "strict");
  if (strict != nullptr && !strict->is(Kind::boolean)) fail("strict must be true or false");
  const bool is_strict = strict != nullptr && strict->is_true();
  const JsonValue* parameters = field_of(function, "parameters");
  const std::string json = parameters != nullptr ? parameters->dump() : "";
  schema::require_schema_size(json.size());
  return memo(fmt::format("parameters {} {} {}", static_cast<int>(notation), is_strict, json), [&] {
    grammar::GrammarBuilder builder;
    if (parameters == nullptr)
      return builder.finish(builder.literal(write_arguments(jinja::Value::dict({}), notation).str()));
    tools.detach(*parameters);  // "#" in a $ref means the parameters
    return builder.finish(schema::add_json_object(
        builder, *parameters, is_strict ? schema::Unsupported::refuse : schema::Unsupported::ignore,
        notation));
  });
}

std::string without_spaces(std::string text) {
  std::erase(text, ' ');
  return text;
}

/// With each key on a line of its own.
std::string indented(std::string_view json, int width) {
  std::string text;
  for (const char byte : json) {
    if (byte == ' ' && !text.empty() && text.back() == ',') {
      text.append("\n").append(width, ' ');
    } else {
      text += byte;
      if (byte == '{') text.append("\n").append(width, ' ');
    }
  }
  return text;
}

}  // namespace

std::string name_end_of(const CallSyntax& syntax) {
  std::string end = syntax.after_name.front().str();
  if (syntax.is_bare() && end.ends_with(": ")) end.pop_back();
  return end;
}

std::string name_end_without_id(const CallSyntax& syntax) {
  const std::string& end = syntax.after_name.back().str();
  const std::string& usual = syntax.after_name.front().str();
  return usual.starts_with(end) || end.starts_with(usual) ? "" : end;
}

bool may_pad_closing(const CallSyntax& syntax) {
  return syntax.is_bare() && syntax.closing.front().str().starts_with('}') &&
         syntax.between.front().str().starts_with('}');
}

std::vector<CallPrefix> heads_of(const ReplyShape& shape) {
  std::vector<CallPrefix> heads;
  const std::string& opening = shape.syntax.opening.str();
  const std::string after_name = name_end_of(shape.syntax);
  for (int tool = 0; tool < std::ssize(shape.tools); ++tool) {
    const std::string& name = shape.tools[tool].name;
    heads.push_back({opening + name + after_name, tool});
    if (const std::string end = name_end_without_id(shape.syntax); !end.empty())
      heads.push_back({opening + name + end, tool, true});
    if (!shape.syntax.is_bare()) continue;
    if (without_spaces(opening) != opening)
      heads.push_back({without_spaces(opening) + name + without_spaces(after_name), tool});
    for (const int width : {2, 4})
      heads.push_back({indented(opening, width) + name + indented(after_name, width), tool});
  }
  std::ranges::sort(heads, {}, &CallPrefix::text);
  return heads;
}

std::vector<Tool> read_callable_tools(std::string_view json, const std::vector<std::string>& names,
                                      const CallSyntax& syntax, const std::stop_token& stop,
                                      const Memo& memo) {
  const std::set<std::string> chosen(names.begin(), names.end());
  std::set<std::string> known;
  std::vector<Tool> tools;
  std::size_t parts = 0;
  JsonDocument document = parse_tools(json);
  for (const JsonValue* tool : document.root().items) {
    throw_if_stopped(stop);
    const std::size_t index = known.size();
    const JsonValue& function = function_of(*tool, index);
    const std::string name = name_of(function, index, syntax);
    if (!known.insert(name).second) fail("tools[{}]: two tools are named {}", index, excerpt(name));
    if (!chosen.empty() && !chosen.contains(name)) continue;
    naming_errors(fmt::format("tools[{}], {}", index, excerpt(name)), [&] {
      tools.push_back({name, arguments_of(document, function, syntax.notation, memo)});
      if (syntax.notation == ArgumentNotation::xml)
        tools.back().json_arguments = arguments_of(document, function, ArgumentNotation::json, memo);
    });
    const grammar::Rules& rules = tools.back().arguments.rules();
    parts += rules.list.size() + rules.alternatives.size();
    if (parts > kMostPartsOfTools)
      fail("tools are too large: up to tools[{}], their grammars have over {} parts", index,
           kMostPartsOfTools);
  }
  for (const std::string& name : names) {
    if (!known.contains(name)) fail("the tool choice names {}, which is not one of the tools", excerpt(name));
  }
  return tools;
}

}  // namespace fovea::reply
