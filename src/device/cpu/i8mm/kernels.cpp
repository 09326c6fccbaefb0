// `smmla` multiplies two rows by two columns over eight bytes, which is twice the work of `sdot`.

#include "device/cpu/dotprod/vectors.h"
#include "device/cpu/kernels/table.h"

namespace fovea::cpu {
namespace {

struct I8mm : DotVectors<I8mm> {
  static Ints add_quads(Ints sum, Ints codes, Ints inputs) {
    return vusdotq_laneq_s32(sum, vreinterpretq_u8_s32(codes), as_bytes(inputs), 0);
  }
};

constexpr int kSquareDepth = 8;

/// Puts each column's eight bytes of two steps side by side.
void zip_steps(const std::int8_t* panel, int depth, std::int8_t* out) {
  for (const std::int8_t* end = panel + depth * kPanelColumns; panel != end; panel += 2 * kLineBytes) {
#pragma GCC unroll 4
    for (int at = 0; at < kLineBytes; at += 16, out += 32) {
      const int32x4_t first = vreinterpretq_s32_s8(vld1q_s8(panel + at));
      const int32x4_t second = vreinterpretq_s32_s8(vld1q_s8(panel + kLineBytes + at));
      vst1q_s8(out, as_bytes(vzip1q_s32(first, second)));
      vst1q_s8(out + 16, as_bytes(vzip2q_s32(first, second)));
    }
  }
}

/// For a zipped panel. A vector of sums is a square: two columns of one row, then of the next.
struct Squares : NeonVectors<Squares> {
  static constexpr int kRows = 6;

  static Ints add_int8(Ints square, Ints rows, Ints columns) {
    return vmmlaq_s32(square, as_bytes(rows), as_bytes(columns));
  }

  /// The sums start from zero, as signed inputs have no offset.
  template <int kTileRows>
  [[gnu::always_inline]] static void add_steps(PanelLine (&sums)[kTileRows], const std::int8_t* a,
                                               const std::int8_t* b, int depth) {
    constexpr int kPairs = (kTileRows + 1) / 2;
    Ints squares[kPanelColumns / 2][kPairs] = {};
    for (const std::int8_t* end = a + depth; a != end; a += kSquareDepth) {
      Ints rows[kPairs];
#pragma GCC unroll 4
      for (int pair = 0; pair < kPairs; ++pair) {
        const int second = 2 * pair + 1 < kTileRows ? 2 * pair + 1 : 2 * pair;
        rows[pair] = vreinterpretq_s32_s8(
            vcombine_s8(vld1_s8(a + 2 * pair * kQuantBlock), vld1_s8(a + second * kQuantBlock)));
      }
#pragma GCC unroll 8
      for (auto& column : squares) {
        const Ints columns = vreinterpretq_s32_s8(vld1q_s8(b));
        b += 2 * kSquareDepth;
#pragma GCC unroll 4
        for (int pair = 0; pair < kPairs; ++pair) column[pair] = add_int8(column[pair], rows[pair], columns);
      }
    }
#pragma GCC unroll 8
    for (int r = 0; r < kTileRows; ++r) {
#pragma GCC unroll 4
      for (int j = 0; j < kPanelVectors; ++j) {
        const int64x2_t left = vreinterpretq_s64_s32(squares[2 * j][r / 2]);
        const int64x2_t right = vreinterpretq_s64_s32(squares[2 * j + 1][r / 2]);
        sums[r][j] = vreinterpretq_s32_s64(r % 2 == 0 ? vzip1q_s64(left, right) : vzip2q_s64(left, right));
      }
    }
  }
};

using SquareKernel = FormatKernel<Squares, IntFormat::int8>;

/// Rows share the cost of zipping a panel, so a few are left to `sdot`.
void matmul(const MatmulArgs& p) {
  if (p.format != IntFormat::int8 || p.rows <= I8mm::kRows) return MatmulKernel<I8mm>::run(p);
  alignas(kLineBytes) std::int8_t zipped[kQuantBlock * kPanelColumns];
  MatmulArgs part = p;
  part.b = zipped;
  part.panels = 1;
  part.ahead = nullptr;
  for (int panel = 0; panel < p.panels; ++panel) {
    const std::int8_t* from = static_cast<const std::int8_t*>(p.b) + panel * p.panel_stride;
    zip_steps(from, p.depth, zipped);
    part.b_scales = p.b_scales + panel * kPanelColumns;
    part.c = p.c + panel * kPanelColumns;
    SquareKernel::run_many<1>(part, 0, from + p.panel_stride, p.depth * kPanelColumns);
  }
}

double multiply_in_registers(IntFormat format, int repeats) {
  if (format != IntFormat::int8) return MatmulKernel<I8mm>::multiply_in_registers(format, repeats);
  return SquareKernel::multiply_in_registers(repeats) * kSquareDepth / step_of(IntFormat::int8);
}

}  // namespace

extern constexpr Kernels kI8mmKernels = [] {
  Kernels kernels = make_kernels<I8mm>("i8mm");
  kernels.matmul = matmul;
  kernels.multiply_in_registers = multiply_in_registers;
  return kernels;
}();

}  // namespace fovea::cpu
