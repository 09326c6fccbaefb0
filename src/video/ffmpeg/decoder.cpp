#include "video/ffmpeg/decoder.h"

#include <algorithm>

namespace fovea::video {
namespace {

/// Whether the pictures that the decoder takes for unreferenced can be left out. In HEVC a higher temporal
/// layer may still refer to them, and in interlaced video a packet may be half of a picture.
bool can_skip_pictures(const AVCodecParameters& codec) {
  if (codec.field_order != AV_FIELD_UNKNOWN && codec.field_order != AV_FIELD_PROGRESSIVE) return false;
  if (codec.codec_id != AV_CODEC_ID_HEVC) return codec.codec_id == AV_CODEC_ID_H264;
  constexpr int kLayersByte = 21;  // of the hvcC record
  return codec.extradata_size > kLayersByte && codec.extradata[0] == 1 &&
         (codec.extradata[kLayersByte] >> 3 & 7) == 1;
}

/// Each thread holds a picture, so larger ones get fewer.
int threads_for(const AVCodecParameters& codec, int most) {
  constexpr std::int64_t kPixelsInFlight = 2 * kMaxFramePixels;
  const std::int64_t pixels = std::max<std::int64_t>(FrameSize{codec.width, codec.height}.area(), 1);
  return static_cast<int>(std::clamp<std::int64_t>(kPixelsInFlight / pixels, 1, std::max(most, 1)));
}

}  // namespace

double stated_rate(const Input& input) {
  const auto rate = [](AVRational ratio) { return ratio.num > 0 && ratio.den > 0 ? av_q2d(ratio) : 0; };
  const double average = rate(input.stream().avg_frame_rate);
  const double common = rate(input.stream().r_frame_rate);
  // An AVI's average counts the empty chunks that pad it to its time base.
  const bool is_padded =
      input.format().iformat == av_find_input_format("avi") && common > 0 && common < average;
  return average > 0 && !is_padded ? average : common;
}

Decoder::Decoder(const Input& input, int most_threads)
    : tick_(av_q2d(input.stream().time_base)),
      interval_(stated_rate(input) > 0 ? 1 / stated_rate(input) : tick_),
      can_skip_(can_skip_pictures(*input.stream().codecpar)) {
  const AVCodecParameters& parameters = *input.stream().codecpar;
  const AVCodec* codec = avcodec_find_decoder(parameters.codec_id);
  if (codec == nullptr)
    throw Refusal(fmt::format("FFmpeg has no decoder for the video's codec ({})",
                              avcodec_get_name(parameters.codec_id)));
  codec_.reset(allocated(avcodec_alloc_context3(codec)));
  if (has_failed(avcodec_parameters_to_context(codec_.get(), &parameters))) refuse_as_damaged();
  codec_->pkt_timebase = input.stream().time_base;
  codec_->max_pixels = kMaxAllocatedPixels;
  codec_->thread_count = threads_for(parameters, most_threads);
  // Where each picture stands alone, threads that work ahead would decode only unwanted ones.
  if ((avcodec_descriptor_get(codec->id)->props & AV_CODEC_PROP_INTRA_ONLY) != 0)
    codec_->thread_type = FF_THREAD_SLICE;
  check(avcodec_open2(codec_.get(), codec, nullptr));
  if (has_met_damage()) refuse_as_damaged();
}

std::optional<Picture> Decoder::next(const Feed& feed) {
  constexpr int kMostHeldPictures = 64;
  OwnedFrame frame(allocated(av_frame_alloc()));
  for (int tries_while_draining = 0; tries_while_draining < kMostHeldPictures;) {
    const int result = avcodec_receive_frame(codec_.get(), frame.get());
    if (result == 0) return timed(std::move(frame));
    if (result == AVERROR_EOF) break;
    if (result != AVERROR(EAGAIN)) check(result);
    if (is_draining_) {
      ++tries_while_draining;
    } else {
      send(feed);
    }
  }
  return std::nullopt;
}

void Decoder::flush() {
  avcodec_flush_buffers(codec_.get());
  unsent_.reset();
  expected_time_.reset();
  is_draining_ = false;
  failures_ = 0;
}

void Decoder::send(const Feed& feed) {
  // An empty packet only repeats the last picture, but FFmpeg would take it for the end.
  while (!unsent_ || unsent_->data->size == 0) {
    unsent_ = feed();
    if (!unsent_) break;
  }
  is_draining_ = !unsent_;
  if (unsent_) {
    if (!expected_time_) expected_time_ = unsent_->time;
    codec_->skip_frame = can_skip_ && !unsent_->is_wanted ? AVDISCARD_NONREF : AVDISCARD_DEFAULT;
  }
  const int result = avcodec_send_packet(codec_.get(), unsent_ ? unsent_->data.get() : nullptr);
  if (result == AVERROR(EAGAIN)) return;
  check(result);
  unsent_.reset();
}

void Decoder::check(int result) {
  if (!has_failed(result)) return;
  if (complaints().has_met_large_frame)
    throw Refusal(fmt::format("the video's frames are too large: the limit is {} megapixels",
                              kMaxFramePixels / 1'000'000));
  ++failures_;
}

Picture Decoder::timed(OwnedFrame frame) {
  refuse_excess(excess_size({frame->width, frame->height}));
  const std::int64_t ticks = frame->best_effort_timestamp;
  const double time =
      ticks != AV_NOPTS_VALUE ? static_cast<double>(ticks) * tick_ : expected_time_.value_or(0);
  expected_time_ = time + interval_;
  return {std::move(frame), time};
}

}  // namespace fovea::video
