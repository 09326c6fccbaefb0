#include "server/api/ocr/ocr_reply.h"

#include "documents/output/page_json.h"
#include "server/api_error.h"
#include "server/media/base64.h"

namespace fovea::server {
namespace {

constexpr std::size_t kCopiesInReply = 3;  // as JSON, in the whole reply, and on the way to the socket

std::string figure_url(const documents::Page& page, int block) {
  const std::string& png = page.blocks[block].figure;
  return png.empty() ? "" : data_url("image/png", png);
}

std::string markdown_of(const documents::Page& page) {
  const auto writer = documents::Writer::make(documents::Format::md, "", figure_url);
  std::string text = writer->begin();
  text += writer->page(page);
  return text + writer->end();
}

}  // namespace

OcrReply::OcrReply(Call& call, const OcrRequest& request) : call_(call), is_stream_(request.stream) {
  const std::string name = request.filename.empty() ? "document" : request.filename;
  for (const documents::Format format : request.formats)
    outputs_.push_back({format, documents::Writer::make(format, name, figure_url), ""});
}

void OcrReply::begin(const std::vector<int>& numbers) {
  page_count_ = numbers.size();
  for (Output& output : outputs_) output.text = output.writer->begin();
  if (!is_stream_) return;
  call_.begin_stream();
  call_.send_event(Json::object({{"type", "start"}, {"pages", Json::array_of(numbers)}}));
}

void OcrReply::add_page(const documents::Page& page, const TokenCounts& usage) {
  usage_ += usage;
  if (!page.concerns.empty()) to_check_.push_back(page.number);
  const Json object = Json::verbatim(documents::page_to_json(page, figure_url));
  if (is_stream_) {
    call_.send_event(Json::object(
        {{"type", "page"}, {"number", page.number}, {"page", object}, {"markdown", markdown_of(page)}}));
  } else {
    hold(object.text().size());
    pages_.push(object);
  }
  for (Output& output : outputs_) {
    const std::string piece = output.writer->page(page);
    hold(piece.size());
    output.text += piece;
  }
}

void OcrReply::add_failure(int number, const std::string& message) {
  failures_[number] = message;
  if (is_stream_)
    call_.send_event(Json::object({{"type", "page_error"}, {"number", number}, {"message", message}}));
}

void OcrReply::end() {
  if (is_stream_) {
    call_.send_event(with_summary(Json::object({{"type", "done"}})));
    call_.send_event(Json::verbatim("[DONE]"));
    return;
  }
  if (failures_.size() == page_count_)
    throw ApiError(400, "no page could be read: " + failures_.begin()->second);
  Json errors = Json::array();
  for (const auto& [number, message] : failures_)
    errors.push(Json::object({{"number", number}, {"message", message}}));
  Json result = Json::object({{"object", "ocr.result"}, {"model", call_.service.model_id()}});
  result.add("pages", std::exchange(pages_, {})).add("errors", errors);
  call_.reply(with_summary(std::move(result)));
}

void OcrReply::hold(std::size_t bytes) {
  call_.exchange.hold_bytes(kCopiesInReply * bytes);
}

Json OcrReply::with_summary(Json object) {
  Json files = Json::object();
  for (Output& output : outputs_)
    files.add(documents::format_name(output.format), std::exchange(output.text, {}) + output.writer->end());
  Json failed = Json::array();
  for (const auto& [number, message] : failures_) failed.push(number);
  object.add("outputs", files)
      .add("check", Json::array_of(to_check_))
      .add("failed", failed)
      .add("usage", usage_json(usage_));
  return object;
}

}  // namespace fovea::server
