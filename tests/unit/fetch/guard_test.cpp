#include "fetch/guard.hpp"

#include <gtest/gtest.h>

namespace bld::fetch {
namespace {

TEST(PublicAddress, IsInNoSpecialRange) {
  for (
      const auto& text : words(
          "0.0.0.0 10.1.2.3 100.64.0.1 100.127.255.255 127.0.0.1 127.255.0.9 169.254.169.254 172.16.0.1 172.31.255.255 "
          "192.0.0.8 192.168.1.1 198.19.0.1 224.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:127.0.0.1 ::ffff:a00:1 "
          "fe80::1 fe80::1%eth0 fc00::1 fd00:ec2::254 fec0::1 ff02::1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1:: "
          "2001::1 2001:db8::1 localhost 1.2.3"))
    EXPECT_FALSE(is_public_address(text)) << text;
}

TEST(PublicAddress, MayLieRightBesideOne) {
  for (const auto& text : words("9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.0.0.1 169.253.0.1 172.15.0.1 "
                                "172.32.0.0 192.169.0.1 223.255.255.255 ::ffff:11.0.0.1 64:ff9b::11.0.0.1 2002:b00:1:: "
                                "2001:200::1 2a00::1"))
    EXPECT_TRUE(is_public_address(text)) << text;
}

}  // namespace
}  // namespace bld::fetch
