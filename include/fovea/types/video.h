#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "fovea/types/image.h"

namespace fovea {

/// What a clip's header says. Frame i is the picture that a player shows at i / fps seconds, so a clip with a
/// variable frame rate is sampled by time.
struct VideoInfo {
  std::string format;  ///< the container, such as mp4 or matroska; frames for a list of pictures
  std::string codec;
  Size size;  ///< once upright and with square pixels
  int frames = 0;
  double fps = 0;

  double seconds() const { return frames / fps; }
};

/// How much of a clip a model sees. Unset, the model's own sampling applies.
struct VideoBudget {
  std::optional<double> fps;  ///< frames taken for each second
  std::optional<int> max_frames;
  std::optional<int> max_tokens;  ///< for the whole clip
};

/// Takes the next bytes of a file.
using TakeBytes = std::function<void(std::string_view)>;
/// Gives it all of them, in order.
using ProduceBytes = std::function<void(const TakeBytes&)>;

/// A clip whose header has been read and whose frames are decoded when needed. Cheap to copy, and any thread
/// may use it. Opening fails if the file is cut off, has no pictures or is beyond the limits.
class Video {
 public:
  /// The file is never held whole, and must not change.
  static Video from_file(const std::filesystem::path& path, const std::stop_token& stop = {});
  /// The same for a regular file that is open for reading. It keeps a copy of the descriptor.
  static Video from_descriptor(int descriptor, std::string name = "video", const std::stop_token& stop = {});
  /// The contents of a video file. `name` stands for it in error messages.
  static Video from_bytes(std::string bytes, std::string name = "video", const std::stop_token& stop = {});
  /// The same for contents that come in pieces, as a download's do, and are then never held twice. What
  /// `produce` throws passes unchanged.
  static Video from_pieces(const ProduceBytes& produce, std::string name = "video",
                           const std::stop_token& stop = {});
  /// Pictures of one size, `fps` of them for each second.
  static Video from_frames(std::vector<Image> frames, double fps, std::string name = "video");

  /// Whether a file with these first 1,024 bytes is a video. A picture is not, even if it is animated, though
  /// a GIF can be opened as one.
  static bool is_video(std::string_view start);

  const std::string& name() const;
  const VideoInfo& info() const;

  /// The same clip with a budget of its own, within the model's limits.
  Video with_budget(const VideoBudget& budget) const;
  const VideoBudget& budget() const { return budget_; }

  /// Decodes these frames, which never descend, as a player shows them: upright, in sRGB and with square
  /// pixels. `on_frame` runs on this thread for each in turn, while the next one is decoded.
  void decode(std::span<const int> frames, const std::function<void(RgbImage)>& on_frame,
              const std::stop_token& stop = {}) const;

  /// Equal only for clips with equal contents. A file is known by its inode, size and times, and not read.
  std::string cache_key() const;

  /// A SHA-256 of the contents, which unlike the cache key is the same in a later run. Of a file over 64 MiB
  /// it covers the size, the time of the last write and 64 MiB from all over it.
  std::string digest(const std::stop_token& stop = {}) const;

 private:
  struct Source;
  explicit Video(std::shared_ptr<const Source> source) : source_(std::move(source)) {}

  std::shared_ptr<const Source> source_;
  VideoBudget budget_;
};

}  // namespace fovea
