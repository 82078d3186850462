#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "harness/check/region.h"
#include "harness/workload/indices.h"
#include "harness/workload/links.h"

namespace ferry::harness {

/// The bytes that a case's requests work on, each `Links::size` long.
struct Regions {
  Region source;
  Region destination;
  Region indices;
};

/// Host memory for what the source and the destination must hold after a run.
struct Images {
  std::span<std::byte> source{};
  std::span<std::byte> destination{};
};

/// Sets up and checks the runs of one case, on any number of routes.
class Verifier {
 public:
  /// All the arguments outlive it. A sum gets summands, whatever the `content`.
  Verifier(const Geometry& geometry, const Indices& indices, Images images, Team& team,
           Content content = Content::bytes)
      : geometry_(geometry), indices_(indices), images_(images), team_(team), content_(content) {}

  /// Gives the regions data for runs that are only timed, and returns the value of a fill.
  std::vector<std::byte> set_up(const Regions& regions) const;

  /// Gives the regions fresh data, calls `run` with the value of a fill, and compares every byte
  /// of every region with the reference. Says what is wrong, if anything is.
  std::optional<std::string> verify(const Links& links, const Regions& regions,
                                    const std::function<void(std::span<const std::byte>)>& run);

 private:
  Pattern pattern(Role role, bool verified) const;
  std::vector<std::byte> paint(const Regions& regions, bool verified) const;
  void compute_images(const Links& links);

  const Geometry& geometry_;
  const Indices& indices_;
  Images images_;
  Team& team_;
  Content content_;
  std::optional<Links::Slots> images_hold_;
};

}  // namespace ferry::harness
