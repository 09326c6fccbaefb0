#pragma once

#include <functional>
#include <optional>

#include "video/ffmpeg/demuxer.h"

namespace fovea::video {

struct Picture {
  OwnedFrame frame;
  double time = 0;
};

/// Turns packets into pictures, in the order of display. Like a player, it carries on after damage.
class Decoder {
 public:
  /// Returns the next packet, or nothing at the end. It may flush the decoder.
  using Feed = std::function<std::optional<Packet>()>;

  Decoder(const Input& input, int most_threads);

  /// Nothing once all that was fed has come out.
  std::optional<Picture> next(const Feed& feed);
  /// Drops all that was fed, so that a key frame from elsewhere can follow.
  void flush();

  /// Since the last flush.
  bool has_met_damage() const { return failures_ > 0; }

 private:
  void send(const Feed& feed);
  void check(int result);
  Picture timed(OwnedFrame frame);

  AvOwned<AVCodecContext, avcodec_free_context> codec_;
  double tick_;
  double interval_;  ///< between pictures, as the header has it
  bool can_skip_;

  std::optional<Packet> unsent_;
  std::optional<double> expected_time_;  ///< for the next picture, if it has none
  bool is_draining_ = false;
  int failures_ = 0;
};

/// Pictures for each second, as the header has it; 0 if it does not say.
double stated_rate(const Input& input);

}  // namespace fovea::video
