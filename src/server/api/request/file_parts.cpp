// OpenAI's `file` part, whose pages become images.

#include <algorithm>

#include "documents/render_side.h"
#include "server/api/failures.h"
#include "server/api/request/prompt_reader.h"
#include "server/api/request/upload.h"
#include "server/api_error.h"

namespace fovea::server {

std::vector<Image> PromptReader::file_pages(const Field& file) {
  if (!service_.model.info().reads_images) file.refuse("needs a model that reads images");
  SentFile sent = read_file_object(call_, file);
  const Field data = file["file_data"];
  const bool is_pdf = documents::is_pdf(sent.bytes);
  const Upload upload(call_, is_pdf ? SentFile{std::exchange(sent.bytes, {}), sent.field, sent.name} : sent);
  count_images(upload.pages(), data);
  // A lone picture stays as it is, like one in an image_url part.
  if (!is_pdf && upload.pages() == 1) return {Image::from_bytes(std::move(sent.bytes), data.name())};
  return blaming_field(data.name(), [&] { return rendered_pages(upload, data.name()); });
}

std::vector<Image> PromptReader::rendered_pages(const Upload& upload, const std::string& field) {
  const Model& model = service_.model;
  const int side = documents::render_side(model, budget_);
  std::vector<Image> pages;
  for (int number = 1; number <= upload.pages(); ++number) {
    RgbImage pixels = upload.render(number, side, call_.exchange.stop());
    const std::int64_t tokens = model.image_cost(pixels.size, budget_).image_tokens;
    page_tokens_ += tokens;
    if (page_tokens_ > model.info().context) {
      // The pages that are left are taken to be like this one.
      const std::int64_t in_all = page_tokens_ + tokens * (upload.pages() - number);
      refuse_as_too_long(field, static_cast<int>(std::min<std::int64_t>(in_all, INT_MAX)));
    }
    call_.exchange.hold_bytes(pixels.pixels.size());
    pages.push_back(Image::from_pixels(std::move(pixels), field));
  }
  return pages;
}

}  // namespace fovea::server
