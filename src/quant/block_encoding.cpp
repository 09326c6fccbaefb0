#include "quant/block_encoding.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/error.h"
#include "base/numbers.h"
#include "base/thread_pool.h"
#include "base/wide_vectors.h"
#include "quant/block_fitting.h"
#include "quant/fp8_matrix.h"

namespace fovea {
namespace {

using Bytes = std::uint8_t* __restrict;
using Codes = const std::uint8_t* __restrict;
using Floats = const float* __restrict;

constexpr int kSmallBlock = 32;
constexpr int kTaskValues = 8192;  // as floats they stay in the L1 cache
constexpr std::int32_t kInfinityBits = 0x7F800000;

template <typename T>
void store(T value, Bytes out) {
  std::memcpy(out, &value, sizeof(value));
}

/// These bits order as magnitudes do, with NaN above infinity, and a maximum of integers vectorises.
std::int32_t magnitude_bits(float value) {
  return std::bit_cast<std::int32_t>(value) & 0x7FFFFFFF;
}

float largest_magnitude(Floats in, int count) {
  std::int32_t largest = 0;
  for (int i = 0; i < count; ++i) largest = std::max(largest, magnitude_bits(in[i]));
  return std::bit_cast<float>(largest);
}

/// From this magnitude up, a value or the scale of its block would round to infinity.
float limit_of(DataType type) {
  constexpr float kF16 = 65504;
  switch (type) {
    case DataType::f16:
      return 65520;
    case DataType::bf16:
      return 0x1.FFp127F;
    case DataType::q8_0:
      return kF16 * 127;
    case DataType::q5_0:
      return kF16 * 16;
    case DataType::q5_1:
      return kF16;
    case DataType::q4_k:
    case DataType::q5_k:
      return kF16 * 63;
    case DataType::q6_k:
      return kF16 * 32 * 127;
    default:
      fail("cannot write {}", info_of(type).name);
  }
}

void check_range(DataType type, Floats in, int count) {
  const float limit = limit_of(type);
  if (with_wide_vectors([=] { return largest_magnitude(in, count); }) < limit) return;
  for (int i = 0; i < count; ++i) {
    if (std::isfinite(in[i]) ? std::abs(in[i]) >= limit : is_quantized(type)) {
      fail("{} cannot hold the value {}{}", info_of(type).name, in[i],
           type == DataType::f16 ? "; use BF16" : "");
    }
  }
}

std::uint16_t to_bf16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t rounded = bits + 0x7FFFU + (bits >> 16 & 1U);
  return static_cast<std::uint16_t>((magnitude_bits(value) > kInfinityBits ? bits | 0x400000U : rounded) >>
                                    16);
}

/// Takes kBits of each code, from kShift up, and fills runs of kRun bytes with them, lowest bits first.
template <int kBits, int kRun, int kCodes, int kShift = 0>
void pack_fields(Codes codes, Bytes out) {
  for (int first = 0; first < kCodes; first += kRun * 8 / kBits, out += kRun) {
    for (int i = 0; i < kRun; ++i) {
      int byte = 0;
      for (int field = 0; field < 8 / kBits; ++field) {
        byte |= (codes[first + field * kRun + i] >> kShift & ((1 << kBits) - 1)) << field * kBits;
      }
      out[i] = static_cast<std::uint8_t>(byte);
    }
  }
}

void encode_q8_0(Floats in, Bytes out) {
  const float scale = largest_magnitude(in, kSmallBlock) / 127;
  const float inverse = inverse_or_zero(scale);
  store(to_f16(scale), out);
  for (int i = 0; i < kSmallBlock; ++i) {
    // Halves round away from zero. Adding 0.5 itself would also carry the float just below a half.
    const float level = in[i] * inverse;
    out[2 + i] = static_cast<std::uint8_t>(static_cast<int>(level + std::copysign(0x1.FFFFFEp-2F, level)));
  }
}

/// The codes of Q5_0 and Q5_1: (value - origin) / scale + shift, rounded down.
void pack_five_bits(Floats in, float origin, float scale, float shift, Bytes out) {
  const float inverse = inverse_or_zero(scale);
  std::array<std::uint8_t, kSmallBlock> codes;
  for (int i = 0; i < kSmallBlock; ++i) {
    codes[i] = static_cast<std::uint8_t>(std::min(static_cast<int>((in[i] - origin) * inverse + shift), 31));
  }
  for (int byte = 0; byte < 4; ++byte) {
    std::uint64_t eight;
    std::memcpy(&eight, codes.data() + 8 * byte, sizeof(eight));
    // The multiplication gathers one bit of each byte in its top byte.
    out[byte] = static_cast<std::uint8_t>((eight >> 4 & 0x0101010101010101U) * 0x0102040810204080U >> 56);
  }
  pack_fields<4, 16, kSmallBlock>(codes.data(), out + 4);
}

void encode_q5_0(Floats in, Bytes out) {
  const float largest = largest_magnitude(in, kSmallBlock);
  const float peak =
      *std::find_if(in, in + kSmallBlock, [&](float value) { return std::abs(value) == largest; });
  const float scale = peak / -16;
  store(to_f16(scale), out);
  pack_five_bits(in, 0, scale, 16.5F, out + 2);
}

void encode_q5_1(Floats in, Bytes out) {
  float low = in[0];
  float high = in[0];
  for (int i = 1; i < kSmallBlock; ++i) {
    low = std::min(low, in[i]);
    high = std::max(high, in[i]);
  }
  const float scale = (high - low) / 31;
  store(to_f16(scale), out);
  store(to_f16(low), out + 2);
  pack_five_bits(in, low, scale, 0.5F, out + 4);
}

/// Q4_K and Q5_K.
template <int kBits>
void encode_with_mins(Floats in, Bytes out) {
  const BlockCodes block = fit_with_mins(in, (1 << kBits) - 1);
  store(block.scale, out);
  store(block.min_scale, out + 2);
  for (int i = 0; i < 4; ++i) {
    const int late_scale = block.run_scales[2 * i + 8];
    const int late_min = block.run_mins[2 * i + 8];
    out[4 + i] = static_cast<std::uint8_t>(block.run_scales[2 * i] | late_scale >> 4 << 6);
    out[8 + i] = static_cast<std::uint8_t>(block.run_mins[2 * i] | late_min >> 4 << 6);
    out[12 + i] = static_cast<std::uint8_t>((late_scale & 15) | late_min << 4);
  }
  if (kBits == 5) pack_fields<1, 32, 256, 4>(block.codes.data(), out + 16);
  pack_fields<4, 32, 256>(block.codes.data(), out + (kBits == 5 ? 48 : 16));
}

void encode_q6_k(Floats in, Bytes out) {
  const BlockCodes block = fit_around_zero(in);
  pack_fields<4, 64, 256>(block.codes.data(), out);
  pack_fields<2, 32, 256, 4>(block.codes.data(), out + 128);
  std::memcpy(out + 192, block.run_scales.data(), block.run_scales.size());
  store(block.scale, out + 208);
}

void encode_f16(Floats in, Bytes out) {
  store(to_f16(*in), out);
}

void encode_bf16(Floats in, Bytes out) {
  store(to_bf16(*in), out);
}

template <DataType kType, void kEncode(Floats, Bytes)>
void encode_each_block(Floats in, int count, std::byte* __restrict out) {
  constexpr TypeInfo kInfo = info_of(kType);
  for (std::ptrdiff_t i = 0; i < count / kInfo.block_values; ++i) {
    kEncode(in + i * kInfo.block_values, reinterpret_cast<std::uint8_t*>(out) + i * kInfo.block_bytes);
  }
}

template <DataType kType, void kEncode(Floats, Bytes)>
void encode_blocks(const float* in, int count, std::byte* out) {
  with_wide_vectors([=] { encode_each_block<kType, kEncode>(in, count, out); });
}

/// At most kTaskValues values, which may lie in several rows.
void encode_task(const TensorView& values, std::size_t first, int count, DataType type, std::byte* out) {
  std::array<float, kTaskValues> floats;
  for (int done = 0; done < count;) {
    const auto column = static_cast<int>((first + done) % values.columns);
    const int length = std::min(count - done, values.columns - column);
    const auto row = static_cast<int>((first + done) / values.columns);
    const std::size_t offset = stored_bytes(values.type, column);
    if (values.fp8) {
      values.fp8->read(row, column, length, floats.data() + done);
    } else if (values.type == type) {
      std::memcpy(out + stored_bytes(type, done), values.row(row) + offset, stored_bytes(type, length));
    } else {
      decode_values(values.type, values.row(row) + offset, length, floats.data() + done);
    }
    done += length;
  }
  if (values.fp8 || values.type != type) encode_values(type, floats.data(), count, out);
}

}  // namespace

