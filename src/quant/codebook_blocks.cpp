#include "quant/codebook_blocks.h"

#include <algorithm>

#include "quant/blocks.h"
#include "quant/codebooks.h"
#include "quant/unaligned.h"

namespace fovea {
namespace {

using Bytes = const std::uint8_t* __restrict;

// Eight weights make a group. They are worked on together, as the bytes of one word.
constexpr int kGroups = 32;
constexpr std::uint64_t kEachByte = 0x0101010101010101;

/// For eight sign bits, all ones in the bytes of the negative weights.
constexpr auto kSignMasks = [] {
  std::array<std::uint64_t, 256> masks{};
  for (unsigned signs = 0; signs < masks.size(); ++signs) {
    for (int i = 0; i < 8; ++i) masks[signs] |= std::uint64_t{signs >> i & 1} * 0xFF << 8 * i;
  }
  return masks;
}();

/// The same for seven bits. The eighth makes the number of negative weights even.
constexpr auto kEvenSignMasks = [] {
  std::array<std::uint64_t, 128> masks{};
  for (unsigned signs = 0; signs < masks.size(); ++signs)
    masks[signs] = kSignMasks[signs | std::popcount(signs) % 2 << 7];
  return masks;
}();

/// Every byte is `level`, as BlockLevels stores it.
constexpr std::uint64_t all_at(int level) {
  return (BlockLevels::kZero + level) * kEachByte;
}

void put_group(std::uint64_t levels, int group, BlockLevels& out) {
  std::memcpy(&out.levels[8 * group], &levels, sizeof(levels));
}

void put_signed_group(std::uint64_t magnitudes, std::uint64_t sign_mask, int group, BlockLevels& out) {
  put_group(all_at(0) + magnitudes - 2 * (magnitudes & sign_mask), group, out);
}

std::uint64_t joined(std::uint32_t low, std::uint32_t high) {
  return low | std::uint64_t{high} << 32;
}

float half_at(Bytes in) {
  return from_f16(read_unaligned<std::uint16_t>(in));
}

/// A stored run scale counts the odd numbers.
std::int8_t odd_scale(unsigned field) {
  return static_cast<std::int8_t>(2 * field + 1);
}

/// Scales of four bits, each for `kRuns` runs.
template <int kRuns>
void unpack_nibble_scales(Bytes in, BlockLevels& out) {
  for (int run = 0; run < 16; ++run)
    out.run_scales[run] = odd_scale(in[run / kRuns / 2] >> run / kRuns % 2 * 4 & 15);
}

/// In the XXS types, 32 weights have a word with four times seven sign bits, and then their scale.
template <typename Magnitudes>
void unpack_xxs(Bytes words, int word_stride, BlockLevels& out, const Magnitudes& magnitudes_of) {
  for (int part = 0; part < 8; ++part) {
    const auto word = read_unaligned<std::uint32_t>(words + part * word_stride);
    std::fill_n(&out.run_scales[2 * part], 2, odd_scale(word >> 28));
    for (int i = 0; i < 4; ++i)
      put_signed_group(magnitudes_of(part, i), kEvenSignMasks[word >> 7 * i & 127], 4 * part + i, out);
  }
}

/// A weight is -1, 0 or 1, shifted up or down by an eighth. A shift down is a shift up of the negated
/// weights, under a negated scale, which leaves only three levels.
void unpack_iq1_s(Bytes in, BlockLevels& out) {
  out.scale = half_at(in) / 8;
  for (int part = 0; part < 8; ++part) {
    const unsigned word = read_unaligned<std::uint16_t>(in + 34 + 2 * part);
    const int sign = 1 - 2 * static_cast<int>(word >> 15);
    std::fill_n(&out.run_scales[2 * part], 2, static_cast<std::int8_t>(sign * odd_scale(word >> 12 & 7)));
    for (int i = 0; i < 4; ++i) {
      const std::uint64_t entry = kIq1Codebook[in[2 + 4 * part + i] | (word >> 3 * i & 7) << 8];
      put_group(all_at(1 - 8 * sign) + sign * entry, 4 * part + i, out);
    }
  }
}

/// Each group has its own shift. The block's scale is spread over the top bits of the run scales' four words.
void unpack_iq1_m(Bytes in, BlockLevels& out) {
  unsigned scale = 0;
  for (int part = 0; part < 4; ++part) {
    const unsigned word = read_unaligned<std::uint16_t>(in + 48 + 2 * part);
    scale |= word >> 12 << 4 * part;
    for (int i = 0; i < 4; ++i) out.run_scales[4 * part + i] = odd_scale(word >> 3 * i & 7);
  }
  out.scale = from_f16(scale) / 8;
  for (int group = 0; group < kGroups; ++group) {
    const unsigned nibble = in[32 + group / 2] >> group % 2 * 4 & 15;
    const std::uint64_t entry = kIq1Codebook[in[group] | (nibble & 7) << 8];
    put_group(all_at(-7) - (nibble >> 3) * 2 * kEachByte + entry, group, out);
  }
}

void unpack_iq2_xxs(Bytes in, BlockLevels& out) {
  out.scale = half_at(in) / 8;
  unpack_xxs(in + 6, 8, out, [&](int part, int i) { return kIq2XxsCodebook[in[2 + 8 * part + i]]; });
}

void unpack_iq2_xs(Bytes in, BlockLevels& out) {
  out.scale = half_at(in) / 8;
  unpack_nibble_scales<1>(in + 66, out);
  for (int group = 0; group < kGroups; ++group) {
    const unsigned word = read_unaligned<std::uint16_t>(in + 2 + 2 * group);
    put_signed_group(kIq2XsCodebook[word & 511], kEvenSignMasks[word >> 9], group, out);
  }
}

void unpack_iq2_s(Bytes in, BlockLevels& out) {
  out.scale = half_at(in) / 8;
  unpack_nibble_scales<1>(in + 74, out);
  const auto high_bits = read_unaligned<std::uint64_t>(in + 66);
  for (int group = 0; group < kGroups; ++group) {
    const std::uint64_t entry = kIq2SCodebook[in[2 + group] | (high_bits >> 2 * group & 3) << 8];
    put_signed_group(entry, kSignMasks[in[34 + group]], group, out);
  }
}

void unpack_iq3_xxs(Bytes in, BlockLevels& out) {
  out.scale = half_at(in) / 2;
  unpack_xxs(in + 66, 4, out, [&](int part, int i) {
    const Bytes indices = in + 2 + 8 * part + 2 * i;
    return joined(kIq3XxsCodebook[indices[0]], kIq3XxsCodebook[indices[1]]);
  });
}

void unpack_iq3_s(Bytes in, BlockLevels& out) {
  out.scale = half_at(in);
  unpack_nibble_scales<2>(in + 106, out);
  const auto high_bits = read_unaligned<std::uint64_t>(in + 66);
  const auto entry = [&](int i) { return kIq3SCodebook[in[2 + i] | (high_bits >> i & 1) << 8]; };
  for (int group = 0; group < kGroups; ++group)
    put_signed_group(joined(entry(2 * group), entry(2 * group + 1)), kSignMasks[in[74 + group]], group, out);
}

/// Twice the magnitude of a 4-bit float, with its sign. Arithmetic vectorises where a table would not.
std::uint8_t fp4_level(std::uint8_t code) {
  const std::uint8_t low = code & 7;
  const auto past = [&](std::uint8_t from) { return static_cast<std::uint8_t>(std::max(low, from) - from); };
  const auto magnitude = static_cast<std::uint8_t>(low + past(4) + 2 * past(6));
  return static_cast<std::uint8_t>(code < 8 ? BlockLevels::kZero + magnitude
                                            : BlockLevels::kZero - magnitude);
}

/// The scale is a power of two. Its two least values are subnormal.
void unpack_mxfp4(Bytes in, BlockLevels& out) {
  const std::uint32_t exponent = in[0];
  out.scale = std::bit_cast<float>(exponent < 2 ? 1U << (21 + exponent) : (exponent - 1) << 23);
  out.run_scales.fill(1);
  const auto codes = read_unaligned<std::array<std::uint8_t, 16>>(in + 1);
  for (int i = 0; i < 16; ++i) {
    out.levels[i] = fp4_level(codes[i] & 15);
    out.levels[16 + i] = fp4_level(codes[i] >> 4);
  }
}

}  // namespace

void unpack_levels(DataType type, const std::byte* block, BlockLevels& out) {
  const auto* in = reinterpret_cast<const std::uint8_t*>(block);
  switch (type) {
    case DataType::iq1_s:
      return unpack_iq1_s(in, out);
    case DataType::iq1_m:
      return unpack_iq1_m(in, out);
    case DataType::iq2_xxs:
      return unpack_iq2_xxs(in, out);
    case DataType::iq2_xs:
      return unpack_iq2_xs(in, out);
    case DataType::iq2_s:
      return unpack_iq2_s(in, out);
    case DataType::iq3_xxs:
      return unpack_iq3_xxs(in, out);
    case DataType::iq3_s:
      return unpack_iq3_s(in, out);
    default:
      return unpack_mxfp4(in, out);
  }
}

}  // namespace fovea
