#include "channels/hip/owner_cache.h"

#include <gtest/gtest.h>

namespace ferry::hip {
namespace {

std::shared_ptr<int> number(int value) { return std::make_shared<int>(value); }

TEST(OwnerCache, DropsTheLeastRecentlyUsedToStayWithinBothBounds) {
  OwnerCache<int> cache(2, 100);
  const auto owner = number(0);
  cache.insert(owner, 1, number(1), 10);
  cache.insert(owner, 2, number(2), 10);
  EXPECT_EQ(*cache.find(owner, 1), 1);
  cache.insert(owner, 3, number(3), 10);
  EXPECT_FALSE(cache.find(owner, 2));
  EXPECT_TRUE(cache.find(owner, 1));

  cache.insert(owner, 4, number(4), 95);
  EXPECT_FALSE(cache.find(owner, 1));
  EXPECT_TRUE(cache.find(owner, 4));
}

TEST(OwnerCache, DoesNotMistakeANewOwnerForADeadOneAtTheSameAddress) {
  OwnerCache<int> cache(2, 100);
  const int place = 0;
  const auto owner_there = [&] { return std::shared_ptr<const void>(number(0), &place); };
  cache.insert(owner_there(), 1, number(1), 10);
  const auto second = owner_there();
  EXPECT_FALSE(cache.find(second, 1));
  cache.insert(second, 1, number(2), 10);
  EXPECT_EQ(*cache.find(second, 1), 2);
}

}  // namespace
}  // namespace ferry::hip
