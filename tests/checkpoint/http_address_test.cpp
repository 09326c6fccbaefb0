#include "net/http.h"

#include <gtest/gtest.h>

#include <sstream>

namespace fovea {
namespace {

void expect_each(const std::string& addresses, bool is_public) {
  std::istringstream words(addresses);
  for (std::string address; words >> address;) EXPECT_EQ(is_public_address(address), is_public) << address;
}

TEST(PublicAddress, RefusesBothEndsOfEverySpecialIpv4Block) {
  expect_each(
      "0.0.0.0 0.255.255.255 10.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 127.0.0.0 127.255.255.255 "
      "168.63.129.16 169.254.0.0 169.254.255.255 172.16.0.0 172.31.255.255 192.0.0.0 192.0.0.255 192.0.2.0 "
      "192.0.2.255 192.88.99.0 192.88.99.255 192.168.0.0 192.168.255.255 198.18.0.0 198.19.255.255 "
      "198.51.100.0 198.51.100.255 203.0.113.0 203.0.113.255 224.0.0.0 255.255.255.255",
      false);
}

TEST(PublicAddress, AcceptsTheirNeighbours) {
  expect_each(
      "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 128.0.0.0 168.63.129.17 "
      "169.253.255.255 169.255.0.0 172.15.255.255 172.32.0.0 192.0.1.0 192.0.3.0 192.167.255.255 192.169.0.0 "
      "198.17.255.255 198.20.0.0 203.0.114.0 223.255.255.255",
      true);
}

TEST(PublicAddress, AcceptsOnlyGlobalIpv6) {
  expect_each("2001:200:: 2001:db9:: 2400::1 2a00::1 3fff:1000::", true);
  expect_each(
      ":: ::1 100::1 1fff::1 2001::1 2001:1ff::1 2001:db8::1 3fff::1 3fff:fff::1 4000::1 fc00::1 fdff::1 "
      "fe80::1 fec0::1 ff02::1",
      false);
}

TEST(PublicAddress, JudgesTheIpv4AddressInsideAnIpv6One) {
  expect_each("::ffff:11.0.0.1 64:ff9b::11.0.0.1 2002:b00:1:: 2400::5efe:11.0.0.1", true);
  expect_each("::ffff:127.0.0.1 64:ff9b::10.0.0.1 2002:c0a8:101:: 2400::5efe:10.0.0.1 2400::200:5efe:a00:1",
              false);
  // These forms are never routed on the internet.
  expect_each("::11.0.0.1 ::ffff:0:11.0.0.1 64:ff9b:1::11.0.0.1", false);
}

TEST(PublicAddress, RefusesOtherText) {
  expect_each("images.example 11.1 2400::1%1 [2400::1]", false);
}

}  // namespace
}  // namespace fovea
