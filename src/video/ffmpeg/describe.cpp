#include "video/ffmpeg/describe.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <vector>

#include "video/ffmpeg/converter.h"
#include "video/ffmpeg/cut_off.h"
#include "video/ffmpeg/decoder.h"

namespace fovea::video {
namespace {

/// Reads packets, and keeps what they tell about the clip.
class Survey {
 public:
  struct Showing {
    double time = 0;
    double duration = 0;
    bool has_timestamp = false;
  };

  explicit Survey(Demuxer& demuxer) : demuxer_(demuxer) {}

  std::optional<Packet> read() {
    std::optional<Packet> packet = demuxer_.read();
    if (!packet) return packet;
    const AVPacket& data = *packet->data;
    const double duration = static_cast<double>(data.duration) * av_q2d(demuxer_.input().stream().time_base);
    if (!packet->is_hidden()) showings.push_back({packet->time, duration, packet->has_timestamp()});
    if (packet->is_key() && ++keys_ > 1)
      last_key = Packet{OwnedPacket(allocated(av_packet_clone(&data))), packet->time};
    is_last_cut = (data.flags & AV_PKT_FLAG_CORRUPT) != 0;
    is_last_zeros =
        data.size >= 8 && std::all_of(data.data, data.data + data.size, [](int byte) { return byte == 0; });
    return packet;
  }

  std::vector<Showing> showings;
  std::optional<Packet> last_key;  ///< unless that is the first
  bool is_last_cut = false;
  bool is_last_zeros = false;

