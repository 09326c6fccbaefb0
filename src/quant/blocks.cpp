#include "quant/blocks.h"

#include <cstring>

#include "base/wide_vectors.h"
#include "quant/block_decoding.h"
#include "quant/codebook_blocks.h"
#include "quant/unaligned.h"

namespace fovea {
namespace {

using Bytes = const std::uint8_t* __restrict;
using Codes = std::uint8_t* __restrict;

/// Takes runs of kRun bytes apart: first the lowest kBits of each byte in the run, then the next, and so on.
/// Each field is added to its code, kShift bits up.
template <int kBits, int kRun, int kCodes, int kShift = 0>
void add_fields(Bytes in, Codes codes) {
  for (int first = 0; first < kCodes; in += kRun) {
    for (int bit = 0; bit < 8; bit += kBits, first += kRun) {
      for (int i = 0; i < kRun; ++i) {
        const int field = (in[i] >> bit & ((1 << kBits) - 1)) << kShift;
        codes[first + i] = static_cast<std::uint8_t>(kShift == 0 ? field : codes[first + i] | field);
      }
    }
  }
}

/// The types with 32 values and 4 or 5 bits.
void unpack_small(Bytes in, bool has_min, bool has_fifth_bits, BlockCodes& out) {
  out.scale = read_unaligned<std::uint16_t>(in);
  in += 2;
  if (has_min) {
    out.min_scale = read_unaligned<std::uint16_t>(in);
    out.run_mins.fill(-1);
    in += 2;
  }
  add_fields<4, 16, 32>(in + (has_fifth_bits ? 4 : 0), out.codes.data());
  if (!has_fifth_bits) return;
  const auto fifth = read_unaligned<std::uint32_t>(in);
  for (int i = 0; i < 32; ++i) out.codes[i] |= (fifth >> i & 1U) << 4;
}

/// The two scales of Q4_K and Q5_K, and the eight 6-bit scales and minimums after them.
void unpack_six_bit_scales(Bytes in, BlockCodes& out) {
  out.scale = read_unaligned<std::uint16_t>(in);
  out.min_scale = read_unaligned<std::uint16_t>(in + 2);
  // Four at a time, one in each byte. The later ones keep their top bits in the bytes of the earlier ones.
  const auto widen = [](std::uint32_t early, std::uint32_t late_low, std::array<std::int8_t, 16>& runs) {
    const std::uint32_t words[] = {early & 0x3F3F3F3FU,
                                   (late_low & 0x0F0F0F0FU) | (early >> 2 & 0x30303030U)};
    const auto values = std::bit_cast<std::array<std::int8_t, 8>>(words);
    for (int i = 0; i < 8; ++i) runs[2 * i] = runs[2 * i + 1] = values[i];
  };
  const auto late_lows = read_unaligned<std::uint32_t>(in + 12);
  widen(read_unaligned<std::uint32_t>(in + 4), late_lows, out.run_scales);
  widen(read_unaligned<std::uint32_t>(in + 8), late_lows >> 4, out.run_mins);
}

void unpack_q2_k(Bytes in, BlockCodes& out) {
  for (int run = 0; run < 16; ++run) {
    out.run_scales[run] = static_cast<std::int8_t>(in[run] & 15);
    out.run_mins[run] = static_cast<std::int8_t>(in[run] >> 4);
  }
  add_fields<2, 32, 256>(in + 16, out.codes.data());
  out.scale = read_unaligned<std::uint16_t>(in + 80);
  out.min_scale = read_unaligned<std::uint16_t>(in + 82);
}

void unpack_q3_k(Bytes in, BlockCodes& out) {
  add_fields<2, 32, 256>(in + 32, out.codes.data());
  add_fields<1, 32, 256, 2>(in, out.codes.data());
  std::array<std::uint8_t, 16> scales;
  add_fields<4, 8, 16>(in + 96, scales.data());
  add_fields<2, 4, 16, 4>(in + 104, scales.data());
  for (int run = 0; run < 16; ++run) out.run_scales[run] = static_cast<std::int8_t>(scales[run] - 32);
  out.scale = read_unaligned<std::uint16_t>(in + 108);
  out.offset = 4;
}

void unpack_q6_k(Bytes in, BlockCodes& out) {
  add_fields<4, 64, 256>(in, out.codes.data());
  add_fields<2, 32, 256, 4>(in + 128, out.codes.data());
  std::memcpy(out.run_scales.data(), in + 192, out.run_scales.size());
  out.scale = read_unaligned<std::uint16_t>(in + 208);
  out.offset = 32;
}

void unpack_iq4_xs(Bytes in, BlockCodes& out) {
  out.scale = read_unaligned<std::uint16_t>(in);
  std::array<std::uint8_t, 8> scales;
  add_fields<4, 1, 8>(in + 4, scales.data());
  add_fields<2, 1, 8, 4>(in + 2, scales.data());
  for (int run = 0; run < 16; ++run) out.run_scales[run] = static_cast<std::int8_t>(scales[run / 2] - 32);
  add_fields<4, 16, 256>(in + 8, out.codes.data());
}

void decode_floats(DataType type, const std::byte* in, int count, float* out) {
  if (type == DataType::f32) {
    std::memcpy(out, in, sizeof(float) * count);
    return;
  }
  for (int i = 0; i < count; ++i) {
    const auto bits = read_unaligned<std::uint16_t>(in + sizeof(std::uint16_t) * i);
    out[i] = type == DataType::f16 ? from_f16(bits) : std::bit_cast<float>(std::uint32_t{bits} << 16);
  }
}

void decode_levels(DataType type, const std::byte* in, int count, float* out) {
  const TypeInfo& info = info_of(type);
  BlockLevels block;
  for (int first = 0; first < count; first += info.block_values, in += info.block_bytes) {
    unpack_levels(type, in, block);
    for (int run = 0; run < info.block_values / BlockCodes::kRun; ++run) {
      const float scale = block.scale * static_cast<float>(block.run_scales[run]);
      for (int i = run * BlockCodes::kRun; i < (run + 1) * BlockCodes::kRun; ++i)
        out[first + i] = scale * static_cast<float>(block.levels[i] - BlockLevels::kZero);
    }
  }
}

}  // namespace

void unpack_block(DataType type, const std::byte* block, BlockCodes& out) {
  const auto* in = reinterpret_cast<const std::uint8_t*>(block);
  out.run_scales.fill(1);
  out.run_mins.fill(0);
  out.min_scale = 0;
  out.offset = 0;
  switch (type) {
    case DataType::q8_0:
      out.scale = read_unaligned<std::uint16_t>(in);
      out.offset = 128;
      for (int i = 0; i < 32; ++i) out.codes[i] = in[2 + i] ^ 0x80U;
      return;
    case DataType::q4_0:
      out.offset = 8;
      return unpack_small(in, false, false, out);
    case DataType::q4_1:
      return unpack_small(in, true, false, out);
    case DataType::q5_0:
      out.offset = 16;
      return unpack_small(in, false, true, out);
    case DataType::q5_1:
      return unpack_small(in, true, true, out);
    case DataType::iq4_nl:
      return unpack_small(in, false, false, out);
    case DataType::iq4_xs:
      return unpack_iq4_xs(in, out);
    case DataType::q2_k:
      return unpack_q2_k(in, out);
    case DataType::q3_k:
      return unpack_q3_k(in, out);
    case DataType::q4_k:
      unpack_six_bit_scales(in, out);
      return add_fields<4, 32, 256>(in + 16, out.codes.data());
    case DataType::q5_k:
      unpack_six_bit_scales(in, out);
      add_fields<4, 32, 256>(in + 48, out.codes.data());
      return add_fields<1, 32, 256, 4>(in + 16, out.codes.data());
    case DataType::q6_k:
      return unpack_q6_k(in, out);
    default:
      return;
  }
}

void decode_values(DataType type, const std::byte* in, int count, float* out) {
  if (!is_quantized(type)) return with_wide_vectors([=] { decode_floats(type, in, count, out); });
  if (has_codebook(type)) return decode_levels(type, in, count, out);
  const TypeInfo& info = info_of(type);
  BlockCodes block;
  for (int first = 0; first < count; first += info.block_values, in += info.block_bytes) {
    unpack_block(type, in, block);
    decode_block(type, block, out + first);
  }
}

}  // namespace fovea
