#include "constraints/reply/shape.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/utf8.h"
#include "chat/chat.h"
#include "chat/jinja/printing.h"
#include "constraints/grammar/rules.h"
#include "constraints/schema/schema.h"

namespace fovea::reply {
namespace {

using jinja::Value;

constexpr std::size_t kLongestToolName = 256;
/// All tools become one grammar, which can hold no more.
constexpr std::size_t kMostPartsOfTools = std::size_t{1} << 21;

/// Null counts as absent.
const Value* field_of(const Value& object, std::string_view key) {
  const Value* value = jinja::find_entry(object.as_dict(), Value::markup(key));
  return value != nullptr && !value->is(Value::Type::none) ? value : nullptr;
}

const Value& function_of(const Value& tool, std::size_t index) {
  const Value* type = field_of(tool, "type");
  if (type != nullptr && *type != Value::markup("function"))
    fail("tools[{}] is not of type \"function\"", index);
  const Value* function = field_of(tool, "function");
  if (function == nullptr) return tool;
  if (!function->is(Value::Type::dict)) fail("tools[{}].function must be an object", index);
  return *function;
}

std::string name_of(const Value& function, std::size_t index, const CallSyntax& syntax) {
  const Value* value = field_of(function, "name");
  if (value == nullptr || !value->is(Value::Type::string) || value->as_string().size() == 0)
    fail("tools[{}] has no name", index);
  const std::string& name = value->as_string().str();
  if (name.size() > kLongestToolName)
    fail("tools[{}] has a name longer than {} bytes", index, kLongestToolName);
  // Templates write names unescaped, so these would blur where one ends.
  const auto is_unfit = [](unsigned char byte) {
    return byte < ' ' || byte == '"' || byte == '\\' || byte == '{';
  };
  if (std::ranges::any_of(name, is_unfit))
    fail("tools[{}] has a name that holds a quote, backslash, brace or control character", index);
  if (const std::string& end = syntax.after_name.front().str(); (name + end).find(end) != name.size())
    fail("tools[{}] has a name that holds {}, which ends a name", index, excerpt(end));
  return name;
}

Grammar arguments_of(const Value& function, const Memo& memo) {
  const Value* strict = field_of(function, "strict");
  if (strict != nullptr && !strict->is(Value::Type::boolean)) fail("strict must be true or false");
  const bool is_strict = strict != nullptr && strict->is_true();
  const Value* parameters = field_of(function, "parameters");
  const std::string json = parameters != nullptr ? jinja::to_json(*parameters, {}).str() : "";
  return memo((is_strict ? "strict parameters " : "parameters ") + json, [&] {
    grammar::Builder builder;
    if (parameters == nullptr) return builder.finish(builder.literal("{}"));
    return builder.finish(schema::add_json_object(
        builder, json, is_strict ? schema::Unsupported::refuse : schema::Unsupported::ignore));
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

std::vector<Head> heads_of(const Shape& shape) {
  std::vector<Head> heads;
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
  std::ranges::sort(heads, {}, &Head::text);
  return heads;
}

std::vector<Tool> read_callable_tools(std::string_view json, const std::vector<std::string>& names,
                                      const CallSyntax& syntax, const std::stop_token& stop,
                                      const Memo& memo) {
  const std::set<std::string> chosen(names.begin(), names.end());
  std::set<std::string> known;
  std::vector<Tool> tools;
  std::size_t parts = 0;
  for (const Value& tool : read_tools(json)) {
    if (stop.stop_requested()) throw Cancelled();
    const std::size_t index = known.size();
    const Value& function = function_of(tool, index);
    const std::string name = name_of(function, index, syntax);
    if (!known.insert(name).second) fail("tools[{}]: two tools are named {}", index, excerpt(name));
    if (!chosen.empty() && !chosen.contains(name)) continue;
    try {
      tools.push_back({name, arguments_of(function, memo)});
    } catch (const Cancelled&) {
      throw;
    } catch (const Error& error) {
      fail("tools[{}], {}: {}", index, excerpt(name), error.what());
    }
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
