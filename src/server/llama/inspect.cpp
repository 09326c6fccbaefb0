#include "fovea/documents/reader.h"
#include "server/api_error.h"
#include "server/common/endpoints.h"
#include "server/common/reply/parts.h"
#include "server/common/request/prompt_reader.h"
#include "server/common/request/upload.h"

namespace fovea::server {
namespace {

constexpr int kThumbnailSide = 320;

Json description_json(const ImageInfo& info, const ImageCost& cost) {
  return Json::object({{"format", info.format},
                       {"width", info.size.width},
                       {"height", info.size.height},
                       {"pages", info.pages},
                       {"tiles", cost.tiles},
                       {"image_tokens", cost.image_tokens}});
}

Json inspect_picture(Call& call, SentFile file, const ImageBudget& budget) {
  const Image image = Image::from_bytes(std::move(file.bytes), file.name);
  Json description = description_json(image.info(), call.service.model.image_cost(image.info().size, budget));
  const Gate::Permit permit(call.service.image_decoding, call.exchange.stop());
  return description.add("thumbnail", picture_url(image.decode(call.exchange.stop()), kThumbnailSide));
}

Json inspect_pdf(Call& call, SentFile file, const ImageBudget& budget) {
  const Model& model = call.service.model;
  const int side = documents::render_side(model, budget);
  const Upload upload(call, std::move(file));
  RgbImage page = upload.page(1, side, call.exchange.stop()).pixels;
  Json description =
      description_json({"pdf", page.size, upload.pages()}, model.image_cost(page.size, budget));
  return description.add("thumbnail", picture_url(std::move(page), kThumbnailSide));
}

Json inspect_body(Call& call) {
  const Slots::SlotTicket place(call.service.slots);  // it needs no slot, but it downloads and decodes
  const Field body = call.take_body();
  const ImageBudget budget = read_image_budget(body);
  SentFile file = read_url(call, body["url"]);
  const auto inspect = documents::is_pdf(file.bytes) ? inspect_pdf : inspect_picture;
  return blaming_field("url", [&] { return inspect(call, std::move(file), budget); });
}

}  // namespace

void post_inspect(Call& call) {
  call.reply(inspect_body(call));
}

}  // namespace fovea::server
