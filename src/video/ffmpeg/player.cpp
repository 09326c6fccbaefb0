#include "video/ffmpeg/player.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "video/ffmpeg/describe.h"

namespace fovea::video {
namespace {

/// A screen recording may have a single key frame. Beyond these, decoding starts before the target is read.
constexpr std::size_t kMostQueuedBytes = 64 << 20;
constexpr std::size_t kMostQueuedPackets = 4096;

/// After damage, a picture stands in for missing ones for so many seconds.
constexpr double kLongestFreeze = 1;

int reorder_depth_of(const Input& input) {
  return (avcodec_descriptor_get(input.stream().codecpar->codec_id)->props & AV_CODEC_PROP_REORDER) != 0 ? 16
                                                                                                         : 0;
}

}  // namespace

Player::Player(InputFile& file, const Clip& clip, std::span<const std::int32_t> frames, int threads)
    : clip_(clip),
      frames_(frames),
      threads_(threads),
      demuxer_(file, clip.delay),
      decoder_(demuxer_.input(), threads),
      reorder_depth_(reorder_depth_of(demuxer_.input())) {}

const Picture& Player::next() {
  if (demuxer_.is_seek_shorter(target() - lead_)) seek();
  for (play_to_target(); !shown_; play_to_target()) {
    if (target() - lead_ < clip_.start) refuse_target();
    lead_ = std::max(2 * lead_, 0.5);
    seek();
    // The old one may hold parameter sets from later in the file.
    decoder_ = Decoder(demuxer_.input(), threads_);
  }
  const bool is_stale = target() - shown_->time > kLongestFreeze + 1 / clip_.fps;
  if (is_stale && (decoder_.has_met_damage() || demuxer_.has_met_damage())) refuse_target();
  times_.erase(times_.begin(), times_.lower_bound(shown_->time));
  frames_ = frames_.subspan(1);
  return *shown_;
}

double Player::time_of(std::int32_t frame) const {
  return clip_.start + frame / clip_.fps + timing_slack(clip_.fps);
}

void Player::seek() {
  drop_packets(queue_.size());
  times_.clear();
  demuxer_.seek(target() - lead_);
}

void Player::play_to_target() {
  skip_to_last_key();
  read_ahead();
  // With exact times it is known which picture is the last up to the target. Otherwise the next one shows it.
  while (!shown_ || !has_exact_times_ || !has_read_past_target() || is_replaced_by(shown_->time, target())) {
    if (!coming_) {
      coming_ = decoder_.next([this] { return take_packet(); });
      if (!coming_) return;
      ++decoded_pictures_;
    }
    if (coming_->time > target()) return;
    shown_ = std::exchange(coming_, std::nullopt);
  }
}

void Player::read_ahead() {
  while (!demuxer_.has_ended() && queued_bytes_ < kMostQueuedBytes && queue_.size() < kMostQueuedPackets &&
         (queue_.empty() || !has_read_past_target())) {
    std::optional<Packet> packet = demuxer_.read();
    if (!packet) return;
    has_exact_times_ &= packet->has_timestamp();
    if (!packet->is_hidden()) times_.insert(packet->time);
    queued_bytes_ += packet->data->size;
    queue_.push_back(std::move(*packet));
    if (queue_.back().is_key()) skip_to_last_key();
  }
}

bool Player::has_read_past_target() const {
  return demuxer_.has_ended() || std::distance(times_.upper_bound(target()), times_.end()) > reorder_depth_;
}

void Player::skip_to_last_key() {
  for (std::size_t i = queue_.size(); i-- > 1;) {
    if (!queue_[i].is_key() || queue_[i].time > target() - lead_) continue;
    times_.erase(times_.begin(), times_.lower_bound(queue_[i].time));
    return drop_packets(i);
  }
}

/// Also drops all that came before them.
void Player::drop_packets(std::size_t count) {
  for (; count > 0; --count, queue_.pop_front()) queued_bytes_ -= queue_.front().data->size;
  decoder_.flush();
  shown_.reset();
  coming_.reset();
}

std::optional<Packet> Player::take_packet() {
  read_ahead();
  if (queue_.empty()) return std::nullopt;
  Packet packet = std::move(queue_.front());
  queue_.pop_front();
  queued_bytes_ -= packet.data->size;
  const auto frame =
      std::ranges::lower_bound(frames_, packet.time, {}, [this](auto each) { return time_of(each); });
  packet.is_wanted =
      !has_exact_times_ || (frame != frames_.end() && !is_replaced_by(packet.time, time_of(*frame)));
  return packet;
}

/// Whether a picture that was read comes after the one at `shown`, and no later than `time`.
bool Player::is_replaced_by(double shown, double time) const {
  const auto later = times_.upper_bound(shown);
  return later != times_.end() && *later <= time;
}

void Player::refuse_target() const {
  throw Refusal(fmt::format("the video is corrupt at {:.1f} s", frames_.front() / clip_.fps));
}

}  // namespace fovea::video
