#pragma once

#include <rdma/fabric.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace ferry::test {

/// The least code that does RMA with libfabric: a yardstick that shares none with the channel. It
/// serves one peer and one region, on providers that need no local registration.
class BareFabric {
 public:
  struct Card {
    std::array<char, 64> name;
    std::uint64_t key;
    std::uint64_t base;
  };

  BareFabric(const std::string& provider, const std::string& interface,
             std::span<std::byte> region);
  ~BareFabric();
  BareFabric(const BareFabric&) = delete;
  BareFabric& operator=(const BareFabric&) = delete;

  const Card& card() const { return card_; }
  void meet(const Card& peer);

  /// Moves the first `size` bytes of the region in chunks, all in flight at once, and waits.
  void move(bool writes, std::size_t size, std::size_t chunk, std::uint64_t flags);
  /// Gives the number of completions.
  std::size_t poll();

 private:
  std::span<std::byte> region_;
  fi_info* info_ = nullptr;
  std::vector<fid*> opened_;
  fid_av* addresses_ = nullptr;
  fid_cq* queue_ = nullptr;
  fid_ep* endpoint_ = nullptr;
  Card card_{};
  Card peer_{};
  fi_addr_t to_ = 0;
};

}  // namespace ferry::test
