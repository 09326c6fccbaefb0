#include "chat/call_syntax.h"

#include <cstdint>
#include <random>

#include <fmt/format.h>

#include "chat/chat.h"
#include "chat/jinja/printing.h"
#include "chat/jinja/strings.h"

namespace fovea {
namespace {

using Gap = CallSyntax::Gap;

constexpr std::string_view kIdAlphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

std::string call_id_of(std::uint64_t number) {
  std::string id;
  for (; id.size() < kCallIdSize; number /= kIdAlphabet.size())
    id += kIdAlphabet[number % kIdAlphabet.size()];
  return id;
}

struct Extent {
  std::size_t begin;
  std::size_t end;
};

/// The next call's arguments. JSON may be spaced in any way.
std::optional<Extent> find_arguments(const std::string& text, std::size_t from, const CallSample& sample,
                                     ArgumentNotation notation) {
  if (notation != ArgumentNotation::json) {
    using jinja::Value;
    const std::string written =
        write_arguments(Value::dict({{Value::markup("x"), Value::markup(sample.argument)}}), notation).str();
    const std::size_t first = text.find(written, from);
    if (first == std::string::npos) return std::nullopt;
    return Extent{first, first + written.size()};
  }
  const std::size_t first = text.find('{', from);
  const std::size_t last = text.find('}', first);
  if (last == std::string::npos) return std::nullopt;
  std::string arguments = text.substr(first, last + 1 - first);
  std::erase_if(arguments, [](char byte) { return byte == ' ' || byte == '\n'; });
  if (arguments != fmt::format(R"({{"x":"{}"}})", sample.argument)) return std::nullopt;
  return Extent{first, last + 1};
}

/// What stands before, between and after the names and arguments of `count` calls. Empty if they are not
/// there.
std::vector<Gap> gaps_in(const PromptText& calls, int count, const CallSample& sample,
                         ArgumentNotation notation) {
  const std::string& text = calls.str();
  std::vector<Gap> gaps;
  std::size_t from = 0;
  const auto add_gap = [&](std::size_t end) {
    gaps.push_back(jinja::split(calls.substr(from, end - from), sample.id, -1, jinja::Side::left));
  };
  for (int call = 0; call < count; ++call) {
    const std::size_t name = text.find(sample.name, from);
    if (name == std::string::npos) return {};
    add_gap(name);
    from = name + sample.name.size();

    const std::optional<Extent> arguments = find_arguments(text, from, sample, notation);
    if (!arguments) return {};
    add_gap(arguments->begin);
    from = arguments->end;
  }
  if (text.find(sample.name, from) != std::string::npos) return {};
  add_gap(text.size());
  return gaps;
}

Gap on_next_line(Gap closing, const PromptText& opening) {
  closing.back().append("\n", false);
  closing.back() += opening;
  return closing;
}

/// Whether the start of a call can be told from text, and a name from what follows it.
bool is_recognisable(const CallSyntax& syntax) {
  const std::string& opening = syntax.opening.str();
  // In Gemma's notation the arguments' brace ends the name.
  const bool is_after_name_fit = syntax.notation == ArgumentNotation::gemma
                                     ? syntax.after_name.size() == 1 && syntax.after_name.front().size() == 0
                                     : syntax.after_name.front().size() > 0;
  if (syntax.marker().size() < 3 || !is_after_name_fit || syntax.between.back().size() == 0) return false;
  if (syntax.notation != ArgumentNotation::json && (syntax.is_bare() || syntax.after_name.size() > 1))
    return false;
  if (syntax.is_bare())
    return syntax.after_name.size() == 1 && opening.rfind('{') == 0 &&
           opening.find(' ') >= syntax.marker().size();
  return (opening.front() == '<' || opening.front() == '[') && syntax.marker().rfind(opening.front()) == 0 &&
         syntax.marker().find('"') == std::string::npos;
}

}  // namespace

std::string_view CallSyntax::marker() const {
  const std::string_view text = opening.str();
  const std::size_t last = text.find_first_of(is_bare() ? ":" : ">]");
  return last == std::string::npos ? text : text.substr(0, last + 1);
}

const CallSyntax& generic_call_syntax() {
  static const CallSyntax kSyntax{.opening = PromptText::literal(R"({"name": ")"),
                                  .after_name = {PromptText::literal(R"(", "arguments": )")},
                                  .between = {PromptText::literal("}\n{\"name\": \"")},
                                  .closing = {PromptText::literal("}")}};
  return kSyntax;
}

std::optional<CallSyntax> read_call_syntax(const CallSample& sample) {
  for (const auto notation : {ArgumentNotation::json, ArgumentNotation::xml, ArgumentNotation::gemma}) {
    const std::vector<Gap> one = gaps_in(sample.one_call, 1, sample, notation);
    if (one.empty() || one[0].size() != 1) continue;
    CallSyntax syntax{one[0][0], one[1], on_next_line(one[2], one[0][0]), one[2], notation};
    if (const std::vector<Gap> two = gaps_in(sample.two_calls, 2, sample, notation); !two.empty())
      syntax.between = two[2];
    if (is_recognisable(syntax)) return syntax;
  }
  return std::nullopt;
}

PromptText write_calls(const CallSyntax& syntax, std::span<const ToolCall> calls) {
  PromptText text = syntax.opening;
  for (const ToolCall& call : calls) {
    const PromptText id = PromptText::literal(short_call_id(call.id));
    const jinja::Value function = called_function(call);
    const PromptText quoted_name = jinja::to_json(function.as_dict().front().second, {});
    text += quoted_name.substr(1, quoted_name.size() - 2);
    text += jinja::join(syntax.after_name, id);
    text += write_arguments(function.as_dict().back().second, syntax.notation);
    text += jinja::join(&call == &calls.back() ? syntax.closing : syntax.between, id);
  }
  return text;
}

std::string random_call_id() {
  std::random_device device;
  return call_id_of(std::uniform_int_distribution<std::uint64_t>()(device));
}

std::string short_call_id(std::string_view id) {
  if (id.size() == kCallIdSize && id.find_first_not_of(kIdAlphabet) == std::string::npos)
    return std::string(id);
  return call_id_of(std::hash<std::string_view>()(id));
}

}  // namespace fovea
