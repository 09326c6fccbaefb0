// Files in a chat, whose pages become images.

#include <fmt/core.h>

#include <algorithm>

#include "fovea/documents/reader.h"
#include "server/api_error.h"
#include "server/common/request/prompt_reader.h"
#include "server/common/request/upload.h"

namespace fovea::server {

void refuse_stored_file(const Field& id, const std::string& instead) {
  if (id) id.refuse("is not supported, since the server stores no files: send the file as " + instead);
}

std::vector<Part> PromptReader::pages(const Field& data, bool low_detail) {
  if (!service_.model.info().reads_images) data.refuse("needs a model that reads images");
  SentFile sent = read_url(call_, data);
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
  const Model& model = service_.model;
  const int side = documents::render_side(model, budget_);
  ImageBudget budget = budget_;
  budget.low_detail = low_detail;
  std::vector<Part> images;
  for (int number = 1; number <= upload.pages(); ++number) {
    documents::RenderedPage page = upload.page(number, side, call_.exchange.stop());
    for (const documents::Concern& concern : page.concerns)
      call_.add_notice(fmt::format("{}, page {}: {}", field, number, concern.message));
    RgbImage& pixels = page.pixels;
    const auto stand_in = std::ranges::find(stand_ins_, pixels.size, &std::pair<Size, Image>::first);
    if (stand_in != stand_ins_.end()) {
      images.push_back(stand_in->second.with_budget({.low_detail = low_detail}));
      continue;
    }
    const std::int64_t tokens = model.image_cost(pixels.size, budget).image_tokens;
    page_tokens_ += tokens;
    if (page_tokens_ > model.info().context && !call_.only_counts) {
      // The pages that are left are taken to be like this one.
      const std::int64_t in_all = page_tokens_ + tokens * (upload.pages() - number);
      throw prompt_too_long(field, static_cast<int>(std::min<std::int64_t>(in_all, INT_MAX)),
                            model.info().context);
    }
    const Size size = pixels.size;
    call_.exchange.reserve_request_bytes(pixels.pixels.size());
    images.push_back(Image::from_pixels(std::move(pixels), field).with_budget({.low_detail = low_detail}));
    if (call_.only_counts) stand_ins_.emplace_back(size, std::get<Image>(images.back()));
  }
  return images;
}

}  // namespace fovea::server
