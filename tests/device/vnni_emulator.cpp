#include "device/vnni_emulator.h"

#if defined(__x86_64__) && defined(__linux__)

#include <signal.h>
#include <ucontext.h>

#include <array>
#include <bit>
#include <cstring>

#include "device/cpu/dispatch.h"

namespace fovea::cpu {
extern const Kernels kAvxVnniKernels;
}

namespace fovea::test {
namespace {

/// The interrupted thread's vector registers, as XSAVE left them: low halves and high halves apart.
class SavedVectors {
 public:
  explicit SavedVectors(void* area) : area_(static_cast<std::uint8_t*>(area)) {
    // Halves that are all zero need not have been written, and would not be restored.
    for (const int half : {0, 1}) {
      if ((area_[kWrittenParts] & 2 << half) == 0) std::memset(at(0, half), 0, 16 * 16);
      area_[kWrittenParts] |= 2 << half;
    }
  }

  template <typename Lane>
  auto get(int number) const {
    std::array<Lane, 32 / sizeof(Lane)> lanes;
    for (const int half : {0, 1}) std::memcpy(&lanes[half * lanes.size() / 2], at(number, half), 16);
    return lanes;
  }

  void set(int number, const std::array<std::uint32_t, 8>& lanes) const {
    for (const int half : {0, 1}) std::memcpy(at(number, half), &lanes[4 * half], 16);
  }

 private:
  static constexpr int kWrittenParts = 512;

  std::uint8_t* at(int number, int half) const { return area_ + (half == 0 ? 160 : 576) + 16 * number; }

  std::uint8_t* area_;
};

template <typename Left, typename Right>
void add_lane_products(const SavedVectors& vectors, int to, int left, int right) {
  auto sums = vectors.get<std::uint32_t>(to);
  const auto a = vectors.get<Left>(left);
  const auto b = vectors.get<Right>(right);
  for (std::size_t i = 0; i < a.size(); ++i) sums[i * sizeof(Left) / 4] += a[i] * b[i];
  vectors.set(to, sums);
}

/// Only VEX.256.66.0F38.W0 with three registers: 50 is vpdpbusd, and 52 vpdpwssd.
bool carry_out_vnni(const std::uint8_t* code, const SavedVectors& vectors) {
  if (code[0] != 0xC4 || (code[1] & 0x1F) != 2 || (code[2] & 0x87) != 5 || code[4] >> 6 != 3) return false;
  const int to = (~code[1] >> 4 & 8) | (code[4] >> 3 & 7);
  const int left = ~code[2] >> 3 & 15;
  const int right = (~code[1] >> 2 & 8) | (code[4] & 7);
  if (code[3] == 0x50) add_lane_products<std::uint8_t, std::int8_t>(vectors, to, left, right);
  if (code[3] == 0x52) add_lane_products<std::int16_t, std::int16_t>(vectors, to, left, right);
  return code[3] == 0x50 || code[3] == 0x52;
}

void on_illegal_instruction(int number, siginfo_t* /*info*/, void* context) {
  mcontext_t& thread = static_cast<ucontext_t*>(context)->uc_mcontext;
  const SavedVectors vectors(thread.fpregs);
  greg_t& next = thread.gregs[REG_RIP];
  const greg_t first = next;
  while (carry_out_vnni(std::bit_cast<const std::uint8_t*>(next), vectors)) next += 5;
  if (next == first) signal(number, SIG_DFL);  // any other instruction traps again, and ends the program
}

}  // namespace

const cpu::Kernels* emulate_avx_vnni() {
  bool has_avx2 = false;
  for (const cpu::Kernels* level : cpu::supported_kernels()) {
    if (level == &cpu::kAvxVnniKernels) return nullptr;
    has_avx2 |= std::strcmp(level->name, "avx2") == 0;
  }
  if (!has_avx2) return nullptr;
  struct sigaction action = {};
  action.sa_sigaction = on_illegal_instruction;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGILL, &action, nullptr);
  return &cpu::kAvxVnniKernels;
}

}  // namespace fovea::test

#else

const fovea::cpu::Kernels* fovea::test::emulate_avx_vnni() {
  return nullptr;
}

#endif
