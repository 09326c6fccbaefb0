#include "fovea/types/video.h"

#include <algorithm>
#include <cmath>
#include <future>
#include <mutex>

#include "base/error_context.h"
#include "base/files.h"
#include "base/hash.h"
#include "image/format.h"
#include "video/container.h"
#include "video/decoder_process.h"

namespace fovea {

/// A video file that has been opened and described.
struct OpenedVideo {
  OpenedVideo(NamedFile file, bool is_own_copy, const std::stop_token& stop)
      : video{std::move(file)}, opened(video.file.status()), is_in_memory(is_own_copy) {
    video.container = video::recognise_container(video.file.read(0, kSignatureBytes));
    clip = video::describe_clip(video, stop);
    require_unchanged();
  }

  void require_unchanged() const {
    if (version_of(video.file.status()) != version_of(opened))
      fail("the file changed while it was being read; try again once it is complete");
  }

  /// Of the whole, or of evenly spread pieces and the time of the last write.
  std::string digest(const std::stop_token& stop) const {
    constexpr std::size_t kPiece = 1 << 20, kMostPieces = 64;
    const std::size_t size = opened.st_size;
    const bool is_sampled = !is_in_memory && size > kMostPieces * kPiece;
    const std::size_t pieces = is_sampled ? kMostPieces : (size + kPiece - 1) / kPiece;
    Hasher hasher;
    if (is_sampled) hasher.add(fmt::format("{} {}.{};", size, opened.st_mtim.tv_sec, opened.st_mtim.tv_nsec));
    for (std::size_t i = 0; i < pieces; ++i) {
      throw_if_stopped(stop);
      hasher.add(video.file.read(is_sampled ? i * (size - kPiece) / (pieces - 1) : i * kPiece, kPiece));
    }
    require_unchanged();
    return hasher.finish();
  }

  video::VideoFile video;
  struct stat opened;
  bool is_in_memory;
  video::Clip clip;
};

namespace {

void require_frames_of(const Video& clip, std::span<const int> frames) {
  if (!std::ranges::is_sorted(frames)) fail("{}: frames must be asked for in their order", clip.name());
  for (const int frame : {frames.front(), frames.back()}) {
    if (frame < 0 || frame >= clip.info().frames)
      fail("{}: there is no frame {}; it has frames 0 to {}", clip.name(), frame, clip.info().frames - 1);
  }
}

void decode_pictures(std::span<const Image> pictures, std::span<const int> frames,
                     const std::function<void(RgbImage)>& on_frame, const std::stop_token& stop) {
  const auto start = [&](int frame) {
    return std::async(std::launch::async, [&, frame] { return pictures[frame].decode(stop); });
  };
  std::future<RgbImage> coming = start(frames.front());
  for (std::size_t next = 1; coming.valid(); ++next) {
    RgbImage frame = coming.get();
    throw_if_stopped(stop);
    if (next < frames.size()) coming = start(frames[next]);
    on_frame(std::move(frame));
  }
}

}  // namespace

/// A file, or else pictures.
struct Video::Source {
  Source(std::string label, NamedFile opened, bool is_in_memory, const std::stop_token& stop)
      : name(std::move(label)),
        file(std::in_place, std::move(opened), is_in_memory, stop),
        info{std::string(file->video.container), printable(file->clip.codec.data()),
             video::shown_size(file->clip), static_cast<int>(file->clip.frames), file->clip.fps} {}
  Source(std::string label, std::vector<Image> frames, double fps)
      : name(std::move(label)),
        pictures(std::move(frames)),
        info{"frames", pictures.front().info().format, pictures.front().info().size,
             static_cast<int>(pictures.size()), fps} {}

  std::string name;
  std::optional<OpenedVideo> file;
  std::vector<Image> pictures;
  VideoInfo info;

