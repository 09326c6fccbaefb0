#include <array>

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

Json inspect_clip(Call& call, const Video& video) {
  const VideoInfo& info = video.info();
  const VideoCost cost = call.service.model.video_cost(video);
  Json description =
      description_json({info.format, info.size, 1}, {.tiles = cost.tiles, .image_tokens = cost.video_tokens});
  description.add("video", Json::object({{"codec", info.codec},
                                         {"frames", info.frames},
                                         {"fps", info.fps},
                                         {"seconds", info.seconds()},
                                         {"sampled_frames", Json::array_of(cost.frames)}}));
  const auto add_thumbnail = [&](RgbImage frame) {
    description.add("thumbnail", picture_url(std::move(frame), kThumbnailSide));
  };
  const Gate::Permit permit(call.service.image_decoding, call.exchange.stop());
  // Many clips fade in from black.
  video.decode(std::array{cost.frames[cost.frames.size() / 2]}, add_thumbnail, call.exchange.stop());
  return description;
}

Json inspect_body(Call& call) {
  const Slots::SlotTicket place(call.service.slots);  // it needs no slot, but it downloads and decodes
  const Field body = call.take_body();
  const ImageBudget budget = read_image_budget(body);
  std::variant<SentFile, Video> found = VideoReader(call, body).file_or_video(body["url"]);
  if (const auto* video = std::get_if<Video>(&found))
    return blaming_field("url", [&] { return inspect_clip(call, *video); });
  auto& file = std::get<SentFile>(found);
  const auto inspect = documents::is_pdf(file.bytes) ? inspect_pdf : inspect_picture;
  return blaming_field("url", [&] { return inspect(call, std::move(file), budget); });
}

}  // namespace

void post_inspect(Call& call) {
  call.reply(inspect_body(call));
}

}  // namespace fovea::server
