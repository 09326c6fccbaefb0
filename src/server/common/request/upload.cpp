#include "server/common/request/upload.h"

#include "server/api_error.h"
#include "server/common/request/prompt_reader.h"
#include "server/media/sources.h"

namespace fovea::server {

SentFile read_url(Call& call, const Field& url, const TakeFile& take) {
  if (call.attachment) {
    std::optional<std::string> bytes =
        blaming_field(url.name(), [&] { return call.attachment(url.text(), take); });
    if (bytes) return {std::move(*bytes), url.name(), url.name()};
  }
  return {read_media(url.text(), url.name(), call.service.options.media, call.exchange, take), url.name(),
          url.name()};
}

Upload::Upload(Call& call, SentFile file, const std::string& password)
    : field_(std::move(file.field)),
      name_(std::move(file.name)),
      gate_(documents::is_pdf(file.bytes) ? call.service.pdf_rendering : call.service.image_decoding) {
  const std::stop_token stop = call.exchange.stop();
  const Gate::Permit permit(gate_, stop);
  document_ = blaming_field(field_, name_, [&] {
    return documents::Document::from_bytes(std::move(file.bytes), name_, {.password = password}, stop);
  });
}

documents::RenderedPage Upload::page(int number, int side, const std::stop_token& stop) const {
  const Gate::Permit permit(gate_, stop);
  return blaming_field(field_, name_, [&] { return document_->page(number, side, stop); });
}

void Upload::work_on(const std::function<void()>& work, const std::stop_token& stop) const {
  const Gate::Permit permit(gate_, stop);
  blaming_field(field_, name_, work);
}

}  // namespace fovea::server
