#include "adapters/realm/translation/domain_cache.h"

#include <gtest/gtest.h>

#include <memory>
#include <vector>

namespace ferry::realm {
namespace {

class DomainCacheTest : public testing::Test {
 protected:
  /// Two runs within the first `extent` points.
  Domain find(std::int64_t extent) {
    return cache_.find_or_make(deleter_, Box::of({extent}), [&] {
      ++made_;
      return Domain(1, {0, 1, 2, extent - 2});
    });
  }

  DomainCache cache_;
  std::vector<void*> deleted_;
  DomainCache::Deleter deleter_ = [this](void* map) { deleted_.push_back(map); };
  int made_ = 0;
};

TEST_F(DomainCacheTest, MakesADomainOnceForEachBounds) {
  const Domain first = find(10);
  EXPECT_EQ(find(20).volume(), 19);
  EXPECT_EQ(find(10).boxes(), first.boxes());
  EXPECT_EQ(made_, 2);
}

TEST_F(DomainCacheTest, DomainsGoWithTheirMapWhichIsStillDeleted) {
  const std::weak_ptr<const BoxList> boxes = find(10).boxes();
  EXPECT_FALSE(boxes.expired());
  deleter_(this);
  EXPECT_TRUE(boxes.expired());
  EXPECT_EQ(deleted_, std::vector<void*>{this});
}

TEST_F(DomainCacheTest, TheNextMapOfThatNumberStartsAfresh) {
  find(10);
  deleter_ = [](void*) {};
  find(10);
  EXPECT_EQ(made_, 2);
}

TEST_F(DomainCacheTest, DropsTheLeastRecentlyUsed) {
  constexpr int kMost = DomainCache::kDomainsOfAMap;
  for (int i = 0; i < kMost; ++i) find(10 + i);
  find(10);
  find(1000);
  find(10);
  EXPECT_EQ(made_, kMost + 1);
  find(11);
  EXPECT_EQ(made_, kMost + 2);
}

}  // namespace
}  // namespace ferry::realm