  mutable std::mutex digest_mutex;
  mutable std::string digest;  ///< empty until it is first asked for
};

Video Video::from_file(const std::filesystem::path& path, const std::stop_token& stop) {
  return naming_errors(path.string(), [&] {
    return Video(std::make_shared<Source>(path.string(), open_regular_file(path), false, stop));
  });
}

Video Video::from_descriptor(int descriptor, std::string name, const std::stop_token& stop) {
  return naming_errors(
      name, [&] { return Video(std::make_shared<Source>(name, regular_file(descriptor), false, stop)); });
}

Video Video::from_bytes(std::string bytes, std::string name, const std::stop_token& stop) {
  // The string is freed before the decoder starts.
  return from_pieces([&](const TakeBytes& take) { take(std::string(std::move(bytes))); }, std::move(name),
                     stop);
}

Video Video::from_pieces(const ProduceBytes& produce, std::string name, const std::stop_token& stop) {
  NamedFile file = file_in_memory("");
  produce([&](std::string_view piece) { file.append(piece); });
  return naming_errors(name,
                       [&] { return Video(std::make_shared<Source>(name, std::move(file), true, stop)); });
}

Video Video::from_frames(std::vector<Image> frames, double fps, std::string name) {
  if (frames.empty()) fail("{}: the video has no pictures", name);
  if (!std::isfinite(fps) || fps <= 0) fail("{}: the frame rate must be above 0, not {}", name, fps);
  const Size size = frames.front().info().size;
  for (std::size_t i = 1; i < frames.size(); ++i) {
    if (const Size other = frames[i].info().size; other != size) {
      fail("{}: frame {} is {}x{}, but frame 0 is {}x{}; all must have one size", name, i, other.width,
           other.height, size.width, size.height);
    }
  }
  for (const std::string& excess :
       {video::excess_size({size.width, size.height}), video::excess_length(frames.size(), fps)}) {
    if (!excess.empty()) fail("{}: {}", name, excess);
  }
  return Video(std::make_shared<Source>(std::move(name), std::move(frames), fps));
}

bool Video::is_video(std::string_view start) {
  return video::container_of(start).has_value();
}

const std::string& Video::name() const {
  return source_->name;
}

const VideoInfo& Video::info() const {
  return source_->info;
}

Video Video::with_budget(const VideoBudget& budget) const {
  Video clip = *this;
  clip.budget_ = budget;
  return clip;
}

void Video::decode(std::span<const int> frames, const std::function<void(RgbImage)>& on_frame,
                   const std::stop_token& stop) const {
  if (frames.empty()) return;
  require_frames_of(*this, frames);
  throw_if_stopped(stop);
  if (!source_->file) return decode_pictures(source_->pictures, frames, on_frame, stop);

  const OpenedVideo& file = *source_->file;
  video::DecoderProcess process = naming_errors(name(), [&] {
    file.require_unchanged();
    return video::DecoderProcess(file.video, file.clip, frames);
  });
  for (std::size_t i = 0; i < frames.size(); ++i) {
    on_frame(naming_errors(name(), [&] {
      RgbImage frame = process.next_frame(stop);
      file.require_unchanged();
      return frame;
    }));
  }
}

std::string Video::cache_key() const {
  if (!source_->file || source_->file->is_in_memory) return digest();
  const struct stat& status = source_->file->opened;
  return fmt::format("file {} {} {} {}.{} {}.{}", status.st_dev, status.st_ino, status.st_size,
                     status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

std::string Video::digest(const std::stop_token& stop) const {
  const std::lock_guard lock(source_->digest_mutex);
  if (!source_->digest.empty()) return source_->digest;
  if (source_->file)
    return source_->digest = naming_errors(name(), [&] { return source_->file->digest(stop); });
  Hasher hasher;
  hasher.add(fmt::format("frames {};", info().fps));
  for (const Image& picture : source_->pictures) {
    throw_if_stopped(stop);
    hasher.add(picture.digest());
  }
  return source_->digest = hasher.finish();
}

}  // namespace fovea
