// An input is a model's answer, a zero byte, and the schema that it was to follow. It becomes a batch's row.

#include <nlohmann/json.hpp>

#include "base/strings.h"
#include "documents/questions/row_writer.h"
#include "fovea/model.h"
#include "fuzz/target.h"

namespace fovea::fuzz {
namespace {

std::size_t count_leaves(const JsonValue& value) {
  std::size_t count = value.items.empty() ? 1 : 0;
  for (const JsonValue* item : value.items) count += count_leaves(*item);
  return count;
}

std::vector<documents::FieldConfidence> fields_in(std::string_view answer) {
  static const Model kModel =
      Model::load(tiny_models() / "smolvlm", {.threads = 1, .context = 2048, .device = "cpu"});
  Completion completion{.text = std::string(answer)};
  for (const TokenId id : kModel.tokenize(answer))
    completion.tokens.push_back({id, -0.25F * static_cast<float>(id % 5)});
  return documents::field_confidences(kModel, completion);
}

/// The cells of one line of CSV.
std::size_t count_cells(std::string_view record) {
  std::size_t count = 1;
  for (bool is_quoted = false; const char byte : record.substr(0, record.size() - 2)) {
    is_quoted = is_quoted != (byte == '"');
    require(is_quoted || byte != '\n', "a row is one record");
    count += !is_quoted && byte == ',' ? 1 : 0;
  }
  return count;
}

void run_answer(std::string_view input) {
  const auto [answer, schema] = Halves(input);
  documents::BatchRow row{
      .file = std::string(answer), .answer = std::string(answer), .fields = fields_in(answer)};
  row.warning = documents::describe_doubts(row.fields);
  if (!schema.empty()) {
    // A repeated key's earlier values count too.
    require(row.fields.size() >= count_leaves(JsonDocument(answer).root()), "each value has a confidence");
    documents::with_schema({.messages = {{"user", {row.answer}}}}, schema);
  }
  const documents::RowWriter csv(documents::RowFormat::csv, std::string(schema));
  require_valid_utf8(csv.header() + csv.line(row), "CSV");
  require(count_cells(csv.line(row)) == count_cells(csv.header()), "a row has a cell for each column");
  const std::string line = documents::RowWriter(documents::RowFormat::jsonl, std::string(schema)).line(row);
  require(nlohmann::json::accept(line) && line.find('\n') == line.size() - 1, "a row is a line of JSON");
}

Strings answer_seeds() {
  return {
      "=1+1, \"or\"\nso", joined_halves(R"( "yes" )", R"({"enum":["yes","no"]})"),
      joined_halves(R"({"total": -12.5e1, "a.b": "\"é\\", "items": [{"price": null}, [], {}], "file": true})",
                    R"({"type":"object","properties":{"total":{},"a.b":{},"items":{},"file":{}}})"),
      joined_halves(R"({"a":{"next":{"next":null}},"b":"@c"})",
                    R"({"$defs":{"n":{"properties":{"next":{"$ref":"#/$defs/n"}},"required":["x"]}},
                            "properties":{"a":{"$ref":"#/$defs/n"}},"additionalProperties":true})")};
}

}  // namespace

const Target kAnswer = {"answer", run_answer, answer_seeds,
                        R"(" \" \\ \ud800 , : [ ] { } anyOf properties ＝)"};

}  // namespace fovea::fuzz
