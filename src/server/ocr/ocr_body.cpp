#include "server/ocr/ocr_body.h"

#include <fmt/core.h>

#include <sstream>

#include "base/strings.h"
#include "server/http/form.h"

namespace fovea::server {
namespace {

constexpr std::size_t kMostDigits = 10;
constexpr std::size_t kMostFormTextKibibytes = 256;  // as JSON, a list takes fifty times its size

Json query_value(const std::string& key, const std::string& text) {
  if (key == "filename" || key == "password" || key == "pages" || key == "prompt" || key == "cache_salt" ||
      key == "model" || key == "lora" || key == "url")
    return text;
  // A query's plus signs arrive as spaces.
  if (key == "languages") return replaced(text, " ", "+");
  if (key == "formats") {
    Json names = Json::array();
    std::istringstream list(text);
    for (std::string name; std::getline(list, name, ',');) names.push(name);
    return names;
  }
  if (text == "true" || text == "false") return text == "true";
  const bool is_number = !text.empty() && text.size() <= kMostDigits &&
                         text.find_first_not_of("0123456789") == std::string::npos;
  return is_number ? Json(std::stoll(text)) : Json(text);
}

Field query_as_body(const Fields& query) {
  Json body = Json::object();
  for (const auto& [key, text] : query) body.add(key, query_value(key, text));
  return Field::parse(body.text());
}

/// Its fields are written as in a query, and replace those of the query.
OcrBody take_form(Request& http) {
  std::string bytes = std::exchange(http.body, {});
  Fields fields;
  std::size_t text_bytes = 0;
  std::optional<FormPart> file;
  for (FormPart& part : read_form(http.header("content-type"), bytes)) {
    if (part.name == "file" || part.filename) {
      if (file) throw ApiError(400, "the form has several files: send each in a request of its own", "file");
      file = std::move(part);
    } else {
      text_bytes += part.content.size();
      if (text_bytes > kMostFormTextKibibytes << 10) {
        throw ApiError(400, fmt::format("the form has more than {} KiB of text: send a document as its file",
                                        kMostFormTextKibibytes));
      }
      std::string& text = fields[part.name];
      if (!text.empty()) text += ',';  // a form repeats the field of a list
      text += part.content;
    }
  }
  fields.insert(http.query.begin(), http.query.end());
  if (!file) return {query_as_body(fields), std::nullopt};
  if (file->filename) fields.try_emplace("filename", *file->filename);
  // In place, since the file may be most of the body.
  bytes.erase(0, file->content.data() - bytes.data());
  bytes.resize(file->content.size());
  return {query_as_body(fields), SentFile{.bytes = std::move(bytes), .field = "file", .name = "file"}};
}

}  // namespace

OcrBody take_ocr_body(Exchange& exchange) {
  Request& http = exchange.request();
  const std::string type = http.header("content-type");
  if (starts_with_any_case(type, "multipart/")) return take_form(http);
  // Clients often label JSON as a form, and no file that can be read begins with a brace.
  if (starts_with_any_case(type, "application/json") || trimmed(http.body).starts_with('{'))
    return {take_json_object(exchange), std::nullopt};
  return {query_as_body(http.query), SentFile{.bytes = std::exchange(http.body, {}), .name = "the body"}};
}

}  // namespace fovea::server
