// An input is a model's answer, which is split into reasoning, text and tool calls in each notation.

#include <array>

#include "fuzz/mutator.h"
#include "text/calling_templates.h"
#include "text/reply_support.h"

namespace fovea::fuzz {
namespace {

const std::array<reply::ReplyShape, 5>& call_shapes() {
  static const std::array kShapes = {test::shape_for(""), test::shape_for(test::kHermes),
                                     test::shape_for(test::kMistralCallId),
                                     test::shape_for(test_data("text/templates/xml_calls.jinja")),
                                     test::shape_for(test_data("text/templates/gemma_calls.jinja"))};
  return kShapes;
}

void run_calls(std::string_view input) {
  require_utf8(input, "the answer");
  Random random(input.size());
  for (const reply::ReplyShape& shape : call_shapes()) {
    try {
      require(test::parse_in_pieces(shape, input, random) == test::parse(shape, input),
              "the parts do not depend on where tokens end");
    } catch (const Error& error) {
      require(false, std::string("any answer can be read: ") + error.what());
    }
  }
}

Strings calls_seeds() {
  const std::array calls = {
      ToolCall{.id = "abcdefghi", .name = "get", .arguments = R"({"x": "a\n\"é\" <b>"})"},
      ToolCall{
          .id = "abcdefghi", .name = "get_é", .arguments = R"({"a": [-1.5e3, true, {"b": null}], "c": ""})"}};
  Strings seeds;
  for (const reply::ReplyShape& shape : call_shapes())
    seeds.push_back("<think>\nHm.\n</think>\n\nSo:\n" + write_calls(shape.syntax, calls).str());
  return seeds;
}

}  // namespace

const Target kCalls = {"calls", run_calls, calls_seeds,
                       R"(<think> </think> <tool_call> </tool_call> <function=ping>
  </function> <parameter=x> </parameter> <|tool_call> <tool_call|> <|"|> call: [TOOL_CALLS] [ARGS] ``` { } [ ] " \ ,)"};

}  // namespace fovea::fuzz
