#include "clips.h"

#include <fmt/core.h>

#include <climits>

namespace fovea::parity {

Video read_clip(const nlohmann::json& clip, const nlohmann::json& picture_files) {
  std::vector<Image> frames;
  for (int i = 0; i < clip.at("frames").get<int>(); ++i) {
    const std::string name = fmt::format("{}#{}", clip.at("picture").get<std::string>(), i);
    frames.push_back(Image::from_file(picture_files.at(name).get<std::string>()));
  }
  VideoBudget budget;
  if (clip.contains("take_fps")) budget.fps = clip.at("take_fps").get<double>();
  if (clip.contains("max_frames")) budget.max_frames = clip.at("max_frames").get<int>();
  return Video::from_frames(std::move(frames), clip.at("fps").get<double>()).with_budget(budget);
}

std::vector<std::vector<int>> sampled_frames(const Model& model, const Prompt& prompt) {
  std::vector<std::vector<int>> frames;
  for (const Message& message : prompt.messages) {
    for (const Part& part : message.parts) {
      if (const auto* video = std::get_if<Video>(&part)) frames.push_back(model.video_cost(*video).frames);
    }
  }
  return frames;
}

nlohmann::json plan_clip(const Preprocessor& preprocessor, nlohmann::json numbers) {
  const VideoInfo info{.size = {numbers.at(2), numbers.at(3)}, .frames = numbers.at(0), .fps = numbers.at(1)};
  VideoBudget limits{.max_tokens = INT_MAX};
  if (const double fps = numbers.at(4); fps > 0) limits.fps = fps;
  if (const int most = numbers.at(5); most > 0) limits.max_frames = most;
  const VideoCost cost = preprocessor.video_cost(info, limits);
  std::int64_t checksum = 0;
  for (std::int64_t place = 0; const int frame : cost.frames) checksum += ++place * frame;
  numbers.insert(numbers.end(), {cost.frames.size(), checksum, cost.size.width, cost.size.height});
  return numbers;
}

}  // namespace fovea::parity
