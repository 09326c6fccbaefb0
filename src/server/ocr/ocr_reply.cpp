#include "server/ocr/ocr_reply.h"

#include <algorithm>

#include "fovea/documents/writer.h"
#include "server/api_error.h"
#include "server/media/base64.h"

namespace fovea::server {
namespace {

std::string figure_url(const documents::Page& page, int block) {
  const std::string& png = page.blocks[block].figure;
  return png.empty() ? "" : data_url("image/png", png);
}

std::string markdown_of(const documents::Page& page) {
  documents::Writer writer(documents::Format::md, "", figure_url);
  std::string text = writer.begin();
  text += writer.page(page);
  return text + writer.end();
}

Json page_json(const documents::Page& page) {
  return Json::verbatim(documents::page_to_json(page, figure_url));
}

std::size_t bytes_in(const documents::Page& page) {
  std::size_t bytes = documents::page_to_json(page, {}).size();
  for (const documents::Block& block : page.blocks) bytes += block.figure.size();
  return bytes;
}

}  // namespace

OcrReply::OcrReply(Call& call, const OcrRequest& request, const Upload& upload)
    : call_(call), request_(request), upload_(upload) {
  if (std::ranges::count(request.formats, documents::Format::pdf) > 0) pdf_.emplace(upload.document());
}

void OcrReply::begin(const std::vector<int>& numbers) {
  page_count_ = numbers.size();
  if (!request_.stream) return;
  call_.begin_stream();
  call_.send_event(Json::object({{"type", "start"}, {"pages", Json::array_of(numbers)}}));
}

void OcrReply::add_page(const documents::Page& page, const TokenCounts& usage) {
  usage_ += usage;
  if (!page.concerns.empty() || page.is_blank) to_check_.push_back(page.number);
  if (request_.stream) {
    call_.send_event(Json::object({{"type", "page"},
                                   {"number", page.number},
                                   {"page", page_json(page)},
                                   {"markdown", markdown_of(page)}}));
    if (request_.formats.empty()) return;
  }
  pages_.push_back(page);
  std::size_t bytes = bytes_in(page);
  const std::stop_token stop = call_.exchange.stop();
  if (pdf_) upload_.work_on([&] { bytes += pdf_->add(page, stop); }, stop);
  if (!call_.exchange.try_reserve_reply_bytes(bytes)) is_full_ = true;
}

void OcrReply::add_failure(int number, const std::string& message) {
  failures_[number] = message;
  if (request_.stream)
    call_.send_event(Json::object({{"type", "page_error"}, {"number", number}, {"message", message}}));
}

void OcrReply::end() {
  if (pages_.empty()) pdf_.reset();
  if (const std::stop_token stop = call_.exchange.stop(); pdf_)
    upload_.work_on([&] { call_.exchange.try_reserve_reply_bytes(pdf_->finish(stop)); }, stop);
  if (request_.stream) {
    call_.send_event(with_summary(Json::object({{"type", "done"}})));
    call_.send_event(Json::verbatim("[DONE]"));
    return;
  }
  if (failures_.size() == page_count_)
    throw ApiError(400, "no page could be read: " + failures_.begin()->second);
  Json errors = Json::array();
  for (const auto& [number, message] : failures_)
    errors.push(Json::object({{"number", number}, {"message", message}}));
  Json result = Json::object({{"object", "ocr.result"}, {"model", call_.model_id()}});
  if (request_.mistral) {
    result.add("pages", mistral_pages_json(pages_, failures_, *request_.mistral))
        .add("usage_info",
             Json::object({{"pages_processed", pages_.size()}, {"doc_size_bytes", request_.file_bytes}}));
  } else {
    result.add("pages", Json::deferred_array(std::span(std::as_const(pages_)), page_json));
  }
  call_.reply(with_summary(result.add("errors", errors)));
}

Json OcrReply::pdf_output() const {
  if (!pdf_) return "";
  return Json::deferred([this](const Json::Sink& sink) {
    std::string left;  // base64 takes three bytes at a time
    sink("\"");
    pdf_->copy_to([&](std::string_view bytes) {
      left += bytes;
      const std::size_t whole = left.size() / 3 * 3;
      sink(encode_base64(std::string_view(left).substr(0, whole)));
      left.erase(0, whole);
    });
    sink(encode_base64(left) + '"');
  });
}

Json OcrReply::output(documents::Format format) const {
  if (format == documents::Format::pdf) return pdf_output();
  return Json::deferred([this, format](const Json::Sink& sink) {
    const auto send_unquoted = [&](const Json& piece) {
      sink(std::string_view(piece.text()).substr(1, piece.text().size() - 2));
    };
    const std::string name = request_.filename.empty() ? "document" : request_.filename;
    documents::Writer writer(format, name, figure_url);
    sink("\"");
    send_unquoted(writer.begin());
    for (const documents::Page& page : pages_) send_unquoted(writer.page(page));
    send_unquoted(writer.end());
    sink("\"");
  });
}

Json OcrReply::with_summary(Json object) const {
  Json files = Json::object();
  for (const documents::Format format : request_.formats)
    files.add(documents::format_name(format), output(format));
  Json failed = Json::array();
  for (const auto& [number, message] : failures_) failed.push(number);
  object.add("outputs", files)
      .add("check", Json::array_of(to_check_))
      .add("failed", failed)
      .add("usage", usage_json(usage_));
  return object;
}

}  // namespace fovea::server
