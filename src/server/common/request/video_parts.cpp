#include "server/common/request/video_parts.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/signature.h"
#include "base/strings.h"
#include "server/media/base64.h"

namespace fovea::server {
namespace {

constexpr double kLowestRate = 1e-6;
constexpr double kHighestRate = 1e6;
/// vLLM's form of frames that were sampled beforehand. Commas join them.
constexpr std::string_view kFrameList = "data:video/jpeg;base64,";

double read_rate(const Field& fps) {
  return fps.number(kLowestRate, kHighestRate);
}

/// Qwen's own tools take these in a part. Without them the answer would be about other frames.
void refuse_frame_choices(const Field& part) {
  for (const std::string_view key : {"video_start", "video_end"}) {
    if (part[key]) part[key].refuse("is not supported: cut the clip before sending it");
  }
  for (const std::string_view key : {"nframes", "max_frames"}) {
    if (part[key]) part[key].refuse("is not supported: send video_max_frames beside the messages");
  }
}

std::vector<Image> listed_frames(std::string_view list, const Field& source) {
  std::vector<Image> frames;
  for (const std::string_view text : split_at(list, ",")) {
    std::optional<std::string> bytes = decode_base64(std::string(text));
    if (!bytes) source.refuse(fmt::format("has a character that is not base64 in frame {}", frames.size()));
    frames.push_back(
        Image::from_bytes(std::move(*bytes), fmt::format("{}: frame {}", source.name(), frames.size())));
  }
  return frames;
}

}  // namespace

VideoBudget read_video_budget(const Field& body) {
  VideoBudget budget;
  for (const auto& [key, value] : body["media_io_kwargs"]["video"].members()) {
    if (!value || value.equals("-1") || key == "video_backend") continue;
    if (key == "fps") {
      budget.fps = read_rate(value);
    } else if (key == "num_frames") {
      budget.max_frames = value.integer(1);
    } else {
      value.refuse("is not supported: only fps and num_frames are");
    }
  }
  if (const Field fps = body["video_fps"]) budget.fps = read_rate(fps);
  if (const Field frames = body["video_max_frames"]) budget.max_frames = frames.integer(1);
  if (const Field tokens = body["video_max_tokens"]) budget.max_tokens = tokens.integer(1);
  return budget;
}

void VideoReader::admit(const Field& field) {
  if (!call_.service.model.info().reads_video) field.refuse("is a video, and needs a model that reads video");
  const int limit = call_.service.options.video_limit();
  if (videos_ == limit) field.refuse(fmt::format("is one video too many: --max-videos allows {}", limit));
  ++videos_;
}

Video VideoReader::part(const Field& part, const std::function<void(int, const Field&)>& count_frames) {
  const Field holder = part[part["video_url"] ? "video_url" : part["type"].text()];
  const Field source = holder.is_object() ? holder.first_of({"data", "url"}) : holder;
  const Field fps = holder.is_object() && holder["fps"] ? holder["fps"] : part["fps"];
  refuse_frame_choices(part);
  if (holder.is_object()) refuse_frame_choices(holder);
  admit(source);  // before any download
  return blaming_field(source.name(), [&] {
    if (source.is_array()) {
      const std::vector<Field> urls = source.items();
      count_frames(static_cast<int>(urls.size()), source);
      std::vector<Image> frames;
      for (const Field& url : urls)
        frames.push_back(Image::from_bytes(read_url(call_, url).bytes, url.name()));
      return of_frames(std::move(frames), source, fps);
    }
    if (starts_with_any_case(source.text(), kFrameList)) {
      const std::string_view list = std::string_view(source.text()).substr(kFrameList.size());
      count_frames(1 + static_cast<int>(std::ranges::count(list, ',')), source);
      return of_frames(listed_frames(list, source), source, fps);
    }
    VideoBudget budget = read_video_budget(body_);
    if (fps) budget.fps = read_rate(fps);
    return std::get<Video>(read(source, true)).with_budget(budget);
  });
}

/// The client has sampled them, so the model is offered them all, unless `video_fps` samples them again.
Video VideoReader::of_frames(std::vector<Image> frames, const Field& source, const Field& fps) const {
  const Field vllm_fps = body_["media_io_kwargs"]["video"]["fps"];
  const double rate = fps ? read_rate(fps) : vllm_fps && !vllm_fps.equals("-1") ? read_rate(vllm_fps) : 1;
  VideoBudget budget = read_video_budget(body_);
  // A model may round seconds times the rate down, which must not lose a frame.
  if (!body_["video_fps"]) budget.fps = rate * (1 + 1e-9);
  return Video::from_frames(std::move(frames), rate, source.name()).with_budget(budget);
}

std::variant<SentFile, Video> VideoReader::file_or_video(const Field& url) {
  std::variant<SentFile, Video> sent = read(url, false);
  if (auto* video = std::get_if<Video>(&sent)) *video = video->with_budget(read_video_budget(body_));
  return sent;
}

std::variant<SentFile, Video> VideoReader::read(const Field& url, bool is_admitted) {
  const std::stop_token stop = call_.exchange.stop();
  std::optional<Video> video;
  const auto open_if_video = [&](std::string_view start, const auto& open) {
    if (!is_admitted && !Video::is_video(start)) return false;
    if (!is_admitted) admit(url);
    const Gate::Permit permit(call_.service.shared_limits->video_opening, stop);
    video = blaming_field(url.name(), open);
    return true;
  };
  // A file on disk stays there.
  SentFile sent = read_url(call_, url, [&](const NamedFile& file) {
    return open_if_video(file.read(0, kSignatureBytes),
                         [&] { return Video::from_descriptor(file.descriptor.get(), url.name(), stop); });
  });
  if (!video)
    open_if_video(sent.bytes, [&] { return Video::from_bytes(std::move(sent.bytes), url.name(), stop); });
  if (video) return *video;
  return sent;
}

}  // namespace fovea::server
