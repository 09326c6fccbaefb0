#include "video/ffmpeg/demuxer.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace fovea::video {
namespace {

/// Indexes hold the times of decoding, which come a little before those of display.
constexpr double kSeekMargin = 0.25;

}  // namespace

Demuxer::Demuxer(InputFile& file, double delay) : file_(file), delay_(delay) {
  rewind();
}

std::optional<Packet> Demuxer::read() {
  std::optional<Packet> packet = found_key_ ? std::exchange(found_key_, std::nullopt) : next_packet();
  has_ended_ = !packet;
  if (!packet) return packet;
  if (packet->is_key()) last_key_time_ = packet->time;
  longest_gop_ = std::max(longest_gop_, packet->time - last_key_time_);
  return packet;
}

bool Demuxer::is_seek_shorter(double time) const {
  AVStream* stream = &input_->stream();
  // FFmpeg lists any place that it has visited in a broadcast as a key frame.
  if (!is_broadcast()) {
    const std::int64_t ticks = ticks_at(time - kSeekMargin);
    const AVIndexEntry* key = avformat_index_get_entry_from_timestamp(stream, ticks, AVSEEK_FLAG_BACKWARD);
    if (key != nullptr && key->timestamp > ticks_at(position_)) return true;
    if (avformat_index_get_entry_from_timestamp(stream, ticks, AVSEEK_FLAG_ANY) != nullptr) return false;
  }
  return !has_ended_ && time - position_ > longest_gop_;
}

void Demuxer::seek(double time) {
  // A demuxer may land anywhere near, so each attempt is checked, and the next starts further back.
  for (double back = kSeekMargin; time - back > first_time_; back *= 2) {
    forget_position();
    if (has_failed(av_seek_frame(&input_->format(), input_->stream().index, ticks_at(time - back),
                                 AVSEEK_FLAG_BACKWARD)))
      break;
    while ((found_key_ = next_packet()) && found_key_->time <= time) {
      if (found_key_->is_key() && std::isfinite(found_key_->time)) return;
    }
  }
  rewind();
}

/// Opens the file again, since not every demuxer can seek to its very first packet.
void Demuxer::rewind() {
  input_.emplace(file_);
  settings_.clear();
  forget_position();
  position_ = 0;
  bool has_packets = false;
  while ((found_key_ = next_packet()) && !found_key_->is_key()) has_packets = true;
  if (!found_key_ && has_met_damage()) refuse_as_damaged();
  if (!found_key_) throw Refusal(has_packets ? "the video has no key frame" : "the video has no pictures");
  position_ = first_time_ = found_key_->time;
}

void Demuxer::forget_position() {
  forget_complaints();
  has_ended_ = has_failed_ = false;
  position_ = -INFINITY;
}

std::optional<Packet> Demuxer::next_packet() {
  const AVStream& stream = input_->stream();
  OwnedPacket data(allocated(av_packet_alloc()));
  for (;; av_packet_unref(data.get())) {
    const int result = av_read_frame(&input_->format(), data.get());
    if (result == AVERROR(EAGAIN)) continue;
    if (has_failed(result)) {
      has_failed_ |= result != AVERROR_EOF;
      return std::nullopt;
    }
    if (data->stream_index == stream.index) break;
  }
  // AVI stores no times of display, and FFmpeg's guesses are wrong where there are B-frames.
  if (file_.container == "avi") data->pts = AV_NOPTS_VALUE;
  carry_settings(*data);
  const double tick = av_q2d(stream.time_base);
  const double time = data->pts != AV_NOPTS_VALUE   ? static_cast<double>(data->pts) * tick
                      : data->dts != AV_NOPTS_VALUE ? static_cast<double>(data->dts) * tick + delay_
                                                    : position_;
  position_ = std::max(position_, time);
  return Packet{std::move(data), time};
}

/// A new palette or new parameter sets come with one packet only, which may be skipped. So each key frame
/// gets the latest.
void Demuxer::carry_settings(AVPacket& packet) {
  for (const AVPacketSideDataType type : {AV_PKT_DATA_NEW_EXTRADATA, AV_PKT_DATA_PALETTE}) {
    std::vector<std::uint8_t>& latest = settings_[type];
    std::size_t size = 0;
    if (const std::uint8_t* own = av_packet_get_side_data(&packet, type, &size)) {
      latest.assign(own, own + size);
    } else if (!latest.empty() && (packet.flags & AV_PKT_FLAG_KEY) != 0) {
      std::ranges::copy(latest, allocated(av_packet_new_side_data(&packet, type, latest.size())));
    }
  }
}

std::int64_t Demuxer::ticks_at(double time) const {
  constexpr double kFarthest = 1e18;
  return std::llround(
      std::clamp((time - delay_) / av_q2d(input_->stream().time_base), -kFarthest, kFarthest));
}

}  // namespace fovea::video
