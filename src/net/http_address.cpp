#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "net/http.h"

namespace fovea {
namespace {

using Bytes = std::span<const std::uint8_t>;

struct AddressRange {
  std::array<std::uint8_t, 16> start;
  int bits;

  bool holds(Bytes address) const {
    for (int bit = 0; bit < bits; ++bit) {
      if (((address[bit / 8] ^ start[bit / 8]) & (0x80 >> bit % 8)) != 0) return false;
    }
    return true;
  }
};

constexpr AddressRange kSpecialV4[] = {
    {{0}, 8},                  // this host
    {{10}, 8},                 // private
    {{100, 64}, 10},           // carriers' NAT
    {{127}, 8},                // loopback
    {{168, 63, 129, 16}, 32},  // Azure's service for its own machines
    {{169, 254}, 16},          // link-local
    {{172, 16}, 12},           // private
    {{192, 0, 0}, 24},         // protocol assignments
    {{192, 0, 2}, 24},         // documentation
    {{192, 88, 99}, 24},       // 6to4 relays
    {{192, 168}, 16},          // private
    {{198, 18}, 15},           // benchmarks
    {{198, 51, 100}, 24},      // documentation
    {{203, 0, 113}, 24},       // documentation
    {{224}, 3},                // multicast, reserved and broadcast
};

constexpr AddressRange kMapped = {{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff}, 96};
constexpr AddressRange kNat64 = {{0, 0x64, 0xff, 0x9b}, 96};
constexpr AddressRange k6to4 = {{0x20, 0x02}, 16};
constexpr AddressRange kGlobalUnicast = {{0x20}, 3};
constexpr AddressRange kSpecialV6[] = {
    {{0x20, 0x01}, 23},              // protocol assignments, Teredo among them
    {{0x20, 0x01, 0x0d, 0xb8}, 32},  // documentation
    {{0x3f, 0xff}, 20},              // documentation
};

bool is_in_any(std::span<const AddressRange> ranges, Bytes address) {
  return std::ranges::any_of(ranges, [address](const AddressRange& range) { return range.holds(address); });
}

bool is_public_v4(Bytes address) {
  return !is_in_any(kSpecialV4, address);
}

bool is_isatap(Bytes address) {
  return (address[8] & ~0x03) == 0 && address[9] == 0 && address[10] == 0x5e && address[11] == 0xfe;
}

bool is_public_v6(Bytes address) {
  if (kMapped.holds(address) || kNat64.holds(address)) return is_public_v4(address.last(4));
  if (is_isatap(address) && !is_public_v4(address.last(4))) return false;
  if (k6to4.holds(address)) return is_public_v4(address.subspan(2, 4));
  return kGlobalUnicast.holds(address) && !is_in_any(kSpecialV6, address);
}

}  // namespace

bool is_public_address(const std::string& address) {
  std::array<std::uint8_t, 16> bytes{};
  if (inet_pton(AF_INET, address.c_str(), bytes.data()) == 1) return is_public_v4(bytes);
  return inet_pton(AF_INET6, address.c_str(), bytes.data()) == 1 && is_public_v6(bytes);
}

}  // namespace fovea