void encode_values(DataType type, const float* in, int count, std::byte* out) {
  using enum DataType;
  if (type != f32) check_range(type, in, count);
  switch (type) {
    case f16:
      return encode_blocks<f16, encode_f16>(in, count, out);
    case bf16:
      return encode_blocks<bf16, encode_bf16>(in, count, out);
    case q8_0:
      return encode_blocks<q8_0, encode_q8_0>(in, count, out);
    case q5_0:
      return encode_blocks<q5_0, encode_q5_0>(in, count, out);
    case q5_1:
      return encode_blocks<q5_1, encode_q5_1>(in, count, out);
    case q4_k:
      return encode_blocks<q4_k, encode_with_mins<4>>(in, count, out);
    case q5_k:
      return encode_blocks<q5_k, encode_with_mins<5>>(in, count, out);
    case q6_k:
      return encode_blocks<q6_k, encode_q6_k>(in, count, out);
    default:
      std::memcpy(out, in, sizeof(float) * count);
  }
}

void encode_piece(const TensorView& values, std::size_t first, DataType type, std::byte* out,
                  ThreadPool* pool) {
  const auto columns = static_cast<std::size_t>(values.columns);
  const auto count = static_cast<int>(std::min(kPieceValues, columns * values.rows - first));
  const auto run_task = [&](int task) {
    const int offset = task * kTaskValues;
    encode_task(values, first + offset, std::min(kTaskValues, count - offset), type,
                out + stored_bytes(type, offset));
  };
  const int tasks = divide_up(count, kTaskValues);
  if (pool != nullptr) {
    pool->run(tasks, run_task);
  } else {
    for (int task = 0; task < tasks; ++task) run_task(task);
  }
  const auto first_row = static_cast<int>(first / columns);
  values.slice_rows(first_row, static_cast<int>(divide_up(first + count, columns)) - first_row)
      .release_pages();
}

TensorView converted(const TensorView& values, DataType type, ThreadPool* pool) {
  const TypeInfo& info = info_of(type);
  if (values.columns % info.block_values != 0) {
    fail("{} needs rows of a multiple of {} values, not {}", info.name, info.block_values, values.columns);
  }
  const std::size_t count = static_cast<std::size_t>(values.rows) * values.columns;
  std::vector<std::byte> bytes(stored_bytes(type, count));
  for (std::size_t first = 0; first < count; first += kPieceValues) {
    encode_piece(values, first, type, bytes.data() + stored_bytes(type, first), pool);
  }
  return TensorView::owning(std::move(bytes), type, values.rows, values.columns);
}

}  // namespace fovea
