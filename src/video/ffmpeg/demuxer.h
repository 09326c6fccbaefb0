#pragma once

#include <map>
#include <optional>
#include <vector>

#include "video/ffmpeg/input.h"

namespace fovea::video {

struct Packet {
  OwnedPacket data;
  double time = 0;        ///< when its picture is shown; only a guess unless it has a timestamp
  bool is_wanted = true;  ///< if not, it is decoded only for others that refer to it

  bool has_timestamp() const { return data->pts != AV_NOPTS_VALUE; }
  bool is_key() const { return (data->flags & AV_PKT_FLAG_KEY) != 0; }
  /// An edit list hides the pictures that were trimmed away.
  bool is_hidden() const { return (data->flags & AV_PKT_FLAG_DISCARD) != 0; }
};

/// Reads the packets of a file's pictures in the order of decoding, from a key frame on. Times are in
/// seconds.
class Demuxer {
 public:
  /// `delay` is the Clip's.
  explicit Demuxer(InputFile& file, double delay = 0);

  /// A seek may replace it.
  const Input& input() const { return *input_; }
  /// MPEG's streams, which have no index and may start and end anywhere.
  bool is_broadcast() const { return file_.container == "mpegts" || file_.container == "mpeg"; }

  /// Nothing at the end.
  std::optional<Packet> read();
  bool has_ended() const { return has_ended_; }
  /// Since the last seek.
  bool has_met_damage() const { return has_failed_ || complaints().demuxer_errors > 0; }

  /// Whether a key frame lies between here and `time`. Without an index, whether one is likely to.
  bool is_seek_shorter(double time) const;
  /// Goes to a key frame that is at most a little before the last one up to `time`, or else to the start.
  void seek(double time);

 private:
  void rewind();
  void forget_position();
  std::optional<Packet> next_packet();
  void carry_settings(AVPacket& packet);
  std::int64_t ticks_at(double time) const;

  InputFile& file_;
  double delay_;
  std::optional<Input> input_;
  std::optional<Packet> found_key_;  ///< what the next read returns
  std::map<AVPacketSideDataType, std::vector<std::uint8_t>> settings_;

  double first_time_ = 0;
  double position_ = 0;  ///< the latest time that was read
  double last_key_time_ = 0;
  double longest_gop_ = 2;
  bool has_ended_ = false;
  bool has_failed_ = false;
};

}  // namespace fovea::video