 private:
  Demuxer& demuxer_;
  std::int64_t keys_ = 0;
};

/// An MP4 may be cut between two boxes, or in one that has no length.
bool is_index_beyond(const InputFile& file, AVStream& stream) {
  for (int i = 0; const AVIndexEntry* entry = avformat_index_get_entry(&stream, i); ++i) {
    if (static_cast<std::uint64_t>(entry->pos) + entry->size > file.size) return true;
  }
  return false;
}

/// Profile 5 has no picture in ordinary colours, as the others do.
void refuse_dolby_vision_only(const AVStream& stream) {
  constexpr std::size_t kProfileByte = 2;
  const std::span<const std::uint8_t> record = side_data(stream, AV_PKT_DATA_DOVI_CONF);
  if (record.size() > kProfileByte && record[kProfileByte] == 5)
    throw Refusal(
        "the video is in Dolby Vision profile 5, which is not supported; convert it to HDR10 or SDR");
}

/// Recordings that were joined end to end each have their own clock, so no time could be sought in them.
void refuse_restarting_clock(InputFile& file) {
  constexpr int kPlaces = 16;
  Demuxer demuxer(file);
  AVFormatContext& format = demuxer.input().format();
  std::int64_t last = demuxer.read()->data->dts;
  for (int place = 1; place < kPlaces; ++place) {
    av_seek_frame(&format, -1, static_cast<std::int64_t>(file.size / kPlaces * place), AVSEEK_FLAG_BYTE);
    const std::optional<Packet> packet = demuxer.read();
    if (!packet || packet->data->dts == AV_NOPTS_VALUE) continue;
    const double step = static_cast<double>(packet->data->dts) - static_cast<double>(last);
    if (step * av_q2d(demuxer.input().stream().time_base) < -0.5)
      throw Refusal("the video's clock restarts in the middle; remux it with `ffmpeg -i IN -c copy OUT.mp4`");
    last = packet->data->dts;
  }
}

std::array<std::int32_t, 4> display_matrix(const AVStream& stream, const AVFrame& frame) {
  std::span<const std::uint8_t> bytes = side_data(stream, AV_PKT_DATA_DISPLAYMATRIX);
  if (const AVFrameSideData* own = av_frame_get_side_data(&frame, AV_FRAME_DATA_DISPLAYMATRIX);
      own && bytes.empty())
    bytes = {own->data, own->size};
  std::array<std::int32_t, 9> matrix = {1, 0, 0, 0, 1};
  if (bytes.size() >= sizeof matrix) std::memcpy(matrix.data(), bytes.data(), sizeof matrix);
  return {matrix[0], matrix[1], matrix[3], matrix[4]};
}

/// As the header has it, for all streams.
std::optional<double> stated_end(const AVFormatContext& format) {
  if (format.duration <= 0) return std::nullopt;
  const std::int64_t start = format.start_time == AV_NOPTS_VALUE ? 0 : format.start_time;
  return (static_cast<double>(start) + static_cast<double>(format.duration)) / AV_TIME_BASE;
}

void read_both_ends(Demuxer& demuxer, Survey& survey) {
  constexpr std::size_t kFirstPictures = 64;
  while (survey.showings.size() < kFirstPictures && survey.read()) continue;
  const std::optional<double> end = stated_end(demuxer.input().format());
  if (end && !demuxer.has_ended() && demuxer.is_seek_shorter(*end)) demuxer.seek(*end);
  while (survey.read()) continue;
  if (demuxer.is_broadcast()) return;

  // A download that was given its full size first ends in zeros. Only an uncompressed picture can be those.
  const AVCodecDescriptor& codec = *avcodec_descriptor_get(demuxer.input().stream().codecpar->codec_id);
  if (survey.is_last_cut || (survey.is_last_zeros && (codec.props & AV_CODEC_PROP_INTRA_ONLY) == 0))
    refuse_as_cut_off();
  if (end && demuxer.has_met_damage() && *end - survey.showings.back().time > 2) refuse_as_damaged();
}

/// A rate at which each picture has a frame of its own, or else one that is high enough to sample by.
double frame_rate(const Input& input, const Survey& survey, double start) {
  constexpr double kUsual = 30, kHighest = 240;
  const double stated = stated_rate(input);
  for (const double rate : {stated, av_q2d(input.stream().r_frame_rate)}) {
    const auto is_on_time = [&](const Survey::Showing& showing) {
      return std::abs(std::remainder(showing.time - start, 1 / rate)) <= timing_slack(rate);
    };
    if (rate > 0 && rate <= kHighest && std::ranges::all_of(survey.showings, is_on_time)) return rate;
  }
  return stated > kUsual && stated <= kHighest ? stated : kUsual;
}

double frame_count(const InputFile& file, const Input& input, const Survey& survey, const Clip& clip) {
  const Survey::Showing& last = *std::ranges::max_element(survey.showings, {}, &Survey::Showing::time);
  double seconds = last.time + last.duration - clip.start;
  // Only its header tells how long an MP4's last picture stays. That of a fragmented one is incomplete.
  if (AVStream& stream = input.stream(); file.container == "mp4" && stream.duration > 0 &&
                                         stream.nb_frames >= avformat_index_get_entries_count(&stream)) {
    seconds = static_cast<double>(stream.duration) * av_q2d(stream.time_base);
  }
  const double last_frame = std::ceil((last.time - clip.start - timing_slack(clip.fps)) * clip.fps);
  return std::max({std::round(seconds * clip.fps), last_frame + 1, 1.0});
}

/// A call's recording starts small, and grows with the bandwidth.
FrameSize larger_size(FrameSize first, const Input& input, Decoder& decoder, std::optional<Packet> last_key) {
  decoder.flush();
  const std::optional<Picture> last = decoder.next([&] { return std::exchange(last_key, std::nullopt); });
  const FrameSize size = last ? square_size(input, *last->frame) : first;
  return size.area() > first.area() ? size : first;
}

}  // namespace

Clip describe(InputFile& file) {
  const auto read = [&](std::uint64_t offset, std::size_t count) { return file.read(offset, count); };
  if (is_cut_off(file.container, read, file.size)) refuse_as_cut_off();
  Demuxer demuxer(file);
  if (file.container == "mp4" && is_index_beyond(file, demuxer.input().stream())) refuse_as_cut_off();
  refuse_dolby_vision_only(demuxer.input().stream());

  Decoder decoder(demuxer.input(), 1);
  Survey survey(demuxer);
  const std::optional<Picture> first = decoder.next([&] { return survey.read(); });
  if (!first || survey.showings.empty()) refuse_as_damaged();
  Clip clip{.start = first->time,
            .size = square_size(demuxer.input(), *first->frame),
            .matrix = display_matrix(demuxer.input().stream(), *first->frame)};
  if (!survey.showings.front().has_timestamp) clip.delay = clip.start - survey.showings.front().time;

  read_both_ends(demuxer, survey);
  if (demuxer.is_broadcast()) refuse_restarting_clock(file);
  for (Survey::Showing& showing : survey.showings) showing.time += showing.has_timestamp ? 0 : clip.delay;
  const Input& input = demuxer.input();
  clip.fps = frame_rate(input, survey, clip.start);
  const double frames = frame_count(file, input, survey, clip);
  refuse_excess(excess_length(frames, clip.fps));
  clip.frames = static_cast<std::int64_t>(frames);
  clip.size = larger_size(clip.size, input, decoder, std::move(survey.last_key));
  refuse_excess(excess_size(clip.size));
  std::string_view(avcodec_get_name(input.stream().codecpar->codec_id))
      .copy(clip.codec.data(), clip.codec.size() - 1);
  return clip;
}

}  // namespace fovea::video
