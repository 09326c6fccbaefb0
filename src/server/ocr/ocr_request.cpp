#include "server/ocr/ocr_request.h"

#include <fmt/core.h>

#include <algorithm>

#include "server/api_error.h"
#include "server/common/request/prompt_reader.h"
#include "server/common/request/settings.h"
#include "server/media/base64.h"

namespace fovea::server {
namespace {

constexpr std::size_t kLongestShortText = 4096;

std::vector<documents::Format> read_formats(const Field& names) {
  if (!names) return {documents::Format::md};
  std::vector<documents::Format> formats;
  for (const Field& name : names.items()) {
    const std::optional<documents::Format> format = documents::format_named(name.text());
    if (!format) name.refuse("must be md, txt, html, json or pdf");
    if (std::ranges::count(formats, *format) == 0) formats.push_back(*format);
  }
  return formats;
}

/// A page's JSON has its figures as data URLs.
void restore_figures(documents::Page& page, const Field& sent) {
  constexpr std::string_view kStart = "data:image/png;base64,";
  for (auto block = page.blocks.begin(); const Field& item : sent["blocks"].items(page.blocks.size())) {
    const std::string url = item["figure"].text_or("");
    if (url.starts_with(kStart)) block->figure = decode_base64(url.substr(kStart.size())).value_or("");
    ++block;
  }
}

std::map<int, documents::Page> read_known_pages(const Field& list, int most) {
  std::map<int, documents::Page> pages;
  for (const Field& item : list.items(most)) {
    documents::Page page = blaming_field(item.name(), [&] {
      // As text, a page counts as one value of the body, however many words it has.
      const Field sent = item.is_text() ? Field::parse(item.text()) : item;
      documents::Page parsed = documents::page_from_json(sent.json());
      restore_figures(parsed, sent);
      return parsed;
    });
    if (const int number = page.number; !pages.emplace(number, std::move(page)).second)
      item.refuse(fmt::format("is page {} again", number));
  }
  return pages;
}

void refuse_answer_formats(const Field& body) {
  constexpr std::string_view kAdvice =
      "pages come as formats says, and a chat with a file part takes a schema";
  refuse_unless(body["response_format"], R"({"type":"text"})", kAdvice);
  refuse_unless(body["tools"], "[]", kAdvice);
  // The last two are those of Mistral's route of this name.
  for (const char* key :
       {"json_schema", "grammar", "output_format", "document_annotation_format", "bbox_annotation_format"})
    refuse_unless(body[key], "null", kAdvice);
  refuse_unsupported(body);
}

std::optional<int> read_turn(const Field& turn) {
  if (!turn || turn.equals(R"("auto")")) return std::nullopt;
  for (const int degrees : {0, 90, 180, 270}) {
    if (turn.equals(std::to_string(degrees))) return degrees;
  }
  turn.refuse("must be 0, 90, 180, 270 or auto");
}

documents::ReadOptions read_page_options(const Field& body, const Call& call) {
  const Service& service = call.service;
  const Field prompt = body["prompt"];
  documents::ReadOptions options{
      .prompt = prompt.text_or(""),
      .image_budget = read_image_budget(body),
      .uses_text_layer = body["text_layer"].one_of({"auto", "never"}, "auto") == "auto",
      .turn = read_turn(body["turn"]),
      .straightens = body["straighten"].flag_or(true),
      .guards_loops = body["repetition_detection"].flag_or(true),
      .speculates = may_speculate(body, service.options),
      .uses_cache = body["cache_prompt"].flag_or(service.options.defaults.use_cache),
      .cache_salt = call.cache_salt(body),
      .adapter_scales = call.adapter_scales(body)};
  TextAllowance().spend(options.prompt.size(), prompt);
  if (options.prompt.empty() && !documents::Reader::is_document_model(service.model))
    prompt.refuse("is required, since this is not a document model with a prompt of its own");
  if (const Field limit = body["max_tokens"]) options.max_tokens = limit.integer(1);
  if (const Field languages = body["languages"]) {
    options.languages = languages.short_text(kLongestShortText);
    if (options.languages.empty()) languages.refuse("must name a language, such as eng or eng+deu");
  }
  return options;
}

SentFile take_ocr_file(Call& call, OcrBody& sent) {
  const Field file = sent.fields["file"];
  const Field url = sent.fields["url"];
  if (const Field document = sent.fields["document"]) {
    if (file || url || sent.file) document.refuse("cannot be sent together with file or url");
    return read_mistral_document(call, document);
  }
  if ((file || sent.file) && url) url.refuse("cannot be sent together with file");
  if (sent.file) return std::move(*sent.file);
  if (!file && !url) file.refuse("is required, or else url");
  refuse_stored_file(file["file_id"], "file_data");
  return read_url(call, file ? file["file_data"] : url);
}

documents::PageRanges read_page_ranges(const Field& pages, bool is_mistral) {
  return blaming_field("pages", [&] {
    return is_mistral ? read_mistral_pages(pages)
                      : documents::PageRanges(pages.short_text(kLongestShortText));
  });
}

}  // namespace

OcrRequest read_ocr_request(Call& call, OcrBody sent) {
  const Model& model = call.service.model;
  if (!model.info().reads_images) throw ApiError(400, "this route needs a model that reads images");
  const Field& body = sent.fields;
  refuse_answer_formats(body);
  const bool is_mistral = static_cast<bool>(body["document"]);
  const Field name =
      is_mistral ? body["document"]["document_name"] : (body["file"] ? body["file"] : body)["filename"];

  OcrRequest request{.filename = name.short_text(kLongestShortText),
                     .password = body["password"].short_text(kLongestShortText),
                     .pages = read_page_ranges(body["pages"], is_mistral),
                     .reading = read_page_options(body, call),
                     .formats = read_formats(body["formats"]),
                     .known_pages = read_known_pages(body["known_pages"], call.service.options.max_pages),
                     .stream = body["stream"].flag_or(false),
                     .previews = body["previews"].flag_or(false)};
  if (request.previews && !request.stream) body["previews"].refuse("needs stream to be true");
  if (is_mistral) request.mistral = read_mistral_options(body, call);
  if (is_mistral && !body["formats"]) request.formats.clear();  // its pages have the Markdown
  request.file = take_ocr_file(call, sent);
  request.file_bytes = request.file.bytes.size();
  if (!request.filename.empty()) request.file.name = request.filename;
  return request;
}

}  // namespace fovea::server
