// Files in a chat, whose pages become images.

#include <algorithm>

#include "fovea/documents/page_images.h"
#include "server/api_error.h"
#include "server/common/request/prompt_reader.h"
#include "server/common/request/upload.h"

namespace fovea::server {

void refuse_stored_file(const Field& id, const std::string& instead) {
  if (id) id.refuse("is not supported, since the server stores no files: send the file as " + instead);
}

std::vector<Part> PromptReader::pages(const Field& data, bool low_detail) {
  if (!service_.model.info().reads_images) data.refuse("needs a model that reads images");
  std::variant<SentFile, Video> found = videos_.file_or_video(data);
  if (const auto* clip = std::get_if<Video>(&found)) return {*clip};
  auto& sent = std::get<SentFile>(found);
  const bool is_pdf = documents::is_pdf(sent.bytes);
  const Upload upload(call_, is_pdf ? SentFile{std::exchange(sent.bytes, {}), sent.field, sent.name} : sent);
  count_images(upload.pages(), data);
  // A lone picture stays as it is, like one in an image_url part.
  if (!is_pdf && upload.pages() == 1)
    return {Image::from_bytes(std::move(sent.bytes), data.name()).with_budget({.low_detail = low_detail})};
  return blaming_field(data.name(), [&] { return rendered_pages(upload, data.name(), low_detail); });
}

std::vector<Part> PromptReader::rendered_pages(const Upload& upload, const std::string& field,
                                               bool low_detail) {
  const documents::PromptPages shown{
      .name = field,
      .numbers = documents::PageRanges().within(upload.pages()),
      .render = [&](int number, int side) { return upload.page(number, side, call_.exchange.stop()); },
      .budget = {budget_.min_tokens, budget_.max_tokens, low_detail},
      .on_notice = [&](const std::string& line) { call_.add_notice(line); },
      .tokens = call_.only_counts ? nullptr : &page_tokens_};
  std::vector<Part> images;
  const auto take = [&](const Image& image) {
    const Size size = image.info().size;
    const auto stand_in = std::ranges::find(stand_ins_, size, &std::pair<Size, Image>::first);
    if (stand_in != stand_ins_.end()) return images.push_back(stand_in->second.with_budget(image.budget()));
    call_.exchange.reserve_request_bytes(std::size_t{3} * size.width * size.height);
    images.emplace_back(image);
    if (call_.only_counts) stand_ins_.emplace_back(size, image);
  };
  try {
    documents::page_images(service_.model, shown, take);
  } catch (const ContextExceeded& error) {
    throw prompt_too_long(field, error.prompt_tokens, service_.model.info().context);
  }
  return images;
}

}  // namespace fovea::server
