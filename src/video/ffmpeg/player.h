#pragma once

#include <deque>
#include <optional>
#include <set>
#include <span>

#include "video/ffmpeg/decoder.h"

namespace fovea::video {

/// Finds the pictures that are on show at some times. Reading a packet costs far less than decoding it, so it
/// reads up to each time first. It then decodes from the last key frame, if it has not passed that already,
/// and leaves out the pictures that nothing needs.
class Player {
 public:
  /// The clip must outlive it, and so must `frames`, which never descend.
  Player(InputFile& file, const Clip& clip, std::span<const std::int32_t> frames, int threads);

  /// The picture of the next of the frames. It lasts until the next call.
  const Picture& next();

  const Input& input() const { return demuxer_.input(); }
  std::int64_t decoded_pictures() const { return decoded_pictures_; }

 private:
  double time_of(std::int32_t frame) const;
  double target() const { return time_of(frames_.front()); }

  void seek();
  void play_to_target();
  void read_ahead();
  bool has_read_past_target() const;
  void skip_to_last_key();
  void drop_packets(std::size_t count);
  std::optional<Packet> take_packet();
  bool is_replaced_by(double shown, double time) const;
  [[noreturn]] void refuse_target() const;

  const Clip& clip_;
  std::span<const std::int32_t> frames_;  ///< those still to come
  int threads_;
  Demuxer demuxer_;
  Decoder decoder_;
  int reorder_depth_;  ///< how many later pictures can be stored before one

  std::deque<Packet> queue_;  ///< read, but not yet decoded
  std::size_t queued_bytes_ = 0;
  std::multiset<double> times_;  ///< of the pictures that were read
  bool has_exact_times_ = true;
  /// How long before a target decoding starts. With intra refresh, a key frame shows only once it has spread.
  double lead_ = 0;

  std::optional<Picture> shown_;
  std::optional<Picture> coming_;  ///< decoded, but later than the target
  std::int64_t decoded_pictures_ = 0;
};

}  // namespace fovea::video
